package storetest

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

const clients = 8

// oneWinner races clients that all write the same value, where a store cannot
// tell its own write from another's by looking.
func oneWinner(s subject) {
	var old []byte
	for round := range 20 {
		new := fmt.Append(nil, round)
		var racers sync.WaitGroup
		var winners atomic.Int32
		for range clients {
			racers.Go(func() {
				won, err := s.store.CompareAndSwap(s.Context(), "k", old, new)
				if err != nil {
					s.Errorf("losing a race is no error: %v", err)
				} else if won {
					winners.Add(1)
				}
			})
		}
		racers.Wait()
		if winners.Load() != 1 {
			s.Fatalf("of racing swaps from %q exactly one wins: %d did", old, winners.Load())
		}
		old = new
	}
}

// A request is a swap if new is set, and otherwise a read. An empty value
// stands for an absent key.
type request struct{ key, old, new string }

type response struct {
	value   string
	swapped bool
}

// registers is the specification: an independent register for each key.
var registers = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		byKey := map[string][]porcupine.Operation{}
		for _, op := range history {
			key := op.Input.(request).key
			byKey[key] = append(byKey[key], op)
		}
		return slices.Collect(maps.Values(byKey))
	},
	Init: func() any { return "" },
	Step: func(state, input, output any) (bool, any) {
		in, out := input.(request), output.(response)
		switch {
		case in.new == "":
			return out.value == state, state
		case in.old == state:
			return out.swapped, in.new
		}
		return !out.swapped, state
	},
}

func linearizable(s subject) {
	calls := 150
	if testing.Short() {
		calls = 40
	}
	var (
		running   sync.WaitGroup
		order     atomic.Int64 // a logical clock, exact where the real one is coarse
		histories [clients][]porcupine.Operation
		failures  [clients]error
	)
	for client := range clients {
		running.Go(func() { histories[client], failures[client] = act(s, client, calls, &order) })
	}
	running.Wait()
	if err := errors.Join(failures[:]...); err != nil {
		s.Fatalf("concurrent calls do not fail: %v", err)
	}
	history := slices.Concat(histories[:]...)
	if result := porcupine.CheckOperationsTimeout(registers, history, time.Minute); result != porcupine.Ok {
		s.Errorf("each call takes effect at one moment between its start and its end: the verdict on %d calls is %s", len(history), result)
	}
}

// act makes random calls, most of them swaps from the value last seen, and
// returns their history.
func act(s subject, client, calls int, order *atomic.Int64) (history []porcupine.Operation, err error) {
	random := rand.New(rand.NewPCG(uint64(client), 0))
	keys := []string{"k/0", "k/1"}
	seen := map[string][]byte{}
	for call := 0; call < calls && err == nil; call++ {
		key, start := keys[random.IntN(len(keys))], order.Add(1)
		record := func(in request, out response) {
			history = append(history, porcupine.Operation{ClientId: client, Input: in, Output: out, Call: start, Return: order.Add(1)})
		}
		switch choice := random.IntN(10); {
		case choice == 0:
			seen, err = s.store.List(s.Context(), "k/")
			if seen == nil {
				seen = map[string][]byte{}
			}
			for _, key := range keys {
				record(request{key: key}, response{value: string(seen[key])})
			}
		case choice < 5:
			seen[key], err = s.store.Load(s.Context(), key)
			record(request{key: key}, response{value: string(seen[key])})
		default:
			new := fmt.Appendf(nil, "%d-%d", client, call)
			var swapped bool
			swapped, err = s.store.CompareAndSwap(s.Context(), key, seen[key], new)
			record(request{key, string(seen[key]), string(new)}, response{swapped: swapped})
			if swapped {
				seen[key] = new
			}
		}
	}
	return history, err
}
