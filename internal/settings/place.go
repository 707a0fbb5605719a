package settings

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
)

// placeFile is empty and never written, so its identity changes only when it is copied.
const placeFile = "firn-place"

// placeOf is the Machine.PlaceOf of a real directory.
//
// A copy or a restore of files cannot keep a file's number and change time. A copy of the
// whole disk does, and can keep the host's name too. Only the boot then differs, so a
// reboot counts as a copy.
func placeOf(host, dir string) (string, error) {
	f, err := os.OpenFile(filepath.Join(dir, placeFile), os.O_RDONLY|os.O_CREATE, 0o666)
	if err != nil {
		return "", err
	}
	defer f.Close()
	file, err := identify(f)
	if err != nil {
		return "", fmt.Errorf("%s: %w", f.Name(), err)
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %s", host, bootID(), file))
	return hex.EncodeToString(sum[:16]), nil
}
