package kubestore

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
)

// records is the remote.Backend. No read names a resourceVersion, so each gets the latest.
type records struct {
	*client
	created atomic.Bool // a check has got past its trial of a create
}

func (r *records) Load(ctx context.Context, key string) ([]byte, error) {
	found, err := r.call(ctx, http.MethodGet, "/"+nameOf(key), nil)
	if refusalOf(err).missing("configmaps") {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return found.value()
}

func (r *records) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	above := folders(prefix)
	depth := len(above) - 1
	query := url.Values{"labelSelector": {label(depth) + "=" + nameOf(above[depth])}, "limit": {"500"}}
	found := map[string][]byte{}
	for {
		page, err := r.call(ctx, http.MethodGet, "?"+query.Encode(), nil)
		if err != nil {
			return nil, err
		}
		for _, m := range page.Items {
			value, err := m.value()
			if err != nil {
				return nil, err
			}
			if strings.HasPrefix(m.Data.Key, prefix) {
				found[m.Data.Key] = value
			}
		}
		if page.Metadata.Continue == "" {
			return found, nil
		}
		query.Set("continue", page.Metadata.Continue)
	}
}

func (r *records) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	written, err := r.write(ctx, key, old, new, "")
	switch refused := refusalOf(err); {
	case err == nil && !bytes.Equal(written.BinaryData.Value, new):
		return false, fmt.Errorf("the server has stored another value in the ConfigMap %s: exempt the namespace from what mutates it", nameOf(key))
	case err == nil:
		return true, nil
	case refused.Reason == "AlreadyExists":
		return false, nil
	case refused.Reason == "Invalid", refused.Reason == "Forbidden", refused.missing("configmaps"):
		// Nothing was written. But a failed test looks like the veto of a policy, and a
		// quota is asked before the name, so only the record can tell a mismatch.
		current, loadErr := r.Load(ctx, key)
		if loadErr != nil || !bytes.Equal(current, old) {
			return false, loadErr
		}
	}
	return false, err
}

// write creates a record, or patches it if it is old. A PUT would take a read first,
// and overwrites whatever is there should its resourceVersion be empty.
func (r *records) write(ctx context.Context, key string, old, new []byte, query string) (reply, error) {
	if old == nil {
		body, _ := json.Marshal(newConfigMap(key, new)) // of strings and bytes
		return r.call(ctx, http.MethodPost, query, body)
	}
	const patch = `[{"op":"test","path":"/data/format","value":"%d"},{"op":"test","path":"/data/key","value":"%s"},` +
		`{"op":"test","path":"/binaryData/value","value":"%s"},{"op":"replace","path":"/binaryData/value","value":"%s"}]`
	text := base64.StdEncoding.EncodeToString
	return r.call(ctx, http.MethodPatch, "/"+nameOf(key)+query, fmt.Appendf(nil, patch, format, key, text(old), text(new)))
}
