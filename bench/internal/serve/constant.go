package serve

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
)

// constantVariable makes this section the server that firn is measured against,
// which has a process of its own, as firn has.
const constantVariable = "BENCH_SERVE_CONSTANT"

// serveConstant is the least that net/http can do: no routes, no time-outs, and
// a body like firn's. It prints its address and serves until its input ends.
func serveConstant(stdout io.Writer) error {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Fprintln(stdout, ln.Addr())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		ln.Close()
	}()
	body, contentType := []byte(`{"ids":["1541815603606036480"]}`+"\n"), []string{"application/json"}
	err = http.Serve(ln, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = contentType
		_, _ = w.Write(body)
	}))
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}
