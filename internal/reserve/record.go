package reserve

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/firn-id/firn/clock"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/settings"
)

// format is that of the workers' records, also in a journal.
var format = kv.Format{Version: 1, Remedy: `IDs could repeat without it, so see "A record is damaged" in docs/operations.md`}

// A Holder says who wrote a record, for operators.
type Holder struct {
	Host string `json:"host"`
	PID  int    `json:"pid"`
}

// ThisProcess returns the Holder for this process on a host.
func ThisProcess(host string) Holder { return Holder{host, os.Getpid()} }

func (h Holder) String() string { return fmt.Sprintf("pid %d on host %q", h.PID, h.Host) }

// A Record is what the store keeps for one worker.
type Record struct {
	Version int `json:"v"`
	// Mark is the first position that nobody has reserved. It is a pointer so
	// that a record without one is not taken for an unused worker.
	Mark *uint64 `json:"mark,string"`
	// Until is the mark's time, for operators; it is never read back.
	Until string `json:"until"`
	// From is where the holder may have begun to issue: the later of its grant's start and
	// its claim's tick. Zero means that it is not known.
	From uint64 `json:"from,string,omitempty"`
	// Idle is the latest stretch since From in which the holder had no reservation.
	Idle     stretch `json:"idle,omitzero"`
	Released bool    `json:"released,omitempty"`
	Holder   Holder  `json:"holder"`
	// Tenures lists the latest, oldest first. A start has no need to parse them.
	Tenures json.RawMessage `json:"tenures,omitempty"`

	// Written is the time on the holder's generator. Its wall clock was Wall ahead
	// of that and its host's clock System. The next write is due Renew later.
	// Together they are the holder's word as a witness of the time.
	Written time.Time `json:"written"`
	Wall    Millis    `json:"wall_ms,omitempty"`
	System  Millis    `json:"system_ms,omitempty"`
	Renew   Millis    `json:"renew_ms,omitempty"`
	// Lead is the holder's MaxLead, where that is more than the default.
	Lead Millis `json:"lead_ms,omitempty"`
	// Term is how far ahead of the clock the holder's next renewals can put the mark, on a
	// store that can fail over. Zero means that it is not known.
	Term Millis `json:"term_ms,omitempty"`

	// Token is the grant's random name, a dot, and a part that is fresh in every
	// write; see token.go.
	Token string `json:"token"`
	// Backing is the shared grant that this record's grants divide, if any.
	Backing *Backing `json:"backing,omitempty"`

	raw []byte // as stored
}

// A stretch is the positions [From, To).
type stretch struct {
	From uint64 `json:"from,string"`
	To   uint64 `json:"to,string"`
}

// Millis is a duration in milliseconds.
type Millis int64

// Duration converts m.
func (m Millis) Duration() time.Duration { return time.Duration(m) * time.Millisecond }

// A Backing is a grant of [Start, Mark) that another store acknowledged.
type Backing struct {
	Grant string `json:"grant"`
	Start uint64 `json:"start,string"`
	Mark  uint64 `json:"mark,string"`
	From  uint64 `json:"from,string,omitempty"` // as in a Record
	// Turn is the number of the latest turn in it.
	Turn int `json:"turn,omitempty"`
	// Place says where the record that holds the Backing was written. A copy of that
	// record in another place gives no right to a turn.
	Place string `json:"place,omitempty"`
}

func randomName() string { return rand.Text()[:20] } // 100 bits

func (r *Record) writtenBy(grant string) bool { return strings.HasPrefix(r.Token, grant+".") }

// RewrittenSince reports whether r differs from an earlier reading, nil if there
// was no record then. Every write does, by its token.
func (r *Record) RewrittenSince(before *Record) bool {
	return before == nil || !bytes.Equal(before.raw, r.raw)
}

func (g *Grant) encode(mark uint64, now clock.Reading, terms Terms) []byte {
	spec, written := g.space.Layout, time.Unix(0, now.Now)
	r := Record{
		Version: format.Version, Mark: &mark, Until: Stamp(spec.TimeOf(spec.TickOf(mark))), Released: g.released,
		Holder: g.writer.Holder, Written: written.UTC().Truncate(time.Millisecond), Wall: Millis(-now.Offset.Milliseconds()),
		System: Millis(time.Since(written).Milliseconds()), Renew: Millis(terms.Interval.Milliseconds()),
		Token: g.sender.next(g.name), From: g.from, Idle: g.idle, Tenures: g.tenuresUpTo(mark, now.Now),
	}
	if g.space.Claims() && !g.released {
		r.Term = Millis((g.writer.MaxLead + terms.Longest + spec.Tick).Milliseconds() + 1)
	}
	if g.writer.MaxLead > settings.DefaultLead(spec.Tick) {
		r.Lead = Millis(g.writer.MaxLead.Milliseconds())
	}
	if b := g.divides; b != nil && !b.taken.Load() && !b.forsaken.Load() {
		r.Backing = &Backing{Grant: b.name, Start: b.Start, Mark: b.Mark(), From: b.from, Turn: b.sender.turn, Place: b.place}
	}
	return encode(&r)
}

func encode[R Record | spaceRecord](r *R) []byte {
	data, _ := json.Marshal(r) // these types hold nothing that can fail
	return append(data, '\n')
}

// versionOf returns the version of a record that may not parse as a whole.
func versionOf(data []byte) int {
	var head struct {
		Version int `json:"v"`
	}
	_ = json.Unmarshal(data, &head) // the record is then reported as damaged
	return head.Version
}

func (s *Space) workerKey(worker int64) string {
	return s.prefix + "workers/" + strconv.FormatInt(worker, 10)
}

// parseRecord returns nil for an absent record.
func (s *Space) parseRecord(key string, data []byte) (*Record, error) {
	if data == nil {
		return nil, nil
	}
	r := &Record{raw: data}
	err := json.Unmarshal(data, r)
	switch {
	case err != nil:
		r.Version = versionOf(data)
	case r.Mark == nil || r.Token == "":
		err = errors.New("it has no mark or no token")
	case *r.Mark > s.Layout.Position(s.Layout.LastTick+1):
		err = errors.New("its mark is past the end of the layout")
	}
	if err = s.client.Check(format, key, r.Version, err); err != nil {
		return nil, err
	}
	return r, nil
}

// Record reads one worker's record, and returns nil if it has none.
func (s *Space) Record(ctx context.Context, worker int64) (*Record, error) {
	key := s.workerKey(worker)
	data, err := s.client.Load(ctx, key)
	if err != nil {
		return nil, err
	}
	return s.parseRecord(key, data)
}

// Records holds the record of every worker that has been used.
type Records map[int64]*Record

// Records reads all the workers' records.
func (s *Space) Records(ctx context.Context) (Records, error) {
	prefix := s.prefix + "workers/"
	found, err := s.client.List(ctx, prefix)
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

// Stamp formats a time for messages and records.
func Stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }
