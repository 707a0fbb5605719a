package idfile

import "bytes"

// A feed gives a parser one piece of the input at a time. So the parser holds
// nothing beyond the record that it returns, and a record can be bounded.
type feed struct {
	bytes.Buffer
	fill func() error // writes the next piece
}

func (f *feed) Read(b []byte) (int, error) {
	if f.Len() == 0 {
		if err := f.fill(); err != nil {
			return 0, err
		}
	}
	return f.Buffer.Read(b)
}
