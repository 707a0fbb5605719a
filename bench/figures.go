package main

import (
	"fmt"
	"math"

	"github.com/firn-id/firn/bench/internal/chart"
	"github.com/firn-id/firn/bench/internal/stats"
)

// withSpread gives the median, and the spread as a share of it.
func withSpread(s stats.Sample) string {
	m := s.Median()
	if len(s) < 2 || m == 0 {
		return number(m)
	}
	return fmt.Sprintf("%s ±%.0f%%", number(m), 100*s.Spread()/m)
}

// absent stands in a table for a figure that was not measured, which in
// arithmetic is NaN.
const absent = "–"

func number(v float64) string { return withUnit(v, "") }

func withUnit(v float64, unit string) string {
	if math.IsNaN(v) {
		return absent
	}
	return chart.Number(v) + unit
}
