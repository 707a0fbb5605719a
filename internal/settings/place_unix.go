//go:build unix

package settings

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

func identify(f *os.File) (string, error) {
	var s unix.Stat_t
	err := unix.Fstat(int(f.Fd()), &s)
	return fmt.Sprint(s.Dev, s.Ino, s.Ctim.Nano()), err
}
