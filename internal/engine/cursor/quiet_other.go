//go:build !amd64 || purego || race

package cursor

func quiet(c *Cursor) (id int64, count uint64) { return quietInGo(c) }
