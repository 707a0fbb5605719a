package stats

import "math/rand/v2"

// Shuffled calls f(0) to f(n-1) once in each round, in a new order each time.
func Shuffled(rounds, n int, f func(i int) error) error {
	order := rand.New(rand.NewPCG(1, 2))
	for range rounds {
		for _, i := range order.Perm(n) {
			if err := f(i); err != nil {
				return err
			}
		}
	}
	return nil
}

// InTurn returns a sample each of f(0) to f(n-1), which it calls in that order in every round.
func InTurn(rounds, n int, f func(i int) (float64, error)) ([]Sample, error) {
	return take(rounds, n, 0, f)
}

// Rotated is InTurn, but each round begins one place further on.
func Rotated(rounds, n int, f func(i int) (float64, error)) ([]Sample, error) {
	return take(rounds, n, 1, f)
}

func take(rounds, n, shift int, f func(i int) (float64, error)) ([]Sample, error) {
	samples := make([]Sample, n)
	for round := range rounds {
		for place := range n {
			i := (place + round*shift) % n
			figure, err := f(i)
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], figure)
		}
	}
	return samples, nil
}
