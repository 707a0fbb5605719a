package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/firn-id/firn/bench/internal/chart"
)

// A sample holds one figure from each round.
type sample []float64

// quantile interpolates between ranks. It is NaN for an empty sample.
func (s sample) quantile(q float64) float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(s))
	rank, part := math.Modf(q * float64(len(s)-1))
	low, high := sorted[int(rank)], sorted[min(int(rank)+1, len(s)-1)]
	return low + part*(high-low)
}

func (s sample) median() float64 { return s.quantile(0.5) }

// spread is half the interquartile range.
func (s sample) spread() float64 { return (s.quantile(0.75) - s.quantile(0.25)) / 2 }

// String gives the median, and the spread as a share of it.
func (s sample) String() string {
	m := s.median()
	if len(s) < 2 || m == 0 {
		return number(m)
	}
	return fmt.Sprintf("%s ±%.0f%%", number(m), 100*s.spread()/m)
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
