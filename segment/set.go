package segment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/names"
	"github.com/firn-id/firn/segment/internal/crew"
	"github.com/firn-id/firn/segment/internal/table"
)

// A Set gives the counters of one namespace, or of Leaf's table. It is safe
// for concurrent use, and a process needs only one. However many tags it has,
// it makes at most 6 calls to the store at once.
type Set struct {
	cfg       Config
	table     table.Table // called only by the jobs of crew
	crew      *crew.Crew
	directory *crew.Directory
	// failing and delayed tell the log of an outage, and of a wait for a grace or a replica.
	failing, delayed bulletin
	namespace        *namespace
	watcher          *watcher // nil on Leaf's table

	// closing is closed when Close begins. background bounds the store calls
	// of the crew, and ends later, so that a reservation on
	// its way can still be given back.
	closing    chan struct{}
	background context.Context
	cancel     context.CancelFunc
	closed     chan struct{} // closed when Close has set closeErr
	closeErr   error

	counters sync.Map // counterID to *Counter; written under mu

	mu    sync.Mutex
	dated map[string]*datedTag // under mu
}

// A counterID is a row and the number at which a counter on it ends.
type counterID struct {
	table.RowID
	limit int64
}

// New returns the set that cfg describes; ctx bounds only this call.
func New(ctx context.Context, cfg Config) (*Set, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	if cfg.LeafDB != nil {
		leaf, err := table.OpenLeaf(ctx, cfg.LeafDB, cfg.LeafTable, cfg.LeafUnsafe, table.NewLimit(cfg.callTimeout(), crew.Size), cfg.Logger)
		if err != nil {
			return nil, err
		}
		return newSet(cfg, leaf), nil
	}
	name, err := names.Namespace(cfg.Namespace)
	if err != nil {
		return nil, table.Invalidf("namespace %.80q: %s", cfg.Namespace, names.NamespaceRule)
	}
	client := kv.NewClient(cfg.Store)
	client.Timeout = cfg.callTimeout()
	store := table.NewStore(client, name, cfg.Clock)
	s := newSet(cfg, store)
	s.namespace, s.watcher = &namespace{client, name, name + "/namespace"}, newWatcher(s, client)
	return s, nil
}

func newSet(cfg Config, t table.Table) *Set {
	s := &Set{cfg: cfg, table: t, crew: crew.New(cfg.callTimeout()), dated: map[string]*datedTag{}}
	s.directory = crew.NewDirectory(s.crew, t, s.callContext)
	s.closing, s.closed = make(chan struct{}), make(chan struct{})
	s.background, s.cancel = context.WithCancel(context.Background())
	return s
}

// Create adds a tag, or returns [ErrTagExists]. Where a generator would refuse the
// namespace, it returns [firn.ErrNoNamespace]; see package namespace. After
// [firn.ErrStoreUnavailable] the tag may or may not have been created.
func (s *Set) Create(ctx context.Context, tag Tag) error {
	return s.create(ctx, table.Tag(tag).WithDefaults())
}

func (s *Set) create(ctx context.Context, tag table.Tag) error {
	if err := cmp.Or(s.errIfClosed(), tag.Check()); err != nil {
		return err
	}
	if err := s.admitTag(ctx); err != nil {
		return table.StoreError(err)
	}
	tag.Next = tag.RoundUp(tag.Next)
	// No claim: a tag that is lost repeats nothing, and its first fetch is one.
	created, err := s.swapInTurn(ctx, table.RowID{Tag: tag.Name}, nil, table.Change{Tag: tag, Receipts: table.NewReceipts(s.cfg.Clock())})
	if err != nil {
		return table.StoreError(err)
	}
	s.directory.Created(tag.Name)
	if created == nil {
		return fmt.Errorf("%w: %q; to move it on, use 'firn tags raise'", ErrTagExists, tag.Name)
	}
	return nil
}

// List returns the tags in the store, sorted by name. If some records cannot
// be read, it returns the others with an error.
func (s *Set) List(ctx context.Context) ([]Tag, error) {
	if err := s.errIfClosed(); err != nil {
		return nil, err
	}
	listed, err := crew.InTurn(ctx, s.crew, func() ([]table.Tag, error) { return s.table.List(ctx) })
	var tags []Tag
	if listed != nil {
		tags = make([]Tag, len(listed))
	}
	for i, tag := range listed {
		tags[i] = Tag(tag)
	}
	slices.SortFunc(tags, func(a, b Tag) int { return cmp.Compare(a.Name, b.Name) })
	if err != nil {
		return tags, table.StoreError(err)
	}
	return tags, nil
}

// swapInTurn is the table's Swap for a caller's own goroutine.
func (s *Set) swapInTurn(ctx context.Context, id table.RowID, old *table.Row, to table.Change) (*table.Row, error) {
	return crew.InTurn(ctx, s.crew, func() (*table.Row, error) { return s.table.Swap(ctx, id, old, to) })
}

func (s *Set) openCounters() (counters []*Counter) {
	for _, c := range s.counters.Range {
		counters = append(counters, c.(*Counter))
	}
	return counters
}

func (s *Set) errIfClosed() error {
	select {
	case <-s.closing:
		return firn.ErrClosed
	default:
		return nil
	}
}

// callContext bounds store calls in the background.
func (s *Set) callContext() (context.Context, context.CancelFunc) {
	return context.WithTimeout(s.background, s.cfg.callTimeout())
}

// errNoAnswer is the error of a caller that has waited for MaxWait.
func (s *Set) errNoAnswer(name string, cause error) error {
	return table.StoreError(fmt.Errorf("%w (tag %q, after %v)", cmp.Or(cause, crew.ErrNoAnswer), name, s.cfg.MaxWait))
}

// await returns the outcome of a claim, and outwaits a kv.Unconfirmed as long as ctx allows.
func (s *Set) await(ctx context.Context, swapped bool, err error) (bool, error) {
	if late, ok := errors.AsType[*kv.Unconfirmed](err); ok {
		s.cfg.Logger.Warn("firn: a change of a tag is written, and waits until the store can confirm it", "cause", err)
		for kv.IsNotYet(err) && kv.Sleep(ctx, kv.Jitter(kv.AfterFailure/2)) == nil && s.errIfClosed() == nil {
			swapped, err = crew.InTurn(ctx, s.crew, func() (bool, error) { return late.Confirm(ctx) })
		}
	}
	return swapped, err
}

// sleep returns false, early, if the set is closed.
func (s *Set) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-s.closing:
		return false
	}
}
