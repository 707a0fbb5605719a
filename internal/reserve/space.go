package reserve

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/layout"
	"github.com/firn-id/firn/internal/settings"
	"github.com/firn-id/firn/internal/workers"
)

// attempts is how often one write is tried before its error is passed on.
const attempts = 4

// spaceFormat is that of a namespace's record, also in a journal. Version 1 is the same,
// but its layout cannot have a caller's field.
var spaceFormat = kv.Format{Version: 2, Remedy: format.Remedy}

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

	client *kv.Client
	prefix string // of all its keys
	raw    []byte // its record as stored; nil while there is none
}

func (s *Space) key() string { return s.prefix + "namespace" }

// FirstTick returns the first tick whose IDs all lie above the floor.
func (s *Space) FirstTick() int64 { return s.Floor>>s.Layout.TimeShift() + 1 }

// find reads the namespace under prefix. The result has no Layout if there is none.
func find(ctx context.Context, c *kv.Client, name, prefix string) (*Space, error) {
	s := &Space{Name: name, client: c, prefix: prefix}
	var err error
	if s.raw, err = c.Load(ctx, s.key()); err != nil || s.raw == nil {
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
	return s, c.Check(spaceFormat, s.key(), versionOf(s.raw), err)
}

// Find reads a namespace whose keys start with prefix, and creates nothing.
func Find(ctx context.Context, c *kv.Client, name, prefix string) (*Space, error) {
	s, err := find(ctx, c, name, prefix)
	if err == nil && s.Layout == nil {
		return nil, cmp.Or(s.checkOrphans(ctx), kv.Absent(name, nil))
	}
	return s, err
}

// settle applies change to the namespace and writes it, until it is stored as
// change wants it. change reports whether it changed anything.
func settle(ctx context.Context, c *kv.Client, name, prefix string, change func(*Space) (bool, error)) (*Space, error) {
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
			Version: spaceFormat.Version, Layout: s.Layout.String(), Pool: s.Pool.String(), Floor: &s.Floor,
			Holder: ThisProcess(settings.Hostname()), Written: time.Now().UTC(), Token: randomName(),
		})
		var swapped bool
		if swapped, failure = c.Swap(ctx, s.key(), s.raw, data); swapped {
			s.raw, s.Created = data, created
			return s, nil
		}
		if kv.IsNotYet(failure) {
			break
		}
	}
	return nil, cmp.Or(failure, c.Fail(fmt.Errorf("namespace %s keeps changing; try again", name)))
}

// CheckLayout returns an error unless spec gives the same IDs as the namespace's layout.
func (s *Space) CheckLayout(spec *layout.Spec) error {
	if s.Layout.SameBits(spec) {
		return nil
	}
	return fmt.Errorf("%w: namespace %s has the layout %s, not %s, and two layouts can collide; use its layout or another namespace",
		firn.ErrLayoutMismatch, s.Name, s.Layout, spec)
}

// Open returns the namespace, which must have the given layout. Unless mustExist is set, it
// writes the record of one that has only counters or may be created, with all workers in its pool.
func Open(ctx context.Context, c *kv.Client, name string, spec *layout.Spec, mustExist bool) (*Space, error) {
	if err := c.Meet(ctx); err != nil {
		return nil, err
	}
	orphans := false
	for {
		s, err := settle(c.Claiming(ctx, kv.Claim{Starts: true}), c, name, name+"/", func(s *Space) (bool, error) {
			if s.Layout != nil {
				return false, s.CheckLayout(spec)
			}
			if mustExist {
				return false, kv.Absent(name, nil)
			}
			s.Layout, s.Pool = spec, workers.Range(0, spec.MaxWorker())
			if err := s.checkOrphans(ctx); err != nil {
				return false, err
			}
			_, err := c.Admit(ctx, name)
			return true, err
		})
		if !errors.Is(err, ErrOrphans) || orphans {
			return s, err
		}
		orphans = true // or else somebody created both between the two reads
	}
}

// ErrOrphans is the firn.ErrNoNamespace for one whose record is gone while its workers' remain.
var ErrOrphans = fmt.Errorf("%w", firn.ErrNoNamespace)

// checkOrphans is for a namespace that has no record.
func (s *Space) checkOrphans(ctx context.Context) error {
	found, err := s.client.List(ctx, s.prefix+"workers/")
	if err != nil || len(found) == 0 {
		return err
	}
	return fmt.Errorf("%w: %s has worker records but %s is gone; write it again with 'firn init' and the same layout, pool and floor",
		ErrOrphans, s.Name, s.client.Locate(s.key()))
}

// Refresh reads the namespace again, and puts it back if the store has lost it.
func (s *Space) Refresh(ctx context.Context) (*Space, error) {
	return s.CopyTo(ctx, s.client, s.prefix)
}

// CopyTo sees to it that c holds the namespace, with at least s's floor.
func (s *Space) CopyTo(ctx context.Context, c *kv.Client, prefix string) (*Space, error) {
	return settle(ctx, c, s.Name, prefix, func(there *Space) (bool, error) {
		if there.Layout == nil {
			there.Layout, there.Pool, there.Floor = s.Layout, s.Pool, s.Floor
			return true, nil
		}
		raise := there.Floor < s.Floor
		there.Floor = max(there.Floor, s.Floor)
		if c != s.client && there.Pool.String() != s.Pool.String() { // a copy follows the original
			there.Pool, raise = s.Pool, true
		}
		return raise, there.CheckLayout(s.Layout)
	})
}

// Original returns the namespace of which s is a copy, in the store behind c. It
// does not call that store.
func (s *Space) Original(c *kv.Client) *Space {
	original := *s
	original.client, original.prefix = c, s.Name+"/"
	return &original
}
