package kubestore

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/firn-id/firn/internal/kv"
)

const (
	maxConns = 8
	// maxReply is more than a page of the largest records takes.
	maxReply = 64 << 20
)

// A client sends requests for the ConfigMaps of one namespace.
//
// It speaks HTTP/1.1, on which a call that times out takes its dead connection with it, and
// Go never resends a POST or PATCH that it has begun to write. A bare Transport follows no redirect.
type client struct {
	Options
	transport *http.Transport
	closed    atomic.Bool
}

func newClient(opts Options) (*client, error) {
	opts, err := opts.complete()
	if err != nil {
		return nil, err
	}
	roots, err := opts.authorities()
	if err != nil {
		return nil, err
	}
	return &client{Options: opts, transport: &http.Transport{
		DialContext:         (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout: kv.CallTimeout,
		MaxConnsPerHost:     maxConns,
		MaxIdleConnsPerHost: maxConns,
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true,
	}}, nil
}

// A reply is a ConfigMap, or a page of them.
type reply struct {
	configMap
	Items []configMap `json:"items"`
	date  string
}

// call sends a request, and sends it again only after a 429, with which the server turns
// a request away unread. ctx has a deadline.
func (c *client) call(ctx context.Context, method, path string, body []byte) (reply, error) {
	for {
		answer, err := c.send(ctx, method, path, body)
		refused := refusalOf(err)
		if refused.Code != http.StatusTooManyRequests {
			return answer, err
		}
		// A pause that does not fit is cut short, so that the caller learns the cause.
		deadline, _ := ctx.Deadline()
		pause, left := refused.retryAfter+rand.N(refused.retryAfter), time.Until(deadline)/8*7
		if kv.Sleep(ctx, min(pause, left)) != nil || left < refused.retryAfter {
			return answer, err
		}
	}
}

func (c *client) send(ctx context.Context, method, path string, body []byte) (answer reply, err error) {
	if c.closed.Load() {
		return answer, errors.New("the store is closed")
	}
	token, err := readText("token", c.TokenFile)
	if err != nil {
		return answer, err
	}
	request, err := http.NewRequestWithContext(ctx, method, "https://"+c.Server+"/api/v1/namespaces/"+c.Namespace+"/configmaps"+path, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "User-Agent": {"firn"}, "Content-Type": {"application/json"}}
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/json-patch+json")
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		c.transport.CloseIdleConnections() // they lead to the same server
		return answer, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	switch {
	case err != nil:
		return answer, err
	case response.StatusCode != http.StatusOK && response.StatusCode != http.StatusCreated:
		return answer, c.refusal(response, text)
	case json.Unmarshal(text, &answer) != nil || !strings.HasPrefix(answer.Kind, "ConfigMap"):
		return answer, fmt.Errorf("%s does not answer with ConfigMaps, in at most 64 MiB: is it a Kubernetes API server?", c.Server)
	}
	answer.date = response.Header.Get("Date")
	return answer, nil
}
