package reserve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/layout"
	"github.com/firn-id/firn/internal/names"
	"github.com/firn-id/firn/internal/settings"
	"github.com/firn-id/firn/internal/workers"
)

// furthestFloor is well beyond the hours that a Snowflake generator under load borrows.
const furthestFloor = 24 * time.Hour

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
	if err := (&settings.Settings{Store: store}).CheckStore(); err != nil {
		return nil, SetupError{errors.New("firn: a namespace needs a store")}
	}
	c := kv.NewClient(store)
	return settle(c.Claiming(ctx, kv.Claim{Starts: true}), c, name, name+"/", func(s *Space) (bool, error) {
		spec := cmp.Or(want.Layout, s.Layout, layout.Default)
		pool, err := workers.Parse(want.Pool, spec, settings.Hostname())
		if err != nil {
			return false, SetupError{err}
		}
		if want.Floor < 0 || want.Floor>>spec.TimeShift() >= spec.LastTick {
			return false, SetupError{fmt.Errorf("firn: the layout %s has no ID above %d; use a layout with a later end", spec, want.Floor)}
		}
		// Generators would wait for such a floor, and it cannot be lowered.
		if at := spec.TimeOf(want.Floor >> spec.TimeShift()); want.Floor > s.Floor && time.Until(at) > furthestFloor {
			return false, SetupError{fmt.Errorf("firn: in the layout %s the ID %d has the time %s, which is over a day ahead, and no ID could be issued until then; "+
				"check the ID and the layout, or keep firn apart from the old generator by a pool", spec, want.Floor, Stamp(at))}
		}
		if s.Layout == nil {
			s.Layout, s.Pool, s.Floor = spec, pool, want.Floor
			return true, nil
		}
		if strings.TrimSpace(want.Pool) == "" {
			pool = s.Pool
		}
		floor := cmp.Or(want.Floor, s.Floor)
		switch err := s.CheckLayout(spec); {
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
