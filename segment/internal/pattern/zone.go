package pattern

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// zoneName leaves out what only some hosts have in their zone folder, such as localtime.
var zoneName = regexp.MustCompile(`^[A-Z][\w+-]{0,31}(/[A-Z][\w+-]{0,31}){0,2}$`)

// IsZone reports whether name has the form of a zone's, whether or not this host has it.
func IsZone(name string) bool { return zoneName.MatchString(name) }

// LoadZone returns the zone of an IANA name, and refuses one that differs between hosts.
func LoadZone(name string) (*time.Location, error) {
	if strings.EqualFold(name, "local") || name == "localtime" {
		return nil, fmt.Errorf("the zone %q differs from host to host: name one, such as Asia/Shanghai or UTC", name)
	}
	if !IsZone(name) {
		return nil, fmt.Errorf("unknown zone %.80q: use an IANA name with its capitals, such as Asia/Shanghai or UTC", name)
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("unknown zone %q: use an IANA name such as Asia/Shanghai; on a host with no zone files, a Go program must import time/tzdata", name)
	}
	return zone, nil
}
