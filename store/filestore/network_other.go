//go:build !linux && !darwin

package filestore

// networkFileSystem recognizes no shared file system here.
func networkFileSystem(string) string { return "" }
