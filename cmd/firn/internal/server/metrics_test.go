package server

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/firn-id/firn/segment"
)

func TestUnknownTagsAddNoSeries(t *testing.T) {
	r := newFixture(t).run()
	r.talk(commands("INCR order"))
	series := func() int { return strings.Count(r.get("/metrics").Body.String(), "\nfirn_") }
	before := series()
	for i := range 100 {
		r.get(fmt.Sprintf("/v1/tags/a%d/ids", i))
		r.get(fmt.Sprintf("/b%d", i))
		r.talk(commands(fmt.Sprint("INCR c", i), fmt.Sprint("D", i)))
	}
	if after := series(); after != before {
		t.Errorf("%d series became %d", before, after)
	}
	for _, protocol := range []string{"http", "resp"} {
		if want := `firn_server_errors_total{code="unknown_tag",protocol="` + protocol + `"} 100`; !strings.Contains(r.get("/metrics").Body.String(), want) {
			t.Errorf("no %s", want)
		}
	}
}

func TestShareOfAPeriodIsReported(t *testing.T) {
	r := newFixture(t).run()
	r.setFormat("order", "{yyyy}{1}")
	r.get("/v1/tags/order/dated?n=9")
	if page := r.get("/metrics").Body.String(); !strings.Contains(page, `firn_tag_dated_used_ratio{tag="order"} 1`+"\n") {
		t.Error(page)
	}
}

func TestTagsBeyondTheLimitAreSummed(t *testing.T) {
	var open []segment.Stats
	add := func(prefix string, n int) {
		for i := range n {
			open = slices.Insert(open, 0, segment.Stats{Tag: fmt.Sprint(prefix, i), Used: 0.5, Buffered: 1, Issued: 2, Waits: 3, StoreErrors: 4, LostWrites: 5})
		}
	}
	reg := prometheus.NewRegistry()
	reg.MustRegister(newTagCollector(func() []segment.Stats { return open }))
	want := func(unnamed float64) {
		t.Helper()
		families, err := reg.Gather()
		check(t, err)
		each := map[string]float64{
			"firn_tag_buffered": 1, "firn_tag_issued_total": 2, "firn_tag_waits_total": 3,
			"firn_tag_store_errors_total": 4, "firn_tag_lost_writes_total": 5, "firn_tag_used_ratio": 0.5,
		}
		if len(families) != len(each) {
			t.Fatalf("%d metrics", len(families))
		}
		for _, family := range families {
			got, wanted := map[string]float64{}, map[string]float64{}
			for _, m := range family.Metric {
				got[m.Label[0].GetValue()] = m.GetGauge().GetValue() + m.GetCounter().GetValue()
			}
			for i := range maxNamedTags {
				wanted[fmt.Sprint("old", i)] = each[family.GetName()]
			}
			if unnamed > 0 {
				wanted[""] = unnamed * each[family.GetName()]
				if family.GetName() == "firn_tag_used_ratio" {
					wanted[""] = 0.5 // the greatest
				}
			}
			if !maps.Equal(got, wanted) {
				t.Errorf("%s has %d series and %v for the rest, want %d and %v", family.GetName(), len(got), got[""], len(wanted), wanted[""])
			}
		}
	}
	add("old", maxNamedTags)
	want(0)
	add("new", 1)
	want(1)
	add("more", 3000)
	want(3001)
}

func TestAlertsAndDocsNameTheRealMetrics(t *testing.T) {
	r := newFixture(t).run()
	r.talk(commands("INCR order"))
	r.setFormat("order", "{yyyy}{6}")
	r.get("/v1/tags/order/dated")
	page := r.get("/metrics").Body.String()
	if problems, err := promlint.New(strings.NewReader(page)).Lint(); err != nil || len(problems) > 0 {
		t.Error(problems, err)
	}
	alerts, err := os.ReadFile("../../../../deploy/alerts.yml")
	check(t, err)
	docs, err := os.ReadFile("../../../../docs/server.md")
	check(t, err)
	for _, name := range regexp.MustCompile(`firn_\w+`).FindAllString(string(alerts)+string(docs), -1) {
		if !regexp.MustCompile(`\n(# TYPE )?` + name + `[ {]`).MatchString(page) {
			t.Errorf("there is no metric %s", name)
		}
	}
	for _, m := range regexp.MustCompile(`# TYPE (firn_\w+)`).FindAllStringSubmatch(page, -1) {
		if !strings.Contains(string(docs), "`"+m[1]) {
			t.Errorf("docs/server.md leaves out %s", m[1])
		}
	}
}
