// Package stats takes figures in interleaved rounds, so that a slow spell of the
// machine falls on all that are compared, and sums them up.
package stats

import (
	"math"
	"slices"
)

// A Sample holds one figure from each round.
type Sample []float64

// Quantile interpolates between ranks. It is NaN for an empty sample.
func (s Sample) Quantile(q float64) float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(s))
	rank, part := math.Modf(q * float64(len(s)-1))
	low, high := sorted[int(rank)], sorted[min(int(rank)+1, len(s)-1)]
	return low + part*(high-low)
}

// Median is the quantile at a half.
func (s Sample) Median() float64 { return s.Quantile(0.5) }

// Spread is half the interquartile range.
func (s Sample) Spread() float64 { return (s.Quantile(0.75) - s.Quantile(0.25)) / 2 }

// Over returns each round's ratio, which a drift in the machine's speed leaves alone.
func (s Sample) Over(other Sample) Sample {
	ratios := make(Sample, len(s))
	for i := range s {
		ratios[i] = s[i] / other[i]
	}
	return ratios
}
