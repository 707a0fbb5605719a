package segment_test

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/firn-id/firn/internal/leafdb"
	"github.com/firn-id/firn/internal/test/spaces"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store"
)

// The environment of a child process that draws until it is killed.
const (
	childURL  = "SEGMENT_TEST_URL"
	childLeaf = "SEGMENT_TEST_LEAF"
)

func TestMain(m *testing.M) {
	if url := os.Getenv(childURL); url != "" {
		fmt.Fprintln(os.Stderr, drawForever(url, os.Getenv(childLeaf)))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// drawForever prints each number before it draws the next. Its steps are small
// and it keeps restarting, so that a kill often lands in a reservation or a
// give-back.
func drawForever(url, leafTable string) (err error) {
	ctx := context.Background()
	cfg := segment.Config{LeafTable: leafTable, MaxStep: 20, MaxWait: time.Minute}
	if leafTable != "" {
		cfg.LeafDB, _, err = leafdb.Open(url)
	} else {
		cfg.Store, err = store.Open(ctx, url)
	}
	for err == nil {
		err = drawAndClose(ctx, cfg, "killed", 1+rand.IntN(100), func(n int64) { fmt.Println(n) })
	}
	return err
}

// runAndKill returns all that a child printed, having killed it after lines.
func runAndKill(url, leafTable string, lines int) ([]int64, error) {
	var stderr strings.Builder
	child := exec.Command(os.Args[0])
	child.Env, child.Stderr = append(os.Environ(), childURL+"="+url, childLeaf+"="+leafTable), &stderr
	stdout, err := child.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := child.Start(); err != nil {
		return nil, err
	}
	var numbers []int64
	for scanner := bufio.NewScanner(stdout); scanner.Scan(); {
		n, _ := strconv.ParseInt(scanner.Text(), 10, 64)
		if numbers = append(numbers, n); len(numbers) == lines {
			time.Sleep(rand.N(2 * time.Millisecond))
			_ = child.Process.Kill() // SIGKILL
		}
	}
	if err := child.Wait(); len(numbers) < lines {
		return nil, fmt.Errorf("the child ended early: %w: %s", err, &stderr)
	}
	return numbers, nil
}

// testKills keeps three processes drawing, kills each at random, and starts another.
func testKills(t *testing.T, cfg segment.Config, url string) {
	newSet(t, cfg, segment.Tag{Name: "killed"})
	kills := 10
	if testing.Short() {
		kills = 2
	}
	var mu sync.Mutex
	seen := map[int64]bool{}
	var wg sync.WaitGroup
	for range 3 {
		wg.Go(func() {
			for range kills {
				numbers, err := runAndKill(url, cfg.LeafTable, 1+rand.IntN(200))
				if err != nil {
					t.Error(err)
					return
				}
				mu.Lock()
				for _, n := range numbers {
					if n < 1 || seen[n] {
						t.Errorf("%d is invalid or came twice", n)
					}
					seen[n] = true
				}
				mu.Unlock()
			}
		})
	}
	wg.Wait()
	t.Logf("%d kills, %d numbers", 3*kills, len(seen))
}

// testStore runs the simulation, in real time, and the kills on a real store.
func testStore(t *testing.T, url string) {
	must(t, spaces.Init(url, "twitter", "default", strings.Repeat("n", 64)))
	st, err := store.Open(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { st.Close() })
	cfg := segment.Config{Store: st, MaxWait: time.Minute}

	t.Run("simulation", func(t *testing.T) {
		seeds := 8
		if testing.Short() {
			seeds = 2
		}
		issued := make([]int, seeds)
		var wg sync.WaitGroup
		for seed := range seeds {
			wg.Go(func() {
				s := simulation{store: st, seed: uint64(seed), unit: 10 * time.Millisecond}
				var err error
				if issued[seed], err = s.run(t.Context()); err != nil {
					t.Errorf("seed %d: %v", seed, err)
				}
			})
		}
		wg.Wait()
		t.Logf("the seeds issued %v numbers", issued)
		if slices.Max(issued) == 0 {
			t.Error("no numbers were issued")
		}
	})
	t.Run("kills", func(t *testing.T) { testKills(t, cfg, url) })
	t.Run("tags stay text", func(t *testing.T) {
		cfg.Namespace = strings.Repeat("n", 64)
		testTagsStayText(t, cfg, awkwardTags)
	})
}

func TestEveryStore(t *testing.T) {
	t.Run("file", func(t *testing.T) { testStore(t, "file:"+t.TempDir()) })
	t.Run("sqlite", func(t *testing.T) { testStore(t, "sqlite:"+filepath.Join(t.TempDir(), "firn.db")) })
	for _, kind := range testserver.All {
		t.Run(string(kind), func(t *testing.T) {
			if testing.Short() {
				t.Skip("starts a server")
			}
			testStore(t, testserver.Start(t, kind).URL())
		})
	}
}
