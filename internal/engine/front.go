package engine

import (
	"context"
	"sync/atomic"
	"unsafe"

	"github.com/firn-id/firn/clock"
	"github.com/firn-id/firn/internal/engine/cursor"
	"github.com/firn-id/firn/internal/settings"
)

// A Front is the first field of a generator, and all the memory that a quiet call reads. For a
// caller that comes seldom, a pointer into another page costs as much as the rest of the call.
type Front struct {
	front
	_     [64 - unsafe.Sizeof(front{})]byte
	first cursor.Cursor // room for the engine's first cursor; like any, it is never used again
}

type front struct {
	busy   atomic.Bool
	cursor atomic.Pointer[cursor.Cursor] // the engine's, or one that has ended
	Clock  *clock.Clock
	Engine *Engine
}

// Start starts the engine, with quiet calls. The arguments are those of start.
func (f *Front) Start(ctx context.Context, s settings.Settings, onTick func(now int64)) (err error) {
	if f.Engine, err = start(ctx, s, &f.first, onTick); err == nil {
		f.Clock = f.Engine.Clock
		f.SetBusy(false)
	}
	return err
}

// Busy reports whether calls go another way than Cursor.Quiet. Either is right at any time.
func (f *Front) Busy() bool { return f.busy.Load() }

// Cursor returns the cursor as of the latest SetBusy.
func (f *Front) Cursor() *cursor.Cursor { return f.cursor.Load() }

// SetBusy follows a call that Cursor had no ID for, or a change of the load.
func (f *Front) SetBusy(busy bool) {
	if cur := f.Engine.Cursor(); f.cursor.Load() != cur {
		f.cursor.Store(cur)
	}
	if f.busy.Load() != busy {
		f.busy.Store(busy)
	}
}
