package reserve

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/layout"
	"github.com/firn-id/firn/internal/names"
	"github.com/firn-id/firn/internal/workers"
)

// attempts is how often one write is tried before its error is passed on.
const attempts = 4

// A spaceRecord is what the store keeps for a namespace.
type spaceRecord struct {
	Version int       `json:"v"`
	Layout  string    `json:"layout"`
	Pool    string    `json:"pool"`
	Floor   *int64    `json:"floor,string"`
	Holder  Holder    `json:"holder"`
	Written time.Time `json:"written"`
	Token   string    `json:"token"`
}

// A Space is a namespace as it was when it was read.
type Space struct {
	Name   string
	Layout *layout.Spec
	Pool   workers.Set // the workers that firn may use
	Floor  int64       // all IDs stay above it
	// Created reports that the call which returned the Space found none.
	Created bool

	client *Client
	prefix string // of all its keys
	raw    []byte // its record as stored; nil while there is none
}

func (s *Space) key() string { return s.prefix + "namespace" }

// end returns the position after the layout's last.
func (s *Space) end() uint64 { return s.Layout.Position(s.Layout.LastTick + 1) }

// FirstTick returns the first tick whose IDs all lie above the floor.
func (s *Space) FirstTick() int64 { return s.Floor>>s.Layout.TimeShift() + 1 }

// find reads the namespace under prefix. The result has no Layout if there is none.
func find(ctx context.Context, c *Client, name, prefix string) (*Space, error) {
	s := &Space{Name: name, client: c, prefix: prefix}
	var err error
	if s.raw, err = c.load(ctx, s.key()); err != nil || s.raw == nil {
		return s, err
	}
	var r spaceRecord
	err = json.Unmarshal(s.raw, &r)
	if err == nil && (r.Layout == "" || r.Pool == "" || r.Floor == nil || *r.Floor < 0) {
		err = errors.New("it lacks a layout, a pool or a floor")
	}
	if err == nil {
		s.Floor = *r.Floor
		s.Layout, err = layout.Parse(r.Layout)
	}
	if err == nil {
		s.Pool, err = workers.Parse(r.Pool, s.Layout, "")
	}
	return s, c.judge(s.key(), s.raw, r.Version, err)
}

// settle applies change to the namespace and writes it, until it is stored as
// change wants it. change reports whether it changed anything.
func settle(ctx context.Context, c *Client, name, prefix string, change func(*Space) (bool, error)) (*Space, error) {
	var created bool
	var failure error
	for range 2 * attempts {
		s, err := find(ctx, c, name, prefix)
		if err != nil {
			return nil, err
		}
		if changed, err := change(s); err != nil || !changed {
			s.Created = created && failure != nil // a write of unknown outcome may have been ours
			return s, err
		}
		created = s.raw == nil
		data := encode(&spaceRecord{
			Version: version, Layout: s.Layout.String(), Pool: s.Pool.String(), Floor: &s.Floor,
			Holder: thisProcess(), Written: time.Now().UTC(), Token: randomName(),
		})
		var swapped bool
		if swapped, failure = c.swap(ctx, s.key(), s.raw, data); swapped {
			s.raw, s.Created = data, created
			return s, nil
		}
	}
	return nil, cmp.Or(failure, fmt.Errorf("%w: namespace %s keeps changing; try again", firn.ErrStoreUnavailable, name))
}

func (s *Space) checkLayout(spec *layout.Spec) error {
	if s.Layout.SameBits(spec) {
		return nil
	}
	return fmt.Errorf("%w: namespace %s has the layout %s, not %s, and two layouts can collide; use its layout or another namespace",
		firn.ErrLayoutMismatch, s.Name, s.Layout, spec)
}

func (s *Space) errAbsent() error {
	return fmt.Errorf("%w: %s; check the store and the name, or create it with 'firn init'", firn.ErrNoNamespace, s.Name)
}

// Open returns the namespace, which must have the given layout. Unless
// mustExist is set, it creates one whose pool is all the layout's workers.
func Open(ctx context.Context, c *Client, name string, spec *layout.Spec, mustExist bool) (*Space, error) {
	orphans := false
	for {
		s, err := settle(ctx, c, name, name+"/", func(s *Space) (bool, error) {
			if s.Layout != nil {
				return false, s.checkLayout(spec)
			}
			if mustExist {
				return false, s.errAbsent()
			}
			found, err := c.list(ctx, s.prefix+"workers/")
			if err == nil && len(found) > 0 {
				err = errOrphans
			}
			s.Layout, s.Pool = spec, workers.Range(0, spec.MaxWorker())
			return true, err
		})
		if !errors.Is(err, errOrphans) {
			return s, err
		}
		if orphans {
			return nil, fmt.Errorf("%w: %s has worker records but %s is gone; write it again with 'firn init' and the same layout, pool and floor",
				firn.ErrNoNamespace, name, c.locate(s.key()))
		}
		orphans = true // or else somebody created both between the two reads
	}
}

