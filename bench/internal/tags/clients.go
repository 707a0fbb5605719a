package tags

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
)

// inParallel calls do for 0 to n-1 on a number of goroutines, up to the first error.
func inParallel(ctx context.Context, goroutines, n int, do func(i int) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var next atomic.Int64
	var all sync.WaitGroup
	for range goroutines {
		all.Go(func() {
			for i := int(next.Add(1)) - 1; i < n && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				if err := do(i); err != nil {
					fail(err)
				}
			}
		})
	}
	all.Wait()
	return context.Cause(ctx)
}

// get returns nil for the status 503, and an error for any other but 200.
func (t *trial) get(ctx context.Context, path string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+t.server.HTTP+path, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "text/plain")
	res, err := t.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	switch {
	case err != nil || res.StatusCode == http.StatusServiceUnavailable:
		return nil, err
	case res.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("%s: %s: %s", path, res.Status, body)
	}
	return body, nil
}

// draw asks for n numbers of a tag, and notes the last.
func (t *trial) draw(ctx context.Context, tag, n int) (served bool, err error) {
	body, err := t.get(ctx, fmt.Sprintf("/v1/tags/%s/ids?n=%d", tagName(tag), n))
	if body == nil {
		return false, err
	}
	body = bytes.TrimSpace(body)
	t.last[tag], err = strconv.ParseInt(string(body[bytes.LastIndexByte(body, '\n')+1:]), 10, 64)
	return true, err
}

// drawFromAll shares the tags among the clients, who hang up at the end. It
// leaves out a tag that was refused before, which would only wait.
func (t *trial) drawFromAll(ctx context.Context, n int) (refused int64, err error) {
	defer t.client.CloseIdleConnections()
	var count atomic.Int64
	err = inParallel(ctx, t.clients, len(t.last), func(tag int) error {
		if t.last[tag] < 0 {
			return nil
		}
		served, err := t.draw(ctx, tag, n)
		if !served {
			count.Add(1)
			if t.last[tag] == 0 {
				t.last[tag] = -1
			}
		}
		return err
	})
	return count.Load(), err
}

var goroutinesLine = regexp.MustCompile(`\ngo_goroutines (\S+)`)

// goroutines scrapes the server.
func (t *trial) goroutines(ctx context.Context) (int, error) {
	page, err := t.get(ctx, "/metrics")
	m := goroutinesLine.FindSubmatch(page)
	if m == nil {
		return 0, errors.Join(err, errors.New("no go_goroutines in /metrics"))
	}
	n, err := strconv.ParseFloat(string(m[1]), 64)
	return int(n), err
}
