package promises

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/settings"
	"github.com/firn-id/firn/internal/test/faultstore"
	"github.com/firn-id/firn/store/filestore"
)

const victimEnv, hostEnv = "FIRN_TEST_VICTIM_STORE", "FIRN_TEST_VICTIM_HOST"

func TestMain(m *testing.M) {
	if dir := os.Getenv(victimEnv); dir != "" {
		fmt.Fprintln(os.Stderr, runVictim(dir, os.Getenv(hostEnv)))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// runVictim writes IDs until it is killed. The layout is so slow, and the clock
// so far off, that every process borrows time which its successor would reuse.
//
// A host other than "plain" has a journal, and on it the store is often down.
func runVictim(dir, host string) error {
	files, err := filestore.Open(filepath.Join(dir, "store"))
	if err != nil {
		return err
	}
	shift := -rand.N(150 * ms)
	ctx, cancel := context.WithTimeout(settings.On(context.Background(), settings.Machine{Host: host}), time.Minute)
	defer cancel()
	store := faultstore.New(files, 0)
	cfg := firn.Config{
		Store: store, Layout: mustLayout("time=41,worker=3,seq=5"), MaxLead: 100 * ms, Reserve: 100 * ms, MaxWait: time.Minute,
		Clock: func() time.Time { return time.Now().Add(shift) }, Logger: quiet, MaxSkew: -1,
	}
	if host != "plain" {
		cfg.Journal, cfg.Reserve = filepath.Join(dir, host), 300*ms
		if rand.N(2) == 0 {
			store.Set(faultstore.Down)
			time.AfterFunc(400*ms, func() { store.Set(faultstore.Faults{}) })
		}
	}
	var gen generator
	for gen == nil {
		if gen, err = newGenerator(ctx, kinds[rand.N(2)], cfg); ctx.Err() != nil {
			return err
		} else if err != nil {
			gen = nil // others may hold every worker for the moment
		}
	}
	for way := 0; ctx.Err() == nil; way++ {
		ids, err := draw(gen, way, 400, func() {})
		if err == nil {
			err = binary.Write(os.Stdout, binary.LittleEndian, ids)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func TestKilledProcessesRepeatNoID(t *testing.T) {
	hosts := []string{"plain", "plain", "one", "two", "two"}
	kills := rounds(200)
	dir, w := t.TempDir(), newWorld(t, "")
	var wg sync.WaitGroup
	for lane, host := range hosts {
		rng := rand.New(rand.NewPCG(uint64(lane), 0))
		wg.Go(func() {
			for range kills / len(hosts) {
				if err := runAndKill(w, dir, host, rng); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
	if t.Logf("%d IDs from %d killed processes", len(w.issued), kills); len(w.issued) < 100*kills {
		t.Error("too few IDs to show anything")
	}
}

// firstWrite is an output that says when it has been written to.
type firstWrite struct {
	buf     bytes.Buffer
	written chan struct{}
}

func (f *firstWrite) Write(p []byte) (int, error) {
	if f.buf.Len() == 0 {
		close(f.written)
	}
	return f.buf.Write(p)
}

func runAndKill(w *world, dir, host string, rng *rand.Rand) error {
	var stderr bytes.Buffer
	out := &firstWrite{written: make(chan struct{})}
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), victimEnv+"="+dir, hostEnv+"="+host), out, &stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // it never ends well
		close(ended)
	}()

	delay := time.Duration(rng.Int64N(int64(20 * ms))) // one in four dies while it starts
	if rng.IntN(4) > 0 {
		select {
		case <-out.written:
		case <-ended:
			return fmt.Errorf("the process ended by itself: %s", &stderr)
		}
		delay *= 8
	}
	time.Sleep(delay)
	_ = cmd.Process.Kill() // one that has already ended has said why on stderr
	<-ended
	if stderr.Len() > 0 {
		return fmt.Errorf("the process failed: %s", &stderr)
	}
	ids := make([]firn.ID, out.buf.Len()/8)
	err := binary.Read(&out.buf, binary.LittleEndian, ids)
	w.note(ids...)
	return err
}
