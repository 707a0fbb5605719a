package mysqlurl

import (
	"cmp"
	"context"
	"database/sql/driver"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firn-id/firn/internal/mysqlrole"
	"github.com/firn-id/firn/store/internal/storeurl/primary"
)

const (
	// hostLimit is how long one host of several may take before the next is tried.
	hostLimit = 3 * time.Second
	// surveyEvery is the least time between two surveys, which ask the hosts that are
	// not in use for their roles. It is longer than an old primary may go on.
	surveyEvery = 30 * time.Second

	twoWriters = "several hosts of the URL take writes, so processes can end up on different ones"
)

// several connects to the one of its hosts that its choice admits.
type several struct {
	*primary.Connector
	hosts  []driver.Connector
	choice choice
	table  string // the store's

	surveyed atomic.Pointer[time.Time]
	warn     sync.Once
}

func newSeveral(names []string, hosts []driver.Connector, table string) *several {
	s := &several{hosts: hosts, table: cmp.Or(table, "firn_records"), choice: choice{hosts: make([]known, len(hosts)), current: none}}
	var candidates []primary.Candidate
	for i, host := range hosts {
		candidates = append(candidates, primary.Candidate{
			Name: names[i], Primary: candidate{host, s, i}, Any: host, Preferred: func() { s.choice.prefer(i) },
		})
	}
	s.Connector = primary.New(candidates, hostLimit)
	return s
}

// meet connects to a host and asks for its role.
func (s *several) meet(ctx context.Context, i int) (driver.Conn, mysqlrole.Role, error) {
	ctx, cancel := context.WithTimeout(ctx, hostLimit)
	defer cancel()
	conn, err := s.hosts[i].Connect(ctx)
	if err != nil {
		return nil, mysqlrole.Role{}, err
	}
	query := mysqlrole.On(ctx, conn.(driver.QueryerContext))
	role, err := query.Role()
	if err != nil {
		conn.Close()
		return nil, role, fmt.Errorf("asking for the server's role: %w", err)
	}
	if role.HasSource {
		role.Stamped = query.HasStamped(s.table)
	}
	return conn, role, nil
}

// survey asks all hosts but one that takes writes, and reports whether another does too.
func (s *several) survey(ctx context.Context, beside int) bool {
	var asking sync.WaitGroup
	var found atomic.Bool
	for i := range s.hosts {
		if i == beside {
			continue
		}
		asking.Go(func() {
			if conn, role, err := s.meet(ctx, i); err == nil {
				conn.Close()
				if s.choice.surveyed(i, beside, role) {
					found.Store(true)
				}
			}
		})
	}
	asking.Wait()
	return found.Load()
}

// surveyIfDue holds up no caller, since a host that is not in use may hang.
func (s *several) surveyIfDue(ctx context.Context, beside int) {
	last, now := s.surveyed.Load(), time.Now()
	if last != nil && now.Sub(*last) < surveyEvery || !s.surveyed.CompareAndSwap(last, &now) {
		return
	}
	go func() {
		if s.survey(ctx, beside) {
			s.warn.Do(func() { slog.Warn("firn: "+twoWriters+", and IDs can repeat", "remedy", mysqlrole.Promote) })
		}
	}()
}

// A candidate connects to its host only if that may be written to.
type candidate struct {
	driver.Connector
	of    *several
	index int
}

// Connect gets a context that lasts as long as the pool.
func (c candidate) Connect(ctx context.Context) (driver.Conn, error) {
	conn, role, err := c.of.meet(ctx, c.index)
	if err != nil {
		return nil, err
	}
	if role.HasSource && !role.ReadOnly && c.of.choice.inUse() == none {
		c.of.choice.surveyed(c.index, c.index, role)
		c.of.survey(ctx, c.index) // it may be the only one that takes writes
	}
	if err := c.of.choice.admit(c.index, role); err != nil {
		conn.Close()
		return nil, err
	}
	c.of.surveyIfDue(ctx, c.index)
	return conn, nil
}
