package fleet

import (
	"crypto/rand"
	"os"
	"slices"

	"github.com/firn-id/firn/bench/internal/proc"
	"github.com/firn-id/firn/bench/internal/table"
	"github.com/firn-id/firn/internal/lend"
	"github.com/firn-id/firn/internal/test/servetest"
	"github.com/firn-id/firn/internal/test/spaces"
	"github.com/firn-id/firn/internal/test/testserver"
)

// borrowed adds the row for a server that one "firn serve" lends.
func borrowed(rows *table.Rows, kind testserver.Kind, o options) error {
	return proc.WithFirn(func(binary servetest.Binary) error { return borrowFrom(binary, rows, kind, o) })
}

func borrowFrom(binary servetest.Binary, rows *table.Rows, kind testserver.Kind, o options) error {
	server, err := testserver.Launch(kind, testserver.Options{})
	if err != nil {
		return err
	}
	defer server.Stop()
	token := rand.Text()
	if err := os.Setenv(lend.TokenVariable, token); err != nil {
		return err
	}
	urls := map[string]string{}
	for name, layout := range map[string]string{"default": "twitter", "cost": wide} {
		if err := spaces.Init(server.URL(), layout, name); err != nil {
			return err
		}
		lender, err := binary.With(lend.TokenVariable+"="+token).Serve("--lend-store", "--store", server.URL(), "--namespace", name, "--layout", layout)
		if err != nil {
			return err
		}
		defer lender.Kill()
		urls[name] = "http://" + lender.HTTP
	}

	costs, err := costBesideFiles(urls["cost"], 21, o.round)
	if err != nil {
		return err
	}
	o.clients = o.generators
	s, err := stampede(urls["default"], o)
	if err != nil {
		return err
	}
	rows.Addf("%s\t%d\t%.2f s\t%.2f s\t%.2f ns\t%.2f", kind, len(s.seconds), s.seconds.Median(), slices.Max(s.seconds), costs[0], costs[0]/costs[1])
	return nil
}
