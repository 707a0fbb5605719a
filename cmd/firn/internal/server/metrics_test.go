package server

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/firn-id/firn/cmd/firn/internal/version"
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

func TestVersionIsReported(t *testing.T) {
	want := fmt.Sprintf("\nfirn_build_info{goversion=%q,version=%q} 1\n", runtime.Version(), version.String())
	if page := newFixture(t).run().get("/metrics").Body.String(); !strings.Contains(page, want) {
		t.Errorf("no %s in\n%s", want, page)
	}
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
