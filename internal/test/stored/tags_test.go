package stored

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store/filestore"
)

// recordedTags holds the tags by their part of a key.
var recordedTags = map[string]segment.Tag{
	plainTag.Name: plainTag,
	fmt.Sprintf("_%x", sha256.Sum256([]byte(hashedTag.Name))): hashedTag,
}

// A tagRecord is the part of the release's format that changes with use.
type tagRecord struct {
	Next    int64     `json:"next"`
	Written time.Time `json:"written"`
}

func readTag(t *testing.T, store firn.Store, key string) (r tagRecord) {
	t.Helper()
	data, err := store.Load(t.Context(), key)
	check(t, err)
	check(t, json.Unmarshal(data, &r))
	return r
}

func TestTagsAreListedWhole(t *testing.T) {
	withStores(t, releases, func(t *testing.T, _ string, store *filestore.Store) {
		tags, err := openSet(t, store, "orders").List(t.Context())
		check(t, err)
		listed := map[string]segment.Tag{}
		for _, tag := range tags {
			listed[tag.Name] = tag
		}
		for key, want := range recordedTags {
			r := readTag(t, store, "orders/tags/name/"+key)
			want.Next, want.Written = r.Next, r.Written
			if got := listed[want.Name]; got != want {
				t.Errorf("listed %+v; want %+v", got, want)
			}
		}
	})
}

func TestATagGoesOnAtItsNumber(t *testing.T) {
	withStores(t, releases, func(t *testing.T, _ string, store *filestore.Store) {
		set := openSet(t, store, "orders")
		for key, tag := range recordedTags {
			stored := readTag(t, store, "orders/tags/name/"+key).Next
			counter, err := set.Counter(t.Context(), tag.Name)
			check(t, err)
			for _, want := range []int64{stored, stored + tag.Increment} {
				if got, err := counter.Next(); got != want || err != nil {
					t.Errorf("%s gives %d, %v; want %d", tag.Name, got, err, want)
				}
			}
		}
	})
}

func TestADayGoesOnAtItsNumber(t *testing.T) {
	const day = "20000101"
	withStores(t, releases, func(t *testing.T, _ string, store *filestore.Store) {
		set := openSet(t, store, "orders")
		for key, tag := range recordedTags {
			stored := readTag(t, store, "orders/tags/day/"+key+"/"+day).Next
			check(t, set.SetFormat(t.Context(), tag.Name, "{yyyyMMdd}{6}", ""))
			daily, err := set.Dated(t.Context(), tag.Name)
			check(t, err)
			for _, n := range []int64{stored, stored + tag.Increment} {
				want := fmt.Sprintf("%s%06d", day, n)
				if got, err := daily.Next(); got != want || err != nil {
					t.Errorf("%s gives %s, %v; want %s", tag.Name, got, err, want)
				}
			}
		}
	})
}

// This is the step that CHANGELOG.md gives for Set.Daily.
func TestAPatternTakesOverTheDaysOfADaily(t *testing.T) {
	withStores(t, releases, func(t *testing.T, commit string, store *filestore.Store) {
		set, issued := openSet(t, store, "daily"), readLines(t, commit, "daily.txt")
		for _, pattern := range []string{"SO-{yyyyddMM}{6}", "SO-{yyyyMM}{8}", "SO-{yyyy}0201{6}", "SO-{yyyyMMdd}{5}1"} {
			if err := set.SetFormat(t.Context(), "order", pattern, "Asia/Shanghai"); !errors.Is(err, segment.ErrInvalid) {
				t.Fatalf("%s could repeat a number, and SetFormat returned %v", pattern, err)
			}
		}
		check(t, set.SetFormat(t.Context(), "order", "SO-{yyyyMMdd}{6}", "Asia/Shanghai"))
		orders, err := set.Dated(t.Context(), "order")
		check(t, err)
		for _, day := range dailyDays {
			pass(time.Until(day))
			numbers := make([]string, 100)
			check(t, orders.Fill(numbers))
			first := numbers[0]
			old := slices.DeleteFunc(slices.Clone(issued), func(n string) bool { return len(n) != len(first) || n[:11] != first[:11] })
			if len(old) == 0 || slices.Min(numbers) <= slices.Max(old) {
				t.Errorf("the pattern starts at %s; want it above that day's numbers in %v", first, issued)
			}
		}
	})
}

func TestAFormatAndItsPeriodGoOn(t *testing.T) {
	withStores(t, releases[1:], func(t *testing.T, _ string, store *filestore.Store) {
		set := openSet(t, store, "formats")
		// It is still 1999 in the formats' zone.
		for tag, want := range map[string]string{"day": "D19991231-004", "month": "M1999-12/0004", "year": "00004/1999"} {
			d, err := set.Dated(t.Context(), tag)
			check(t, err)
			if got, err := d.Next(); got != want || err != nil {
				t.Errorf("%s gives %s, %v; want %s", formats[tag], got, err, want)
			}
		}
	})
}
