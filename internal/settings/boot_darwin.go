package settings

import "golang.org/x/sys/unix"

func bootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid") // without it, the host's name has to do
	return id
}