var errOrphans = errors.New("worker records without a namespace")

// Setup is what Init asks of a namespace.
type Setup struct {
	// Layout must match an existing namespace's. Nil accepts any, and creates
	// the default.
	Layout *layout.Spec
	// Pool must include an existing namespace's. Empty keeps that, or creates
	// a pool of all workers.
	Pool string
	// Floor must not be below an existing namespace's. Zero keeps that.
	Floor int64
}

// A SetupError is a Setup that is wrong whatever the store holds.
type SetupError struct{ error }

// Init creates a namespace, or widens its pool or raises its floor.
func Init(ctx context.Context, store firn.Store, name string, want Setup) (*Space, error) {
	name, err := names.Namespace(name)
	if err != nil {
		return nil, SetupError{err}
	}
	return settle(ctx, NewClient(store), name, name+"/", func(s *Space) (bool, error) {
		spec := cmp.Or(want.Layout, s.Layout, layout.Default)
		pool, err := workers.Parse(want.Pool, spec, Hostname())
		if err != nil {
			return false, SetupError{err}
		}
		if want.Floor < 0 || want.Floor>>spec.TimeShift() >= spec.LastTick {
			return false, SetupError{fmt.Errorf("firn: the layout %s has no ID above %d; use a layout with a later end", spec, want.Floor)}
		}
		if s.Layout == nil {
			s.Layout, s.Pool, s.Floor = spec, pool, want.Floor
			return true, nil
		}
		if strings.TrimSpace(want.Pool) == "" {
			pool = s.Pool
		}
		floor := cmp.Or(want.Floor, s.Floor)
		switch err := s.checkLayout(spec); {
		case err != nil:
			return false, err
		case pool.Intersect(s.Pool).Len() < s.Pool.Len():
			return false, fmt.Errorf("firn: namespace %s has the pool %s, and a pool can only widen, since its workers may be in use; give one that includes it", name, s.Pool)
		case floor < s.Floor:
			return false, fmt.Errorf("firn: namespace %s has the floor %d, and a floor can only rise; give a larger ID", name, s.Floor)
		}
		changed := pool.Len() > s.Pool.Len() || floor > s.Floor
		s.Pool, s.Floor = pool, floor
		return changed, nil
	})
}

// Refresh reads the namespace again, and puts it back if the store has lost it.
func (s *Space) Refresh(ctx context.Context) (*Space, error) {
	return s.copyTo(ctx, s.client, s.prefix)
}

// copyTo sees to it that c holds the namespace, with at least s's floor.
func (s *Space) copyTo(ctx context.Context, c *Client, prefix string) (*Space, error) {
	return settle(ctx, c, s.Name, prefix, func(there *Space) (bool, error) {
		if there.Layout == nil {
			there.Layout, there.Pool, there.Floor = s.Layout, s.Pool, s.Floor
			return true, nil
		}
		raise := there.Floor < s.Floor
		there.Floor = max(there.Floor, s.Floor)
		if c != s.client && there.Pool.String() != s.Pool.String() { // a journal follows the store
			there.Pool, raise = s.Pool, true
		}
		return raise, there.checkLayout(s.Layout)
	})
}

// Records holds the record of every worker that has been used.
type Records map[int64]*record

// Records reads all the workers' records.
func (s *Space) Records(ctx context.Context) (Records, error) {
	prefix := s.prefix + "workers/"
	found, err := s.client.list(ctx, prefix)
	if err != nil {
		return nil, err
	}
	records := make(Records, len(found))
	for key, data := range found {
		worker, err := strconv.ParseInt(strings.TrimPrefix(key, prefix), 10, 64)
		if err != nil || key != s.workerKey(worker) {
			continue // not a key that any process reserves by
		}
		if data == nil {
			data = []byte{} // listed, so damaged rather than absent
		}
		if records[worker], err = s.parseRecord(key, data); err != nil {
			return nil, err
		}
	}
	return records, nil
}
