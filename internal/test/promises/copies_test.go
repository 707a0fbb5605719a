package promises

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/settings"
	"github.com/firn-id/firn/internal/test/faultstore"
	"github.com/firn-id/firn/store/memstore"
)

const cloneLine = "a copy of this process or of its journal"

// copyFiles writes the files of one directory over those of another, as cp does.
func copyFiles(w *world, from, to string) string {
	files, err := os.ReadDir(from)
	if err == nil {
		err = os.MkdirAll(to, 0o700)
	}
	for i := 0; err == nil && i < len(files); i++ {
		var data []byte
		if data, err = os.ReadFile(filepath.Join(from, files[i].Name())); err == nil {
			err = os.WriteFile(filepath.Join(to, files[i].Name()), data, 0o600)
		}
	}
	if err != nil {
		w.Fatal(err)
	}
	return to
}

func TestACopyOfAJournalStartsAfresh(t *testing.T) {
	for name, place := range map[string]func(w *world, dir, backup string) string{
		"another directory": func(_ *world, _, backup string) string { return backup },
		"restored in place": func(w *world, dir, backup string) string {
			// The kernel stamps files by a coarse clock, which is not the bubble's.
			changed := func() time.Time {
				info, err := os.Stat(filepath.Join(copyFiles(w, backup, dir), "firn-format"))
				if err != nil {
					w.Fatal(err)
				}
				return info.ModTime()
			}
			for first := changed(); changed().Equal(first); {
			}
			return copyFiles(w, backup, dir)
		},
		"another host": func(w *world, dir, _ string) string {
			w.machine.Host = "other"
			return dir
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBubbles(t, func(w *world) {
				cfg, link := journalConfig(w)
				w.start(cfg).stop()
				backup := copyFiles(w, cfg.Journal, w.TempDir())
				original := w.start(cfg)
				original.fill(10_000)
				worker := original.nextParts().Worker
				original.stop()

				cfg.Journal = place(w, cfg.Journal, backup)
				link.Set(faultstore.Down)
				w.refused(cfg, 0, firn.ErrStoreUnavailable, "may be a copy")
				link.Set(faultstore.Faults{})
				p := w.start(cfg)
				if p.wantLog("starting afresh"); p.layout.Decode(p.fill(10_000)[0]).Worker == worker {
					w.Error("the copy went on with the original's worker")
				}

				// From here on it is a journal of its own.
				p.stop()
				link.Set(faultstore.Down)
				w.start(cfg).fill(10_000)
			})
		})
	}
}

// onDisk starts the next process with a journal whose place is the same whatever the disk,
// as in the clones of a running VM.
func (w *world) onDisk(disk firn.Store, cfg firn.Config) *process {
	w.machine = settings.Machine{OpenDir: func(string) (firn.Store, error) { return disk, nil }}
	cfg.Journal = "journal"
	return w.start(cfg)
}

func TestTheStoreTellsCopiesOfAJournalThatLookAlike(t *testing.T) {
	inBubbles(t, func(w *world) {
		disk := memstore.New()
		w.onDisk(disk, firn.Config{}).stop()
		copied := snapshot(w, disk)
		a, b := w.onDisk(disk, firn.Config{}), w.onDisk(copied, firn.Config{})
		for range 30 {
			a.fill(100)
			b.fill(100)
			time.Sleep(time.Second)
		}
		if lost := a.Stats().LostWrites + b.Stats().LostWrites; lost > 0 {
			w.Errorf("%d overlaps were reported, and there was none", lost)
		}
	})
}

