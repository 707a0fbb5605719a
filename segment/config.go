package segment

import (
	"cmp"
	"database/sql"
	"log/slog"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/segment/internal/table"
)

// Config sets up a [Set]. It needs either Store or LeafDB; any other field
// left at zero takes the default given beside it. Durations are at most 24
// hours.
type Config struct {
	// Store holds the tags. Numbers are unique among the sets that share it
	// and the namespace. The set does not close it.
	Store firn.Store

	// Namespace names the group of tags within Store, as in [firn.Config].
	// Leaf's table has no namespaces. Default "default".
	Namespace string

	// LeafDB is a MySQL or MariaDB database whose existing Leaf table holds
	// the tags, in place of Store. It must be the primary, with autocommit on.
	// The set does not close it.
	LeafDB *sql.DB

	// LeafTable names that table: up to 64 letters, digits and '_'.
	// Default "leaf_alloc".
	LeafTable string

	// LeafUnsafe accepts a LeafDB that can lose a commit or may be a replica,
	// though numbers can then repeat. Without it, such a server is refused.
	LeafUnsafe bool

	// Reserve is how long a counter's buffers should last at the present
	// load, and so the store outage it rides out. A counter earns its buffers: it
	// holds at most twice what it has handed out, plus its tag's step, so a load
	// has this cover once it has lasted as long. A negative value turns the
	// buffers off: every call then waits for the store and reserves only what
	// it needs, which leaves the fewest gaps. Default 10 min.
	Reserve time.Duration

	// MaxStep is the ceiling of the step, the count of numbers fetched at a
	// time. It overrides a tag's own step, but not the size of a Fill or Take.
	// A crash loses up to about two steps. Default, and at most, 1,000,000,000.
	MaxStep int64

	// MaxWait bounds each stall of a caller, and as a rule [Set.Close]. Default 2 s.
	MaxWait time.Duration

	// Clock reads the wall clock, for dated numbers and for the time in a
	// record. It is called from many goroutines. Default time.Now.
	Clock func() time.Time

	// Logger gets what an operator must know, and nothing from the hot path.
	// Default slog.Default().
	Logger *slog.Logger
}

func (c Config) withDefaults() (Config, error) {
	switch {
	case (c.Store == nil) == (c.LeafDB == nil):
		return c, table.Invalidf("set either Config.Store or Config.LeafDB")
	case c.LeafDB == nil && c.LeafTable != "":
		return c, table.Invalidf("Config.LeafTable needs Config.LeafDB")
	case c.LeafDB != nil && c.Namespace != "" && c.Namespace != "default":
		return c, table.Invalidf("namespace %.80q: Leaf's table has no namespaces", c.Namespace)
	case c.Reserve > 24*time.Hour:
		return c, table.Invalidf("a reserve of %v: use at most 24h", c.Reserve)
	case c.MaxWait < 0 || c.MaxWait > 24*time.Hour:
		return c, table.Invalidf("a longest wait of %v: use 0 to 24h", c.MaxWait)
	case c.MaxStep < 0 || c.MaxStep > table.MaxStep:
		return c, table.Invalidf("a largest step of %d: use 1 to %d", c.MaxStep, table.MaxStep)
	}
	c.LeafTable = cmp.Or(c.LeafTable, "leaf_alloc")
	c.Reserve = cmp.Or(c.Reserve, 10*time.Minute)
	c.MaxStep = cmp.Or(c.MaxStep, table.MaxStep)
	c.MaxWait = cmp.Or(c.MaxWait, 2*time.Second)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	if c.Clock == nil {
		c.Clock = time.Now
	}
	return c, nil
}

// callTimeout outlasts a caller's patience, so that a slow store still fills the
// buffers for later callers.
func (c Config) callTimeout() time.Duration { return max(c.MaxWait, kv.CallTimeout) }
