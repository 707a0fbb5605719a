// Package primary connects to the first of a URL's SQL hosts that takes writes.
package primary

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// leastPatience is how long a host gets even from a caller in a hurry.
const leastPatience = time.Second

// LoneLimit is how long a URL's only host may take to connect, unless the URL says otherwise.
const LoneLimit = 5 * time.Second

// Bounded gives a connector a time limit. database/sql connects in the background without
// one, so a server that hangs would take up the pool for good.
func Bounded(c driver.Connector, limit time.Duration) driver.Connector { return bounded{c, limit} }

type bounded struct {
	driver.Connector
	limit time.Duration
}

func (b bounded) Connect(ctx context.Context) (driver.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, b.limit)
	defer cancel()
	return b.Connector.Connect(ctx)
}

// Hosts is what the Driver of a pool on a Connector offers to a store.
type Hosts interface {
	Hosts() []Host
	// InUse returns the index of the host that was connected to or preferred last.
	InUse() int
	// Prefer has a host tried first, since it is known to be the primary.
	Prefer(i int)
}

// A Host has a pool of its own, whatever part it plays.
type Host struct {
	Name string
	DB   *sql.DB
}

// A Candidate is a host and the ways to it.
type Candidate struct {
	Name string
	// Primary must refuse a server that takes no writes, and give up by itself. Any takes any server.
	Primary, Any driver.Connector
	// Preferred, if set, is called by Prefer.
	Preferred func()
}

// A Connector tries its hosts in order. A host that hangs must not use up one short
// call after another, so once it has been passed over it is asked but not waited for,
// until it answers again.
type Connector struct {
	hosts        []*host
	patience     time.Duration
	first, inUse atomic.Int32

	open  context.Context // ends with Close
	close context.CancelFunc
}

type host struct {
	Candidate
	db     *sql.DB
	silent atomic.Bool
}

// New returns a Connector that waits for a host for at most patience before it tries the next.
func New(hosts []Candidate, patience time.Duration) *Connector {
	c := &Connector{patience: patience}
	c.open, c.close = context.WithCancel(context.Background())
	for _, candidate := range hosts {
		db := sql.OpenDB(candidate.Any)
		db.SetConnMaxIdleTime(5 * time.Second)
		db.SetConnMaxLifetime(time.Minute)
		c.hosts = append(c.hosts, &host{Candidate: candidate, db: db})
	}
	return c
}

// Driver implements driver.Connector. The result is a Hosts.
func (c *Connector) Driver() driver.Driver { return hostsDriver{c.hosts[0].Any.Driver(), c} }

type hostsDriver struct {
	driver.Driver
	c *Connector
}

func (d hostsDriver) Hosts() (all []Host) {
	for _, h := range d.c.hosts {
		all = append(all, Host{h.Name, h.db})
	}
	return all
}

func (d hostsDriver) InUse() int { return int(d.c.inUse.Load()) }

func (d hostsDriver) Prefer(i int) {
	if h := d.c.hosts[i]; h.Preferred != nil {
		h.Preferred()
	}
	d.c.hosts[i].silent.Store(false)
	d.c.first.Store(int32(i))
	d.c.inUse.Store(int32(i))
}

// Close ends the attempts that are under way. sql.DB.Close calls it.
func (c *Connector) Close() (err error) {
	c.close()
	for _, h := range c.hosts {
		err = errors.Join(err, h.db.Close())
	}
	return err
}

type answer struct {
	host int
	conn driver.Conn
	err  error
}

// Connect implements driver.Connector.
func (c *Connector) Connect(ctx context.Context) (driver.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make(chan answer)
	failures := make([]error, len(c.hosts))
	first, asked, failed := int(c.first.Load()), 0, 0
	var last int              // the host that was asked last
	var turn <-chan time.Time // its own, while it is waited for
	for failed < len(c.hosts) {
		for ; turn == nil && asked < len(c.hosts); asked++ {
			if last = (first + asked) % len(c.hosts); !c.hosts[last].silent.Load() {
				turn = time.After(c.patienceWithin(ctx))
			}
			go c.ask(last, answers, ctx.Done())
		}
		select {
		case a := <-answers:
			if a.err == nil {
				c.inUse.Store(int32(a.host))
				return a.conn, nil
			}
			failures[a.host] = fmt.Errorf("host %d: %w", a.host+1, a.err)
			failed++
			if a.host == last {
				turn = nil
			}
		case <-turn:
			c.hosts[last].silent.Store(true)
			turn = nil
		case <-ctx.Done():
			return nil, errors.Join(append(failures, ctx.Err())...)
		}
	}
	return nil, errors.Join(failures...)
}

// patienceWithin leaves half of the caller's time to the other hosts.
func (c *Connector) patienceWithin(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(c.patience, max(leastPatience, time.Until(deadline)/2))
	}
	return c.patience
}

// ask goes on when its caller has left, to learn whether the host answers.
func (c *Connector) ask(i int, answers chan<- answer, left <-chan struct{}) {
	start := time.Now()
	conn, err := c.hosts[i].Primary.Connect(c.open)
	c.hosts[i].silent.Store(err != nil && time.Since(start) >= leastPatience)
	select {
	case answers <- answer{i, conn, err}:
	case <-left:
		if err == nil {
			conn.Close()
		}
	}
}
