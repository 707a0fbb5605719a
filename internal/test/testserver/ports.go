package testserver

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"testing"
)

// ports reserves TCP ports that stay a server's own while it is down. They lie
// below the range that the system hands to outgoing connections, and a UDP
// socket on the same number keeps other test binaries away.
type ports []net.PacketConn

func (p *ports) reserve() (port int, err error) {
	for range 100 {
		port = 20000 + rand.IntN(10000)
		var claim net.PacketConn
		if claim, err = net.ListenPacket("udp", loopback(port)); err != nil {
			continue
		}
		// A test binary that forks at this moment lends the probe to its child
		// until exec, which is over long before a server has started.
		var probe net.Listener
		if probe, err = net.Listen("tcp", loopback(port)); err != nil {
			claim.Close()
			continue
		}
		probe.Close()
		*p = append(*p, claim)
		return port, nil
	}
	return 0, fmt.Errorf("no free port: %w", err)
}

func (p ports) release() {
	for _, claim := range p {
		claim.Close()
	}
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func portOf(addr string) string { return strings.TrimPrefix(addr, "127.0.0.1:") }

// DeadAddr returns a loopback address on which nothing listens, and keeps test
// servers off it until the test ends.
func DeadAddr(t testing.TB) string {
	t.Helper()
	var p ports
	port, err := p.reserve()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.release)
	return loopback(port)
}
