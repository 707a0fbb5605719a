package testserver

import (
	"fmt"
	"io"
	"net"
	"testing"
	"time"
)

// signing runs a server that answers each byte with its name.
func signing(t *testing.T, name byte) string {
	listener, err := net.Listen("tcp", loopback(0))
	need(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				for b := []byte{0}; ; {
					if _, err := conn.Read(b); err != nil {
						return
					}
					fmt.Fprintf(conn, "%c", name)
				}
			}()
		}
	}()
	return listener.Addr().String()
}

func TestRelay(t *testing.T) {
	r := NewRelay(t, signing(t, 'a'))
	call := func() net.Conn {
		conn, err := net.Dial("tcp", r.Addr())
		need(t, err)
		t.Cleanup(func() { conn.Close() })
		fmt.Fprint(conn, "?")
		return conn
	}
	hears := func(conn net.Conn, want string) {
		t.Helper()
		limit := startLimit
		if want == "" {
			limit = 50 * time.Millisecond
		}
		need(t, conn.SetReadDeadline(time.Now().Add(limit)))
		got := make([]byte, max(1, len(want)))
		if n, err := io.ReadFull(conn, got); string(got[:n]) != want {
			t.Fatalf("heard %q, %v; want %q", got[:n], err, want)
		}
	}
	old := call()
	hears(old, "a")

	r.Cut()
	fmt.Fprint(old, "?")
	late := call()
	hears(old, "")
	hears(late, "")
	r.Mend()
	hears(old, "a")
	hears(late, "a")

	r.Delay(time.Hour)
	fmt.Fprint(old, "?")
	hears(old, "")
	r.Cut()
	r.Move(signing(t, 'b'))
	hears(call(), "b")
	hears(old, "")
}
