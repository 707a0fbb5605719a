// Package crew decides when each of a set's calls to the store may start. It limits
// the calls at once, paces them while they fail, and keeps look-ups of unknown names
// from flooding the store.
package crew

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firn-id/firn"
)

// The most jobs that run at once. A job makes one store call at a time.
const (
	// Size leaves a generator two of the 8 connections that store.Open allows.
	Size = 6
	// SideSize is the most for the watch, and for all else together. So each has two
	// places however long the other's calls hang.
	SideSize = 4
	// modestSize keeps a place for a caller whose tag has given no trouble.
	modestSize = SideSize - 1
)

// A Lane is a queue of jobs of one kind.
type Lane uint8

// The lanes, in three ranks. Within a rank the oldest job goes first.
const (
	guarding Lane = iota // the watch, and Close

	asking       // look-ups
	managing     // InTurn
	Awaited      // fetches for which a caller waits
	AwaitedAgain // the same, of a counter whose latest try failed

	Refill // fetches in the background
	RefillAgain
	lanes
)

var rank = [lanes]int{guarding: 0, asking: 1, managing: 1, Awaited: 1, AwaitedAgain: 1, Refill: 2, RefillAgain: 2}

// A Crew runs all of a set's work with the store, and has no goroutine while it is idle.
type Crew struct {
	patience time.Duration // of InTurn
	closed   chan struct{}
	running  sync.WaitGroup

	mu sync.Mutex
	// Under mu:
	queues [lanes]list.List // of *Job
	busy   [lanes]int
	added  uint64
	outage outage      // of fetches
	alarm  *time.Timer // for the end of a pause
}

// A Job is work that has been added to a crew.
type Job struct {
	run   func()
	lane  Lane
	turn  uint64
	place *list.Element // nil unless it is queued
}

// New returns a crew in which InTurn waits up to patience for a place.
func New(patience time.Duration) *Crew {
	c := &Crew{patience: patience, closed: make(chan struct{})}
	c.alarm = time.AfterFunc(math.MaxInt64, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.startLocked()
	})
	c.alarm.Stop()
	return c
}

// Add queues a job, and never blocks.
func (c *Crew) Add(l Lane, run func()) *Job {
	j := &Job{run: run}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queueLocked(j, l)
	return j
}

// Move takes a job to the end of another lane, unless it has started.
func (c *Crew) Move(j *Job, l Lane) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if j.lane != l && c.unqueueLocked(j) {
		c.queueLocked(j, l)
	}
}

// remove reports whether it has kept the job from starting.
func (c *Crew) remove(j *Job) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.unqueueLocked(j)
}

// Guard calls do for each index below n, in order and up to width at once, ahead of all
// other work. It returns when all calls have, and starts none after one returned false.
func (c *Crew) Guard(width, n int, do func(i int) bool) {
	var next atomic.Int64
	var done sync.WaitGroup
	for range min(width, n) {
		done.Add(1)
		c.Add(guarding, func() {
			defer done.Done()
			for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
				if !do(int(i)) {
					next.Store(int64(n))
				}
			}
		})
	}
	done.Wait()
}

// InTurn makes a call on the caller's goroutine, for which it holds a place in the crew.
func InTurn[T any](ctx context.Context, c *Crew, call func() (T, error)) (none T, err error) {
	turn, done := make(chan struct{}), make(chan struct{})
	defer close(done)
	defer c.remove(c.Add(managing, func() {
		close(turn)
		select {
		case <-done:
		case <-c.closed:
		}
	}))
	if err := c.await(ctx, turn, c.patience, errNoTurn); err != nil {
		return none, err
	}
	return call()
}

var errNoTurn = errors.New("no answer yet to earlier calls")

// await waits for done, and returns late if that takes longer than limit.
func (c *Crew) await(ctx context.Context, done <-chan struct{}, limit time.Duration, late error) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-c.closed:
		return firn.ErrClosed
	case <-time.After(limit):
		return late
	}
}

// Note takes the result of a fetch, with the lane that fitted its counter as it began.
// The error is nil if the store has answered a write.
func (c *Crew) Note(l Lane, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outage.note(c.backoffOf(l), err)
}

// HoldUp returns the error for which fetches are being held back, if they are.
func (c *Crew) HoldUp() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.outage.cause
}

// Close ends the waits of InTurn and of look-ups. After it only Guard starts jobs.
// It is called once.
func (c *Crew) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.closed)
	c.alarm.Stop()
}

// Wait follows Close, and returns when no job runs.
func (c *Crew) Wait() { c.running.Wait() }

func (c *Crew) isClosed() bool {
	select {
	case <-c.closed:
		return true
	default:
		return false
	}
}

// backoffOf returns nil for a lane that is not paced.
func (c *Crew) backoffOf(l Lane) *backoff {
	return [lanes]*backoff{
		Awaited: &c.outage.first, AwaitedAgain: &c.outage.again,
		Refill: &c.outage.first, RefillAgain: &c.outage.again,
	}[l]
}

func (c *Crew) queueLocked(j *Job, l Lane) {
	c.added++
	j.lane, j.turn, j.place = l, c.added, c.queues[l].PushBack(j)
	c.startLocked()
}

// unqueueLocked reports whether the job was queued.
func (c *Crew) unqueueLocked(j *Job) bool {
	queued := j.place != nil
	if queued {
		c.queues[j.lane].Remove(j.place)
		j.place = nil
	}
	return queued
}

// startLocked starts every job that may start, and sets the alarm for one that is paced.
func (c *Crew) startLocked() {
	j, pause := c.nextLocked()
	for ; j != nil; j, pause = c.nextLocked() {
		l, run := j.lane, j.run
		c.unqueueLocked(j)
		c.busy[l]++
		c.backoffOf(l).begin()
		c.running.Go(func() {
			run()
			c.mu.Lock()
			defer c.mu.Unlock()
			c.busy[l]--
			c.startLocked()
		})
	}
	if pause > 0 {
		c.alarm.Reset(pause)
	}
}

// nextLocked returns the job to start, if any, and the shortest pause that holds one back.
func (c *Crew) nextLocked() (next *Job, pause time.Duration) {
	for l := range lanes {
		front := c.queues[l].Front()
		if front == nil || !c.hasPlaceLocked(l) || l != guarding && c.isClosed() {
			continue
		}
		if left := c.backoffOf(l).left(); left > 0 {
			pause = min(cmp.Or(pause, left), left)
		} else if j := front.Value.(*Job); next == nil || rank[l] == rank[next.lane] && j.turn < next.turn {
			next = j
		}
	}
	return next, pause
}

func (c *Crew) hasPlaceLocked(l Lane) bool {
	b := &c.busy
	modest := b[managing] + b[AwaitedAgain] + b[Refill] + b[RefillAgain]
	side := modest + b[asking] + b[Awaited]
	free := Size - side - b[guarding]
	switch l {
	case guarding:
		return free > 0
	case asking, Awaited:
		return free > 0 && side < SideSize
	}
	return free > 0 && side < SideSize && modest < modestSize
}
