package storetest_test

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/store/memstore"
	"github.com/firn-id/firn/store/storetest"
)

// replica answers Load with the value that the previous Load should have had.
type replica struct {
	firn.Store
	late sync.Map
}

func (r *replica) Load(ctx context.Context, key string) ([]byte, error) {
	fresh, err := r.Store.Load(ctx, key)
	stale, _ := r.late.Swap(key, fresh)
	value, _ := stale.([]byte)
	return value, err
}

// unlocked compares and then writes, with a gap between the two.
type unlocked struct{ firn.Store }

func (u unlocked) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	current, err := u.Load(ctx, key)
	if err != nil || !bytes.Equal(current, old) {
		return false, err
	}
	time.Sleep(5 * time.Millisecond)
	current, _ = u.Load(ctx, key)
	_, err = u.Store.CompareAndSwap(ctx, key, current, new)
	return true, err
}

func TestSuiteFailsBrokenStores(t *testing.T) {
	broken := map[string]func(*testing.T) firn.Store{
		"stale reads": func(*testing.T) firn.Store { return &replica{Store: memstore.New()} },
		"racy swaps":  func(*testing.T) firn.Store { return unlocked{memstore.New()} },
	}
	if name := os.Getenv("FIRN_TEST_BROKEN"); name != "" {
		storetest.Run(t, broken[name])
		return
	}
	for name := range broken {
		suite := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$/Linearizable")
		suite.Env = append(os.Environ(), "FIRN_TEST_BROKEN="+name)
		if out, err := suite.CombinedOutput(); err == nil || !strings.Contains(string(out), "is Illegal") {
			t.Errorf("the suite missed %s:\n%s", name, out)
		}
	}
}
