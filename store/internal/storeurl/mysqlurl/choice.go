package mysqlurl

import (
	"errors"
	"fmt"
	"sync"

	"github.com/firn-id/firn/internal/mysqlrole"
)

// A choice decides which of several hosts a process may write to. That a host takes
// writes is not enough: a replica does so by default, and so does an old primary that
// has been restarted. So a process keeps to its host until that steps down or another
// is seen to have been promoted.
type choice struct {
	mu      sync.Mutex
	hosts   []known
	current int // the host in use, or none
}

const none = -1

// known is what a process has learnt of one host.
type known struct {
	mysqlrole.Role // as it last answered

	heir   bool // it was a standby, or another way to the current server, so it may take over
	rival  bool // it took writes beside the current host at the last survey
	former bool // this process has left it
}

var errReadOnly = errors.New("the server has read_only or innodb_read_only on")

// note takes in a host's answer. The caller holds mu.
func (c *choice) note(i int, role mysqlrole.Role) {
	h := &c.hosts[i]
	if h.Role = role; role.ReadOnly || role.HasSource {
		h.heir, h.rival = true, false
	}
	if role.ReadOnly && c.current == i {
		c.current = none
	}
}

// othersReadOnly reports whether all hosts but one were read-only when they last answered.
// The caller holds mu.
func (c *choice) othersReadOnly(i int) bool {
	for j, h := range c.hosts {
		if j != i && !h.ReadOnly && h.Server != c.hosts[i].Server {
			return false
		}
	}
	return true
}

// admit makes a host that has just answered the current one, or says why not.
func (c *choice) admit(i int, role mysqlrole.Role) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.note(i, role)
	h := &c.hosts[i]
	switch {
	case role.ReadOnly:
		return errReadOnly
	case role.Peer:
	case role.Stamped && (c.current == none || c.current == i): // the active one of two that copy each other
	case role.HasSource && !c.othersReadOnly(i):
		return errors.New(mysqlrole.WritableReplica + ": " + mysqlrole.Promote)
	case c.current == none, c.current == i, role.Server == c.hosts[c.current].Server:
	case h.heir, role.Promoted && !h.former:
		c.hosts[c.current].former, c.hosts[c.current].heir = true, false
	default:
		return fmt.Errorf("the server takes writes, but so did host %d, and nothing shows a promotion: %s; after a failover, %s or restart this process",
			c.current+1, mysqlrole.Promote, mysqlrole.Reveal)
	}
	c.current, h.heir, h.rival = i, false, false
	return nil
}

// surveyed takes in the answer of a host that was asked just after the host beside had
// answered. It reports whether the two are different servers that both take writes.
func (c *choice) surveyed(i, beside int, role mysqlrole.Role) (bothWrite bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.note(i, role)
	h := &c.hosts[i]
	switch {
	case role.Server == c.hosts[beside].Server:
		h.heir = true
		return false
	case role.ReadOnly, role.Peer:
		return false
	case !role.HasSource && beside == c.current:
		// Once can be a failover, whose old primary has a few seconds left.
		h.heir, h.rival = h.heir && !h.rival, true
	}
	return true
}

// prefer makes a host the current one, since the store has found it to be the primary.
func (c *choice) prefer(i int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current != none && c.current != i {
		c.hosts[c.current].former, c.hosts[c.current].heir = true, false
	}
	c.current = i
}

func (c *choice) inUse() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.current
}
