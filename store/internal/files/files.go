// Package files is the store of package filestore, which can also be opened to read alone.
package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/firn-id/firn/internal/names"
)

// The prefix keeps a key such as "con" from naming a Windows device. Keys have
// no dots or capitals, so two keys never share a name, even where case folds.
const (
	namePrefix = "firn."
	nameSuffix = ".rec"
)

// A Store is a firn.Store in a directory.
type Store struct {
	dir  string
	disk disk
	// peeking is set for a reader that may not make a lock file.
	peeking bool
}

// Open returns the store in dir, which it creates if need be.
func Open(dir string) (*Store, error) {
	if dir == "" {
		return nil, errors.New("filestore: no directory given: name one on a local disk")
	}
	abs, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("filestore: directory %q: %w: give an absolute path", dir, err)
	}
	s := &Store{dir: abs, disk: realDisk}
	if err := s.prepare(); err != nil {
		return nil, err
	}
	return s, nil
}

// Peek returns the store in dir, which exists, for reading. It creates nothing.
func Peek(dir string) (*Store, error) {
	s := &Store{dir: dir, disk: realDisk, peeking: true}
	_, err := s.checkFormat()
	return s, err
}

// Locate returns the path of the file that holds key, whether it exists or not.
func (s *Store) Locate(key string) string {
	return filepath.Join(s.dir, namePrefix+strings.ReplaceAll(key, "/", ".")+nameSuffix)
}

// keyOf undoes Locate for the name of a file, if that is a record's.
func keyOf(name string) (key string, ok bool) {
	name, prefixed := strings.CutPrefix(name, namePrefix)
	name, suffixed := strings.CutSuffix(name, nameSuffix)
	key = strings.ReplaceAll(name, ".", "/")
	return key, prefixed && suffixed && names.CheckKey(key) == nil
}

// Load implements firn.Store.
func (s *Store) Load(ctx context.Context, key string) ([]byte, error) {
	if err := cmp.Or(names.CheckKey(key), ctx.Err()); err != nil {
		return nil, err
	}
	if key == names.AboutKey {
		return []byte(names.CreatesFirst), nil
	}
	path := s.Locate(key)
	if readersLock && (!s.peeking || exists(path+lockSuffix)) {
		unlock, err := lock(ctx, path)
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	return s.read(path)
}

// List implements firn.Store.
func (s *Store) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	if err := cmp.Or(names.CheckPrefix(prefix), ctx.Err()); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return nil, fmt.Errorf("filestore: %w", err)
	}
	found := map[string][]byte{}
	for _, entry := range entries {
		key, ok := keyOf(entry.Name())
		if !ok || !strings.HasPrefix(key, prefix) {
			continue
		}
		value, err := s.Load(ctx, key)
		if err != nil {
			return nil, err
		}
		if value != nil {
			found[key] = value
		}
	}
	return found, nil
}

// CompareAndSwap implements firn.Store.
func (s *Store) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	if err := cmp.Or(names.CheckSwap(key, new), ctx.Err()); err != nil {
		return false, err
	}
	path := s.Locate(key)
	unlock, err := lock(ctx, path)
	if err != nil {
		return false, err
	}
	defer unlock()
	current, err := s.read(path)
	if err != nil {
		return false, err
	}
	if (current == nil) != (old == nil) || !bytes.Equal(current, old) {
		return false, nil
	}
	if err := s.disk.replace(path, new); err != nil {
		return false, fmt.Errorf("filestore: cannot save %s: %w: check the disk and its free space", path, err)
	}
	return true, nil
}

// read returns the content of a file, or nil only if it is certain that the
// directory is there and the file is not.
func (s *Store) read(path string) ([]byte, error) {
	// Lstat comes first, since a dangling link would open as absent and a pipe
	// would block.
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(s.dir); err != nil {
			return nil, fmt.Errorf("filestore: the directory is gone: %w", err)
		}
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("filestore: %w", err)
	}
	if !info.Mode().IsRegular() {
		return nil, damaged(path, "is not a regular file")
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("filestore: %w", err)
	}
	defer f.Close()
	value, err := io.ReadAll(io.LimitReader(f, names.MaxValue+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("filestore: %w", err)
	case len(value) == 0:
		return nil, damaged(path, "is empty")
	case len(value) > names.MaxValue:
		return nil, damaged(path, "is larger than any record")
	}
	return value, nil
}

func damaged(path, how string) error {
	return fmt.Errorf("filestore: %s %s: repair it; removing it forgets what it reserved, which can repeat IDs", path, how)
}
