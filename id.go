package firn

// An ID is a positive 64-bit identifier. In the default [Layout] its bits are
//
//	0 | milliseconds since the epoch: 41 | worker: 10 | sequence: 12
//
// so IDs sort by time. Zero is never issued and can stand for "no ID".
//
// As text, in JSON and in logs an ID is a decimal string, since a JavaScript
// number rounds above 2^53. In SQL it is a BIGINT. [Encoding] has shorter forms.
type ID int64

// A Generator hands out IDs. Its methods are safe for concurrent use.
type Generator interface {
	// Next returns a new ID, or zero and an error that names the cause.
	Next() (ID, error)
	// Fill sets every element of ids to a new ID, in ascending order.
	// If it fails it zeroes ids.
	Fill(ids []ID) error
}
