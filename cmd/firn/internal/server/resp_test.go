package server

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/firntest"
	"github.com/firn-id/firn/segment"
)

// commands encodes each line as a client library does.
func commands(lines ...string) string {
	var b strings.Builder
	for _, line := range lines {
		words := strings.Fields(line)
		fmt.Fprintf(&b, "*%d\r\n", len(words))
		for _, w := range words {
			fmt.Fprintf(&b, "$%d\r\n%s\r\n", len(w), w)
		}
	}
	return b.String()
}

// talk sends input and QUIT on a new connection, and returns the replies to input.
func (r *running) talk(input string) string {
	c := r.dial(r.resp)
	c.send(input + commands("QUIT"))
	return strings.TrimSuffix(c.rest(), "+OK\r\n")
}

func TestRESPCommands(t *testing.T) {
	r := newFixture(t).run()
	check(t, r.Counters.Create(t.Context(), segment.Tag{Name: "odd", Increment: 2}))
	var id [4]firn.ID
	check(t, new(firntest.Generator).Fill(id[:]))
	for _, step := range []struct{ command, reply string }{
		{"INCR order", ":1\r\n"},
		{"incr order", ":2\r\n"},
		{"INCRBY order 1", ":3\r\n"},
		{"NEXTID", fmt.Sprintf("$19\r\n%d\r\n", id[0])},
		{"NextID 1", fmt.Sprintf("*1\r\n$19\r\n%d\r\n", id[1])},
		{"NEXTID 2", fmt.Sprintf("*2\r\n$19\r\n%d\r\n$19\r\n%d\r\n", id[2], id[3])},
		{"PING", "+PONG\r\n"},
		{"PING x", "$1\r\nx\r\n"},
		{"ECHO x", "$1\r\nx\r\n"},
		{"SELECT 0", "+OK\r\n"},
		{"COMMAND DOCS", "*0\r\n"},
		{"HELLO", "*14\r\n$6\r\nserver\r\n$4\r\nfirn\r\n"},
		{"HELLO 3 SETNAME x", "%7\r\n"},

		{"INCRBY order 0", "-ERR n must be a whole number from 1 to 1000000\r\n"},
		{"INCRBY order -1", "-ERR n must be"},
		{"INCRBY order 1000001", "-ERR n must be"},
		{"INCRBY odrer 2", "-ERR unknown tag"},
		{"INCRBY odd 2", "-ERR firn: invalid argument: tag \"odd\" has an increment"},
		{"INCR odrer", "-ERR unknown tag"},
		{"INCR", "-ERR wrong number of arguments"},
		{"NEXTID 1 2", "-ERR wrong number of arguments"},
		{"NEXTID 0", "-ERR n must be a whole number from 1 to 100000\r\n"},
		{"NEXTID 100001", "-ERR n must be"},
		{"SELECT 1", "-ERR DB index"},
		{"HELLO 4", "-NOPROTO"},
		{"HELLO 3 AUTH x", "-ERR syntax"},
		{"MULTI", "-ERR firn has no transactions"},
		{"SET order 0", "-ERR unknown command \"SET\""},
		{"INCR order", ":4\r\n"},
		{"INCRBY order 1000000", ":1000004\r\n"},
		{"INCR order", ":1000005\r\n"},
		{"INCRBY odd 1", ":1\r\n"},
	} {
		if got := r.talk(commands(step.command)); !strings.HasPrefix(got, step.reply) {
			t.Errorf("%s: got %q, want %q", step.command, got, step.reply)
		}
	}
	if got := r.talk("\r\nincr \"order\"\n*0\r\n"); got != ":1000006\r\n" {
		t.Errorf("typed by hand: %q", got)
	}
	if got := r.talk("*2\r\n$4\r\nINCR\r\n$7\r\nx\r\n:1\r\n\r\n"); strings.Count(got, "\n") != 1 {
		t.Errorf("a tag forged a reply: %q", got)
	}
	r.gen.Fail(firn.ErrStoreUnavailable)
	if got := r.talk(commands("NEXTID", "NEXTID 5")); got != strings.Repeat("-TRYAGAIN firn: store unavailable\r\n", 2) {
		t.Errorf("with no ID to be had: %q", got)
	}
}

func TestRESPOneConnectionWithManyTags(t *testing.T) {
	r := newFixture(t).run()
	check(t, r.Counters.Create(t.Context(), segment.Tag{Name: "invoice", Next: 100}))
	got := r.talk(commands("INCR order", "INCR invoice", "INCR none", "INCR none", "INCR invoice", "INCR order"))
	if !regexp.MustCompile(`^:1\r\n:100\r\n(-ERR unknown tag.*\n){2}:101\r\n:2\r\n$`).MatchString(got) {
		t.Errorf("got %q", got)
	}
}

