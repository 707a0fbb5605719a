package firn

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/bits"
	"slices"
	"strconv"
	"time"

	"github.com/firn-id/firn/internal/inline"
	"github.com/firn-id/firn/internal/layout"
)

// A Layout says how an ID packs a time, a worker and a sequence number. The
// zero value is the "twitter" preset. Layouts can be compared with ==.
type Layout struct {
	spec *layout.Spec // interned, so that equal layouts share it; nil for the default
}

// ParseLayout reads a layout spec: a preset, a preset with overrides, or the
// fields from the high bits down.
//
//	twitter
//	twitter,epoch=2020-01-01
//	time=41,datacenter=5,worker=5,seq=12,tick=1ms,epoch=1577836800000
//	time=41,worker=7,seq=8,shard=7,caller=shard
//
// The term caller=NAME makes the last field the caller's; see [Layout.WithShard].
// The other fields besides time and seq together make the worker number. An epoch
// is Unix milliseconds, a UTC date or RFC 3339. The tick and the epoch default to
// those of the twitter preset, which is also what an empty spec means.
//
// The first field is time, and seq has 1 to 32 bits. Another field's name is up to 32
// of a-z, 0-9 and '_', a letter first. The fields take at most 64 bits, and a spec at
// most 512 bytes. A tick is from 1us to 24h, and an epoch from 1970 to 2199; one that
// looks like Unix seconds is refused.
func ParseLayout(spec string) (Layout, error) {
	s, err := layout.Parse(spec)
	if err != nil || s == layout.Default {
		return Layout{}, err
	}
	return Layout{s}, nil
}

func (l Layout) get() *layout.Spec {
	if l.spec == nil {
		return layout.Default
	}
	return l.spec
}

// String returns the layout's full spec, which [ParseLayout] accepts.
func (l Layout) String() string { return l.get().String() }

// MarshalText returns what [Layout.String] does, so that a layout is its spec in
// JSON, YAML, flags and logs. It never fails.
func (l Layout) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText reads what [ParseLayout] reads. An error leaves the layout as it was.
func (l *Layout) UnmarshalText(text []byte) error {
	parsed, err := ParseLayout(string(text))
	if err == nil {
		*l = parsed
	}
	return err
}

// UnmarshalJSON reads a spec from a string. Like an error, null and {} leave the
// layout as it was, so a zero one stays "twitter". Versions of firn without
// [Layout.MarshalText] wrote {} for every layout.
func (l *Layout) UnmarshalJSON(data []byte) error {
	var fields map[string]json.RawMessage
	if json.Unmarshal(data, &fields) == nil && len(fields) == 0 {
		return nil
	}
	var spec string
	if json.Unmarshal(data, &spec) != nil {
		return fmt.Errorf(`firn: the JSON %s is not a layout; give its spec as a string, such as "twitter,epoch=2020-01-01"`, quote(string(data)))
	}
	return l.UnmarshalText([]byte(spec))
}

// Parts is a decoded ID.
type Parts struct {
	// Time is the start of the ID's tick, in UTC.
	Time time.Time
	// Worker is the whole worker number.
	Worker   int64
	Sequence int64
	// Fields holds by name the worker's parts, if it has more than one, and the
	// caller's field, if there is one. It is nil if the layout has neither.
	Fields map[string]int64
}

// Decode takes id apart. It does not check that id fits the layout.
func (l Layout) Decode(id ID) Parts {
	s := l.get()
	tick, worker, seq := s.Split(int64(id))
	p := Parts{Time: s.TimeOf(tick), Worker: worker, Sequence: seq}
	if len(s.Named) > 0 {
		p.Fields = make(map[string]int64, len(s.Named))
		for _, f := range s.Named {
			p.Fields[f.Name] = f.Of(int64(id))
		}
	}
	return p
}

// Check returns an error unless id is positive and has no bit set above the
// layout's fields. It cannot tell whether id was ever issued.
func (l Layout) Check(id ID) error {
	s := l.get()
	switch {
	case id < 0:
		return negativeError(id)
	case id == 0:
		return parseError("0", "IDs are positive, and zero stands for none", strconv.ErrRange)
	case int64(id) > s.MaxID():
		return &layout.IDError{Reason: fmt.Sprintf(
			"%d does not fit the layout: it has %d bits and the layout %d; name the layout that made it",
			id, bits.Len64(uint64(id)), s.Width())}
	}
	return nil
}

// WithShard sets the caller's field of a new ID to key modulo the field's range.
// With the layout "time=41,worker=7,seq=8,shard=7,caller=shard" the result modulo
// 128 equals key modulo 128, so a row can be found by its ID or by that key.
//
// Generators leave the field at zero, which is shard 0. Their IDs differ above
// it, so the results are unique and in the same order, whatever the keys.
//
// WithShard fails if the layout has no caller's field, if [Layout.Check] refuses
// id, or if id's field is not zero. It allocates only when it fails.
func (l Layout) WithShard(id ID, key uint64) (ID, error) {
	return inline.Call(func() (ID, error) {
		if s := l.spec; s != nil && id != 0 && int64(id)&s.NoShard == 0 {
			return id | ID(key)&ID(s.CallerMask), nil
		}
		return 0, l.shardError(id)
	})
}

