package faulttest

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/atomicnode"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/store"
)

const (
	ms = time.Millisecond

	fleetLayout = "time=41,worker=3,seq=3"

	urlEnv       = "FIRN_TEST_FLEET_STORE"
	saboteurEnv  = "FIRN_TEST_FLEET_SABOTEUR"
	leasedMarker = firn.ID(0) // a process writes it before the IDs of each generator
)

func TestMain(m *testing.M) {
	if url := os.Getenv(urlEnv); url != "" {
		fmt.Fprintln(os.Stderr, runProcess(url))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

type generator interface {
	firn.Generator
	Stats() firn.Stats
	Close() error
}

var generators = []func(context.Context, firn.Config) (generator, error){
	func(ctx context.Context, cfg firn.Config) (generator, error) { return atomicnode.New(ctx, cfg) },
	func(ctx context.Context, cfg firn.Config) (generator, error) { return cachedgen.New(ctx, cfg) },
}

var quiet = slog.New(slog.DiscardHandler)

// runProcess starts one generator after another and writes their IDs, until it
// is killed or sees what must not happen.
//
// There are as many workers as processes, so workers keep changing hands. The
// clocks disagree, and a tick has so few IDs that every generator uses them all
// and borrows ahead: any range that is granted twice gives duplicates.
func runProcess(url string) error {
	go func() { // the test holds the other end
		_, _ = os.Stdin.Read(make([]byte, 1))
		os.Exit(1)
	}()
	var s firn.Store
	s, err := store.OpenLazy(url)
	if err != nil {
		return err
	}
	if os.Getenv(saboteurEnv) != "" {
		s = lastWriterWins{s}
	}
	layout, err := firn.ParseLayout(fleetLayout)
	for err == nil {
		shift := -rand.N(400 * ms)
		err = runGenerator(firn.Config{
			Store: s, Layout: layout, MaxWorkers: 2, MaxLead: 200 * ms, Reserve: 300 * ms, MaxWait: 300 * ms,
			Clock: func() time.Time { return time.Now().Add(shift) }, Logger: quiet,
		})
	}
	return err
}

func runGenerator(cfg firn.Config) error {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	gen, err := generators[rand.N(len(generators))](ctx, cfg)
	if err != nil {
		time.Sleep(50 * ms)
		return unexpected(err)
	}
	ids := []firn.ID{leasedMarker}
	for end := time.Now().Add(rand.N(time.Second)); ; {
		if err := binary.Write(os.Stdout, binary.LittleEndian, ids); err != nil {
			return err
		}
		if time.Now().After(end) {
			break
		}
		ids = make([]firn.ID, 128)
		if err := gen.Fill(ids); err != nil {
			if ids = nil; unexpected(err) != nil {
				return err
			}
			time.Sleep(10 * ms)
		}
	}
	if gen.Stats().LostWrites > 0 && os.Getenv(saboteurEnv) == "" {
		return errors.New("the store lost an acknowledged write")
	}
	return unexpected(gen.Close())
}

// unexpected returns err unless a fault or a full pool explains it.
func unexpected(err error) error {
	for _, expected := range []error{firn.ErrStoreUnavailable, firn.ErrNoWorker, firn.ErrBusy, context.DeadlineExceeded} {
		if errors.Is(err, expected) {
			return nil
		}
	}
	return err
}

// lastWriterWins is a store that swaps without comparing.
type lastWriterWins struct{ firn.Store }

func (s lastWriterWins) CompareAndSwap(ctx context.Context, key string, _, new []byte) (bool, error) {
	current, err := s.Load(ctx, key)
	if err != nil {
		return false, err
	}
	return s.Store.CompareAndSwap(ctx, key, current, new)
}
