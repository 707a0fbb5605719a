package primary

import (
	"context"
	"database/sql/driver"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const patience = 3 * time.Second

// A server answers after its delay, and is its own connection.
type server struct {
	driver.Connector
	driver.Conn
	delay   time.Duration
	refusal error
	open    atomic.Int32
}

func (s *server) Connect(ctx context.Context) (driver.Conn, error) {
	select {
	case <-time.After(s.delay):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if s.refusal != nil {
		return nil, s.refusal
	}
	s.open.Add(1)
	return s, nil
}

func (s *server) Close() error { s.open.Add(-1); return nil }

func TestWhichHostIsUsedAndWhen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, second := &server{}, &server{delay: time.Millisecond}
		c := New([]Candidate{{Primary: first, Any: first}, {Primary: second, Any: second}}, patience)
		defer c.Close()
		timedOut, readOnly := errors.New("timed out"), errors.New("read-only")
		for _, step := range []struct {
			name    string
			delay   time.Duration // of the first host
			refusal error
			limit   time.Duration
			want    *server
			after   time.Duration
		}{
			{"a slow host is waited for", 2 * time.Second, nil, time.Minute, first, 2 * time.Second},
			{"a replica is passed at once", 0, readOnly, time.Minute, second, second.delay},
			{"a host that hangs gets half of a short call", patience, timedOut, 2 * time.Second, second, time.Second + second.delay},
			{"and nothing of the next", patience, timedOut, 2 * time.Second, second, second.delay},
			{"it is asked all the same", time.Second / 2, nil, time.Minute, second, second.delay},
			{"and waited for once it has answered", time.Second / 2, nil, time.Minute, first, time.Second / 2},
		} {
			first.delay, first.refusal = step.delay, step.refusal
			ctx, cancel := context.WithTimeout(t.Context(), step.limit)
			start := time.Now()
			conn, err := c.Connect(ctx)
			cancel()
			if conn != step.want || time.Since(start) != step.after {
				t.Fatalf("%s: got the first: %v, after %v, %v", step.name, conn == first, time.Since(start), err)
			}
			conn.Close()
			time.Sleep(time.Minute)
			synctest.Wait()
			if first.open.Load() != 0 || second.open.Load() != 0 {
				t.Fatalf("%s: a connection was left open", step.name)
			}
		}

		first.refusal, second.refusal = timedOut, readOnly
		if _, err := c.Connect(t.Context()); err == nil || !strings.Contains(err.Error(), "host 1: timed out\nhost 2: read-only") {
			t.Errorf("with no primary: %v", err)
		}
	})
}