func (l Layout) shardError(id ID) error {
	s := l.get()
	if err := cmp.Or(s.CheckCaller(), l.Check(id)); err != nil {
		return err
	}
	return fmt.Errorf("firn: the field %s of %d is already set, to %d; take a new ID from the generator",
		s.Caller.Name, id, s.Caller.Of(int64(id)))
}

// Compose is the inverse of [Layout.Decode], for giving imported rows IDs of
// their own time. The time is rounded down to its tick. The worker comes from
// Fields if that names any part of it, and else from Worker. A missing field is 0.
//
// Compose reserves nothing. Keep its IDs unique by using a worker outside the
// namespace's pool, and each time and sequence once. To put a shard in a
// generator's ID, use [Layout.WithShard].
//
// A time outside the layout's life is an [ErrTimeOutOfRange].
func (l Layout) Compose(p Parts) (ID, error) {
	s := l.get()
	tick := s.TickHolding(p.Time)
	if tick < 0 || tick > s.LastTick {
		return 0, outsideError(s, p.Time.UTC().Format(time.RFC3339Nano))
	}
	worker, err := workerOf(s, p)
	if err != nil {
		return 0, err
	}
	if err := checkField("sequence", p.Sequence, 1<<s.SeqBits-1); err != nil {
		return 0, err
	}
	shard := p.Fields[s.Caller.Name]
	if err := checkField(s.Caller.Name, shard, s.Caller.Max()); err != nil {
		return 0, err
	}
	id := ID(s.Compose(tick, worker, p.Sequence) | shard)
	return id, l.Check(id) // the very first would be zero
}

func workerOf(s *layout.Spec, p Parts) (int64, error) {
	byParts := false
	for name := range p.Fields {
		if s.Caller.Bits > 0 && name == s.Caller.Name {
			continue
		}
		byParts = true
		if !slices.ContainsFunc(s.WorkerFields, func(f layout.Field) bool { return f.Name == name }) {
			return 0, fmt.Errorf("firn: the layout %s has no worker field %s", s, quote(name))
		}
	}
	if !byParts {
		return p.Worker, checkField("worker", p.Worker, s.MaxWorker())
	}
	var worker int64
	for _, f := range s.WorkerFields {
		if err := checkField(f.Name, p.Fields[f.Name], f.Max()); err != nil {
			return 0, err
		}
		worker = worker<<f.Bits | p.Fields[f.Name]
	}
	if p.Worker != 0 && p.Worker != worker {
		return 0, fmt.Errorf("firn: Worker is %d but Fields make it %d; set only one of them", p.Worker, worker)
	}
	return worker, nil
}

func checkField(name string, value, largest int64) error {
	if value < 0 || value > largest {
		return fmt.Errorf("firn: %s %d does not fit the layout; use 0 to %d", name, value, largest)
	}
	return nil
}

// Range returns the smallest and the largest ID of the span that starts at from
// and ends just before to, for "WHERE id BETWEEN first AND last". Spans that
// meet on a tick's edge share no ID and leave none out; a tick that a span only
// touches counts whole. If from equals to, the span is that instant's tick.
//
// An ID's time can be MaxAge behind its generator's clock or MaxLead ahead of it
// (see [Config]), and that clock can be off: after the wall clock steps back, it
// stays ahead for long. To find the IDs issued during a span, widen it by both.
//
// A span is cut to the layout's life. One wholly outside it is an
// [ErrTimeOutOfRange].
func (l Layout) Range(from, to time.Time) (first, last ID, err error) {
	s := l.get()
	span := func() string {
		return "the span from " + from.UTC().Format(time.RFC3339Nano) + " to " + to.UTC().Format(time.RFC3339Nano)
	}
	if to.Before(from) {
		return 0, 0, fmt.Errorf("firn: %s ends before it starts; swap the times", span())
	}
	low := s.TickHolding(from)
	high := max(low, s.TickHolding(to.Add(-time.Nanosecond)))
	if high < 0 || low > s.LastTick {
		return 0, 0, outsideError(s, span())
	}
	first = ID(max(max(low, 0)<<s.TimeShift(), 1))
	last = ID(min(high, s.LastTick)<<s.TimeShift() | (1<<s.TimeShift() - 1))
	return first, last, nil
}

func outsideError(s *layout.Spec, what string) error {
	return fmt.Errorf("%w: %s is outside the layout, which runs from %s to %s",
		ErrTimeOutOfRange, what, s.Epoch.Format(time.RFC3339Nano), s.End().Format(time.RFC3339Nano))
}

// Attr returns a group for slog that holds id with its time, worker, sequence
// and [Parts.Fields]. The ID is decoded only if the line is logged.
func (l Layout) Attr(key string, id ID) slog.Attr { return slog.Any(key, loggedID{l, id}) }

type loggedID struct {
	layout Layout
	id     ID
}

func (v loggedID) LogValue() slog.Value {
	id := slog.String("id", v.id.String())
	if v.layout.Check(v.id) != nil {
		return slog.GroupValue(id)
	}
	p := v.layout.Decode(v.id)
	var fields []slog.Attr // slog leaves out an empty group
	for _, f := range v.layout.get().Named {
		fields = append(fields, slog.Int64(f.Name, p.Fields[f.Name]))
	}
	return slog.GroupValue(id, slog.Time("time", p.Time), slog.Int64("worker", p.Worker),
		slog.Int64("seq", p.Sequence), slog.GroupAttrs("fields", fields...))
}
