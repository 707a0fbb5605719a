package sqlkv

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/roll"
	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/storeurl/primary"
)

const none = -1

// hosts are those of a URL that has several. On the caller's own pool there are none.
type hosts struct {
	of  primary.Hosts
	all []*host

	search roll.Errand[[]string] // for the primary; it gives the rivals
}

type host struct {
	primary.Host
	asked roll.Errand[answer]
}

// An answer is a host's view, or why there is none.
type answer struct {
	view
	err       error
	mayFollow bool // nothing shows that it is down or has gone its own way
}

func hostsOf(db *sql.DB) hosts {
	of, ok := db.Driver().(primary.Hosts)
	if !ok {
		return hosts{}
	}
	var all []*host
	for _, h := range of.Hosts() {
		all = append(all, &host{Host: h})
	}
	return hosts{of: of, all: all}
}

func (hs *hosts) inUse() string {
	if hs.of == nil {
		return ""
	}
	return hs.all[hs.of.InUse()].Name
}

var errNoAnswerYet = errors.New("no answer yet")

// ask gives then the connection of a host that has answered.
func (t *Table) ask(ctx context.Context, h *host, then func(*sql.Conn, view) error) (a answer) {
	conn, err := h.DB.Conn(ctx)
	if err != nil {
		return answer{err: err}
	}
	defer conn.Close()
	a.view, a.err = t.viewOn(ctx, conn)
	a.mayFollow = a.err == nil && a.fitness == Replica || a.err != nil && t.dialect.Classify(a.err) == NoTable
	if a.err == nil && then != nil {
		a.err = then(conn, a.view)
	}
	return a
}

// askHosts returns the latest answers of the hosts that are not the primary. It hardly waits
// for one that hangs, and not at all for one that has failed.
func (t *Table) askHosts(ctx context.Context, here view) iter.Seq2[string, answer] {
	run := func(h *host, maxAge, patience time.Duration) (answer, time.Time) {
		return h.asked.Run(ctx, maxAge, patience, func(ctx context.Context) answer { return t.ask(ctx, h, nil) })
	}
	for _, h := range t.hosts.all {
		if last, _ := h.asked.Last(); last.server == here.server {
			run(h, time.Minute, 0)
		} else {
			run(h, 0, 0)
		}
	}
	return func(yield func(string, answer) bool) {
		met := map[string]bool{here.server: true} // a server can have two addresses
		for _, h := range t.hosts.all {
			a, at := h.asked.Last()
			if (a.err == nil || a.mayFollow) && a.server != here.server {
				a, at = run(h, time.Hour, roll.Brief)
			}
			if at.IsZero() {
				a = answer{err: errNoAnswerYet, mayFollow: true}
			}
			if a.server != "" && met[a.server] { // one that has not answered has no name
				continue
			}
			met[a.server] = true
			if !yield(h.Name, a) {
				return
			}
		}
	}
}

// A writer is a server that takes writes. If it copies another, it is a replica all the same.
type writer struct {
	view
	host             int
	copies, promoted bool
}

func (t *Table) asWriter(ctx context.Context, conn *sql.Conn, v view) (w *writer, err error) {
	if v.fitness != 0 {
		return nil, nil
	}
	w = &writer{view: v, host: none, promoted: true}
	if role := t.dialect.History.Role; role != nil {
		if w.copies, w.promoted, err = role(ctx, conn); err != nil {
			return nil, err
		}
	}
	return w, nil
}

// writers asks all hosts but one, and returns each server among them that is a writer. It
// calls found for each as soon as that has answered.
func (t *Table) writers(ctx context.Context, but int, found ...func(writer)) []writer {
	ctx, cancel := context.WithTimeout(ctx, roll.AskLimit)
	defer cancel()
	var mu sync.Mutex
	var all []writer
	var asking sync.WaitGroup
	for i, h := range t.hosts.all {
		if i == but {
			continue
		}
		asking.Go(func() {
			t.ask(ctx, h, func(conn *sql.Conn, v view) error {
				w, err := t.asWriter(ctx, conn, v)
				mu.Lock()
				defer mu.Unlock()
				if w != nil && !slices.ContainsFunc(all, func(other writer) bool { return other.server == w.server }) {
					w.host = i
					all = append(all, *w)
					for _, f := range found {
						f(*w)
					}
				}
				return err
			})
		})
	}
	asking.Wait()
	slices.SortFunc(all, func(a, b writer) int { return cmp.Compare(a.host, b.host) })
	return all
}

// follow moves to a writer that has taken over from the server in use: it has a later stamp,
// or has been promoted with the present one. It reports whether the writer is now in use.
func (t *Table) follow(w writer) bool {
	name, _, latest := t.memory.recall()
	has, err := t.parse(w.row)
	switch {
	case err != nil || has.Name == "" || w.copies:
		return false
	case w.name == name:
		return true
	case has.Name == w.name && has.Failovers > latest.Failovers, has.Name != w.name && has.Failovers >= latest.Failovers && w.promoted:
		if t.memory.moveTo(w.sight, has); w.host != none {
			t.hosts.of.Prefer(w.host)
		}
		return true
	}
	return false
}

// findPrimary asks the hosts that are not in use whether one is the primary, since the pool
// takes the first that accepts writes. It reports whether it has turned the pool to another.
func (t *Table) findPrimary(ctx context.Context, a *remote.Audit) bool {
	if t.hosts.of == nil {
		return false
	}
	before := t.hosts.of.InUse()
	rivals, _ := t.hosts.search.Run(ctx, 0, roll.Brief, func(ctx context.Context) []string {
		others := t.writers(ctx, before, func(w writer) {
			if _, _, latest := t.memory.recall(); t.follow(w) && latest.Failovers > 0 {
				t.hosts.of.Prefer(w.host)
			}
		})
		if len(others) == 0 {
			return nil
		}
		return t.rivals(t.writers(ctx, none))
	})
	if len(rivals) > 1 {
		a.Risk(checkup.Failover, "firn has been used on several hosts of the URL, and none has taken over from the others ("+strings.Join(rivals, ", ")+")",
			"list only one primary and its replicas")
	}
	return t.hosts.of.InUse() != before
}

// rivals names the writers that have stamped the table themselves, and have no successor.
func (t *Table) rivals(writers []writer) (names []string) {
	var most int64
	for _, w := range writers {
		has, _ := t.parse(w.row)
		if has.Failovers > most {
			most, names = has.Failovers, nil
		}
		if has.Failovers == most && has.Name == w.name {
			names = append(names, t.hosts.all[w.host].Name)
		}
	}
	return names
}

// Vouch wants a new connection to lead to the same server, and no other host to take writes.
// Behind a pooler only the second is evidence.
func (t server) Vouch(ctx context.Context, s roll.Sight) error {
	var writers []writer
	var asking sync.WaitGroup
	asking.Go(func() { writers = t.writers(ctx, none, func(w writer) { t.follow(w) }) })
	var here view
	err := t.onFreshConn(ctx, func(conn *sql.Conn) (err error) {
		here, err = t.viewOn(ctx, conn)
		if err != nil || here.fitness != 0 || strings.HasPrefix(s.History, here.name+"/") {
			return cmp.Or(err, here.fitness.Err())
		}
		if w, _ := t.asWriter(ctx, conn, here); w != nil {
			w.promoted = w.promoted || t.hosts.of == nil // whoever moved the name has said so
			t.follow(*w)
		}
		return errors.New("it leads to another primary")
	})
	asking.Wait()

	name, _, latest := t.memory.recall()
	if !strings.HasPrefix(s.History, name+"/") {
		return errors.New("the database has failed over")
	} else if err != nil {
		return fmt.Errorf("a new connection fails: %w", err)
	}
	for _, w := range writers {
		has, _ := t.parse(w.row)
		if w.server == here.server || w.copies || latest.deposed(w.sight, has) {
			continue
		}
		rival := "the host " + t.hosts.all[w.host].Name + " takes writes too: stop one of the two, or make it a read-only replica"
		if has.Name != w.name { // whoever comes to use it stamps it first, and running processes then follow
			return kv.NotYet(rival)
		}
		return errors.New(rival)
	}
	return nil
}
