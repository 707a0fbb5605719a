//go:build !darwin

package settings

import "os"

func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without it, the host's name has to do
	return string(id)
}