func TestRESPPipelineInAnyPieces(t *testing.T) {
	r := newFixture(t).run()
	const n = 1000
	next := 1
	for _, piece := range []int{1, 7, 4096, 1 << 20} {
		c := r.dial(r.resp)
		go func() {
			for input := strings.Repeat(commands("INCR order"), n) + commands("QUIT", "INCR order"); input != ""; {
				written, err := io.WriteString(c.conn, input[:min(piece, len(input))])
				if input = input[written:]; err != nil {
					return
				}
			}
		}()
		var want strings.Builder
		for range n {
			fmt.Fprintf(&want, ":%d\r\n", next)
			next++
		}
		if got := c.rest(); got != want.String()+"+OK\r\n" {
			t.Errorf("in pieces of %d: got %.100q", piece, got)
		}
	}
}

// Real sockets are read another way than pipes while a client is busy.
func TestRESPOverTCPUntilTheClientHalfCloses(t *testing.T) {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	f, stopped := newFixture(t), make(chan error)
	go func() { stopped <- f.Serve(t.Context(), Listeners{RESP: ln}) }()
	t.Cleanup(func() { check(t, <-stopped) })

	next := 1
	for _, last := range []int{1, 1, 1, 163, 164, 5000} {
		conn, err := net.Dial("tcp", ln.Addr().String())
		check(t, err)
		defer conn.Close()
		check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		c := &client{t, conn, bufio.NewReader(conn)}
		for i, n := range []int{1, 1, 500, 1, 1, last} {
			_, err := io.WriteString(conn, strings.Repeat(commands("INCR order"), n))
			if check(t, err); i == 5 {
				check(t, conn.(*net.TCPConn).CloseWrite())
			}
			for range n {
				if reply, err := c.in.ReadString('\n'); reply != fmt.Sprintf(":%d\r\n", next) {
					t.Fatalf("number %d: %q, %v", next, reply, err)
				}
				next++
			}
		}
		if _, err := c.in.ReadByte(); !errors.Is(err, io.EOF) {
			t.Fatalf("after the last reply: %v", err)
		}
	}
}

func TestRESPAuth(t *testing.T) {
	r := newFixture(t, withToken).run()
	for _, first := range []string{"PING", "INFO", "HELLO 3", "AUTH wrong", "AUTH " + secret + " wrong", "HELLO 3 AUTH default wrong", "AUTH"} {
		replies := strings.Split(r.talk(commands(first, "INCR order", "NEXTID")), "\r\n")
		if len(replies) != 4 || replies[0][0] != '-' || !strings.HasPrefix(replies[1], "-NOAUTH") || !strings.HasPrefix(replies[2], "-NOAUTH") {
			t.Errorf("after %s: %q", first, replies)
		}
	}
	for i, first := range []string{"AUTH ", "AUTH default ", "HELLO 2 AUTH default ", "hello 3 setname x auth me "} {
		if got := r.talk(commands(first+secret, "INCR order")); !strings.HasSuffix(got, fmt.Sprintf("\r\n:%d\r\n", i+1)) {
			t.Errorf("after %s: %q", first, got)
		}
	}
}

// The handshakes are those that the clients were seen to send, with a password.
// Both go on if MAINT_NOTIFICATIONS is refused, as an older Redis refuses it.
func TestRESPHandshakesOfNodeClients(t *testing.T) {
	r := newFixture(t, withToken).run()
	const ok, hello3, refused = `\+OK\r\n`, `%7\r\n.*\$5\r\nproto\r\n:3\r\n.*modules\r\n\*0\r\n`, `-ERR unknown subcommand[^\n]*\n`
	for name, c := range map[string]struct{ sends, wants string }{
		"node-redis 4.7": {
			commands("AUTH "+secret, "CLIENT SETINFO LIB-NAME node-redis", "CLIENT SETINFO LIB-VER 1.6.0"),
			ok + ok + ok,
		},
		"node-redis 6.4": {
			commands("HELLO 3 AUTH default "+secret, "CLIENT SETINFO LIB-VER 6.4.0", "CLIENT SETINFO LIB-NAME node-redis",
				"CLIENT MAINT_NOTIFICATIONS ON moving-endpoint-type external-ip"),
			hello3 + ok + ok + refused,
		},
		"ioredis 6.2": {
			commands("hello 3 AUTH default "+secret, "client SETINFO LIB-VER 6.2.0", "client SETINFO LIB-NAME ioredis",
				"client MAINT_NOTIFICATIONS ON moving-endpoint-type internal-ip", "info"),
			hello3 + ok + ok + refused + `\$\d+\r\n.*\nloading:0\r\n.*`,
		},
	} {
		if got := r.talk(c.sends + commands("INCR order")); !regexp.MustCompile(`(?s)^` + c.wants + `:\d+\r\n$`).MatchString(got) {
			t.Errorf("%s got %q", name, got)
		}
	}
}

func TestHTTPSentToTheRESPPortRunsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newFixture(t).run()
		for _, path := range []string{"/", "/'", "/" + strings.Repeat("x", 5000)} {
			got := r.talk("POST " + path + " HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/plain\r\n\r\nINCR order\r\n")
			if !strings.HasPrefix(got, "-ERR Protocol error") || strings.Count(got, "\n") != 1 {
				t.Errorf("%.20s: %q", path, got)
			}
		}
		if got := r.talk(commands("INCR order")); got != ":1\r\n" {
			t.Errorf("the first number is %q", got)
		}
	})
}
