package faulttest

import (
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/firn-id/firn/internal/test/testserver"
)

func servers() []testserver.Kind {
	if testing.Short() {
		return []testserver.Kind{testserver.Redis}
	}
	return append([]testserver.Kind{testserver.EtcdCluster, testserver.Kubernetes}, testserver.All...)
}

func TestFleetRepeatsNoID(t *testing.T) {
	for _, kind := range servers() {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			server := testserver.Start(t, kind)
			proxy := testserver.NewProxy(t, server)
			f := startFleet(t, proxy.URL())

			// Processes are killed and stopped during every other fault, too.
			for _, fault := range []struct {
				name  string
				fault testserver.Fault
			}{
				{"dropped replies", testserver.Fault{DropReplies: true}},
				{"delayed requests", testserver.Fault{DelayRequests: 700 * ms}}, // longer than a reservation or a Close
				{"silence", testserver.Fault{Silent: true}},
			} {
				hits := proxy.Hits()
				proxy.Set(fault.fault)
				for f.harass(); proxy.Hits() == hits; {
					f.harass()
				}
				proxy.Set(testserver.Fault{})
				f.awaitLeases(fault.name)
			}

			if kind == testserver.EtcdCluster {
				must(t, server.KillLeader())
				f.harass()
				f.awaitLeases("the loss of the leader")
				must(t, server.Restart())
			}

			// The first restart is quick, so that a lost write would matter.
			for _, whileDown := range []func(){func() {}, f.harass} {
				server.Kill()
				whileDown()
				must(t, server.Restart())
				f.awaitLeases("the server's restart")
			}
			f.harass()
			f.finish()
		})
	}
	for _, scheme := range []string{"file", "sqlite"} {
		t.Run(scheme, func(t *testing.T) {
			needSignals(t)
			t.Parallel()
			f := startFleet(t, scheme+":"+filepath.Join(t.TempDir(), "store"))
			for range 3 {
				f.harass()
			}
			f.finish()
		})
	}
}

func (f *fleet) finish() {
	f.awaitLeases("the last fault")
	f.stop()
	repeats, total := f.duplicates()
	if f.t.Logf("%d IDs", total); repeats > 0 || total < 10_000 {
		f.t.Errorf("%d duplicates among %d IDs", repeats, total)
	}
}

// The same fleet must show duplicates on a store that breaks the contract, or
// the test above proves nothing.
func TestFleetShowsABrokenStore(t *testing.T) {
	needSignals(t)
	f := startFleet(t, "file:"+t.TempDir(), saboteurEnv+"=1")
	for deadline := time.Now().Add(patience); ; f.harass() {
		if repeats, total := f.duplicates(); repeats > 0 {
			t.Logf("%d duplicates among %d IDs", repeats, total)
			return
		}
		if time.Now().After(deadline) {
			t.Fatal("no duplicate")
		}
	}
}

func needSignals(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs SIGSTOP")
	}
}
