package firn

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"log/slog"
	"strconv"
)

// AppendText appends the ID in decimal. It fails only for a negative value.
func (id ID) AppendText(b []byte) ([]byte, error) {
	if id < 0 {
		return b, negativeError(id)
	}
	var buf decimalBuffer
	return append(b, buf.format(id)...), nil
}

// MarshalText returns the ID in decimal. It fails only for a negative value.
func (id ID) MarshalText() ([]byte, error) { return id.AppendText(make([]byte, 0, maxDigits)) }

// UnmarshalText reads what [ParseID] reads. An error leaves the ID as it was.
func (id *ID) UnmarshalText(text []byte) error {
	parsed, err := ParseID(string(text))
	if err == nil {
		*id = parsed
	}
	return err
}

// MarshalJSON returns the ID as a decimal string. It fails only for a negative
// value.
func (id ID) MarshalJSON() ([]byte, error) {
	if id < 0 {
		return nil, negativeError(id)
	}
	var buf decimalBuffer
	b := append(make([]byte, 0, maxDigits+2), '"')
	return append(append(b, buf.format(id)...), '"'), nil
}

// UnmarshalJSON reads a decimal string or a bare integer, exactly. Like an
// error, null leaves the ID as it was.
func (id *ID) UnmarshalJSON(data []byte) error {
	if n := len(data); n < 2 || data[0] != '"' || data[n-1] != '"' {
		if string(data) == "null" {
			return nil
		}
		return id.UnmarshalText(data)
	}
	err := id.UnmarshalText(data[1 : len(data)-1])
	if err != nil && bytes.Contains(data, []byte(`\u`)) && bytes.Count(data, []byte(`\`)) == bytes.Count(data, []byte(`\u`)) {
		// JSON may spell a digit as \u0031, as Go does.
		if text, quoteErr := strconv.Unquote(string(data)); quoteErr == nil {
			return id.UnmarshalText([]byte(text))
		}
	}
	return err
}

// AppendBinary appends the ID as 8 big-endian bytes, which sort as IDs do. It
// fails only for a negative value.
func (id ID) AppendBinary(b []byte) ([]byte, error) {
	if id < 0 {
		return b, negativeError(id)
	}
	return binary.BigEndian.AppendUint64(b, uint64(id)), nil
}

// MarshalBinary returns what [ID.AppendBinary] appends.
func (id ID) MarshalBinary() ([]byte, error) { return id.AppendBinary(make([]byte, 0, 8)) }

// UnmarshalBinary reads 8 big-endian bytes. An error leaves the ID as it was.
func (id *ID) UnmarshalBinary(data []byte) error {
	if len(data) != 8 {
		return syntaxError(string(data), fmt.Sprintf("it has %d bytes, and a binary ID has 8", len(data)))
	}
	parsed := ID(binary.BigEndian.Uint64(data))
	if parsed < 0 {
		return rangeError(string(data))
	}
	*id = parsed
	return nil
}

// LogValue makes slog write the ID as a string, which log viewers do not round.
func (id ID) LogValue() slog.Value { return slog.StringValue(id.String()) }
