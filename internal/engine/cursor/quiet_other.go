//go:build !amd64 || purego || race

package cursor

// Quiet is quietInGo.
func (c *Cursor) Quiet() (id int64, count uint64) { return quietInGo(c) }