func TestCopiesThatLookAlikeAndHaveOverlappedSaySo(t *testing.T) {
	for _, running := range []bool{false, true} {
		t.Run(fmt.Sprint("copied while running ", running), func(t *testing.T) {
			inBubbles(t, func(w *world) {
				cfg, link := journalConfig(w)
				disk := memstore.New()
				a := w.onDisk(disk, cfg)
				if !running {
					a.stop()
				}
				copied := snapshot(w, disk)
				link.Set(faultstore.Down)
				if !running {
					a = w.onDisk(disk, cfg)
				}
				b := w.onDisk(copied, cfg)
				link.Set(faultstore.Faults{})
				time.Sleep(15 * time.Second)
				if a.Stats().LostWrites == 0 {
					a, b = b, a
				}
				a.wantLog(cloneLine)
				if a.nextParts().Worker == b.nextParts().Worker || a.Stats().LostWrites != 1 || b.Stats().LostWrites != 0 {
					w.Errorf("%+v\n%+v", a.Stats(), b.Stats())
				}
			})
		})
	}
}

// renewAsAClone writes a worker's record as a copy of its holder would next.
func renewAsAClone(w *world, worker int64) {
	key := fmt.Sprint("default/workers/", worker)
	old, _ := w.store.Load(w.Context(), key)
	token := regexp.MustCompile(`("token":"\w+\.\d+\.)(\d+)\.\w+`).FindSubmatch(old)
	if token == nil {
		w.Fatalf("the token counts no writes: %s", old)
	}
	count, _ := strconv.Atoi(string(token[2]))
	if ok, err := w.store.CompareAndSwap(w.Context(), key, old, bytes.Replace(old, token[0], fmt.Appendf(nil, "%s%d.1f", token[1], count+1), 1)); !ok {
		w.Fatal(err)
	}
}

func TestAProcessThatMeetsItsCloneLeasesAnew(t *testing.T) {
	for _, journalled := range []bool{false, true} {
		inBubbles(t, func(w *world) {
			var cfg firn.Config
			if journalled {
				cfg.Journal = w.TempDir()
			}
			p := w.start(cfg)
			worker := p.nextParts().Worker
			renewAsAClone(w, worker)
			time.Sleep(10 * time.Second)
			p.wantLog(cloneLine)
			p.wantLog("span.first_id")
			if p.nextParts().Worker == worker || p.Stats().LostWrites != 1 {
				w.Errorf("%+v", p.Stats())
			}
		})
	}
}

func TestALongJumpForwardEndsTheLease(t *testing.T) {
	for _, cfg := range []firn.Config{{}, {MaxSkew: -1}, {MaxSkew: time.Second}, {Journal: "yes"}} {
		inBubbles(t, func(w *world) {
			cfg := cfg
			if cfg.Journal != "" {
				cfg.Journal = w.TempDir()
			}
			p := w.start(cfg)
			worker := p.nextParts().Worker
			p.step(20 * time.Second)
			if p.nextParts().Worker == worker {
				w.Errorf("it kept its worker under %+v", cfg)
			}
			p.wantLog("leasing anew")

			// A copy that has seen no jump may go on to the mark.
			time.Sleep(5 * time.Second)
			p.stop()
			cfg.Workers, cfg.MaxSkew = fmt.Sprint(worker), -1
			if took := timed(func() { w.startAt(cfg, 20*time.Second) }); took < 30*time.Second {
				w.Errorf("the worker was free again after %v under %+v", took, cfg)
			}
		})
	}
}

func TestAfterALongJumpNothingIsIssuedWithoutTheStore(t *testing.T) {
	inBubbles(t, func(w *world) {
		cfg, link := journalConfig(w)
		p := w.start(cfg)
		link.Set(faultstore.Down)
		p.step(20 * time.Second)
		p.fails(firn.ErrStoreUnavailable)
		time.Sleep(5 * time.Second)
		p.fails(firn.ErrStoreUnavailable)
		link.Set(faultstore.Faults{})
		time.Sleep(2 * time.Second)
		p.next()
	})
}

func TestCopiesOfAStoreDrawTheirWorkersAtRandom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, "atomic")
		w.start(firn.Config{}).stop()
		drawn := map[int64]bool{}
		for range 20 {
			drawn[w.start(firn.Config{Store: snapshot(w, w.store)}).Stats().Workers[0]] = true
		}
		if len(drawn) < 10 {
			t.Errorf("20 copies took the workers %v", drawn)
		}
	})
}
