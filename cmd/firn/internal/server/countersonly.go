package server

import "github.com/firn-id/firn"

// CountersOnly is the Generator of a server on Leaf's table whose namespace has not been
// created. The counters need none, so the server is ready; a call for an ID gets Cause.
type CountersOnly struct{ Cause error }

func (c CountersOnly) Next() (firn.ID, error) { return 0, c.Cause }
func (c CountersOnly) Err() error             { return c.Cause }
func (CountersOnly) Stats() firn.Stats        { return firn.Stats{} }

func (c CountersOnly) Fill(ids []firn.ID) error {
	clear(ids)
	return c.Cause
}

func (c Config) countersOnly() bool {
	_, is := c.Generator.(CountersOnly)
	return is
}
