package server

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Each metric and label that the dashboard names must be on the server's page, and
// only a count may be under a rate.
func TestDashboardAsksForTheRealMetrics(t *testing.T) {
	r := newFixture(t).run()
	r.talk(commands("INCR order"))
	r.setFormat("order", "{yyyy}{6}")
	r.get("/v1/tags/order/dated")
	labels := map[string][]string{}
	for _, m := range regexp.MustCompile(`\n(firn_\w+)(\S*) `).FindAllStringSubmatch(r.get("/metrics").Body.String(), -1) {
		labels[m[1]] = append(captures(`(\w+)="`, m[2]), "job", "instance") // Prometheus adds these
	}

	text, err := os.ReadFile("../../../../deploy/dashboard.json")
	check(t, err)
	var dashboard struct {
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	check(t, json.Unmarshal(text, &dashboard))
	for _, name := range captures(`(firn_\w+)`, string(text)) {
		if labels[name] == nil {
			t.Errorf("there is no metric %s", name)
		}
	}
	queries := 0
	for _, panel := range dashboard.Panels {
		for _, q := range panel.Targets {
			queries++
			kept, shown := captures(`(\w+)`, strings.Join(captures(`by \((.*?)\)`, q.Expr), " ")), captures(`{{(\w+)}}`, q.LegendFormat)
			if !slices.Equal(kept, shown) {
				t.Errorf("%s keeps the labels %q, and its legend shows %q", q.Expr, kept, shown)
			}
			for _, m := range regexp.MustCompile(`(rate\(|increase\()?(firn_\w+)(\{.*?\})?`).FindAllStringSubmatch(q.Expr, -1) {
				rated, name := m[1] != "", m[2]
				if rated && !regexp.MustCompile(`_(total|sum|count)$`).MatchString(name) {
					t.Errorf("%s: %s is no count", q.Expr, name)
				}
				for _, label := range append(captures(`(\w+)[=!]`, m[3]), kept...) {
					if !slices.Contains(labels[name], label) {
						t.Errorf("%s: %s has no label %s", q.Expr, name, label)
					}
				}
			}
		}
	}
	if queries == 0 {
		t.Error("the dashboard has no queries")
	}
}

// captures returns the first group of each match.
func captures(pattern, text string) (found []string) {
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, m[1])
	}
	return found
}
