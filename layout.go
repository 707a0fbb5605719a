package firn

import (
	"time"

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
//
// Fields other than time and seq together make the worker number. An epoch is
// Unix milliseconds, a UTC date or RFC 3339. The tick and the epoch default to
// those of the twitter preset, which is also what an empty spec means.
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

// Parts is a decoded ID.
type Parts struct {
	// Time is the start of the ID's tick, in UTC.
	Time time.Time
	// Worker is the whole worker number.
	Worker   int64
	Sequence int64
	// Fields holds the worker's parts by name. It is nil unless the layout
	// has more than one.
	Fields map[string]int64
}

// Decode takes id apart. It does not check that id fits the layout.
func (l Layout) Decode(id ID) Parts {
	s := l.get()
	tick, worker, seq := s.Split(int64(id))
	p := Parts{Time: s.TimeOf(tick), Worker: worker, Sequence: seq}
	if len(s.WorkerFields) > 1 {
		p.Fields = make(map[string]int64, len(s.WorkerFields))
		for _, f := range s.WorkerFields {
			p.Fields[f.Name] = f.Of(int64(id))
		}
	}
	return p
}
