package kubestore

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const rights = "get, list, create and patch on configmaps"

// A refusal is an answer other than success. Only the API server's own has a Reason.
type refusal struct {
	Code            int `json:"-"`
	Reason, Message string
	Details         struct{ Kind string }

	retryAfter time.Duration
	more       string // the message and the remedy
}

func (r refusal) Error() string {
	return fmt.Sprintf("the server answers %d %s%s", r.Code, http.StatusText(r.Code), r.more)
}

// refusalOf returns the zero value for any other error.
func refusalOf(err error) refusal {
	r, _ := errors.AsType[refusal](err)
	return r
}

// missing reports whether the server has no such object: of "configmaps" or "namespaces".
func (r refusal) missing(kind string) bool { return r.Reason == "NotFound" && r.Details.Kind == kind }

// lacksRight tells the 403 of RBAC from those of a quota or a policy.
func (r refusal) lacksRight() bool {
	return r.Code == http.StatusForbidden && strings.Contains(r.Message, `" cannot `)
}

func (c *client) refusal(response *http.Response, text []byte) refusal {
	r := refusal{Code: response.StatusCode}
	if json.Unmarshal(text, &r) == nil && r.Message != "" && r.Message != r.Reason {
		r.more = fmt.Sprintf(" (%.500s)", r.Message)
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
	r.retryAfter = time.Duration(max(seconds, 1)) * time.Second
	switch {
	case r.Code == http.StatusUnauthorized:
		r.more += ": the token has expired, or is not of this cluster"
	case r.Code == http.StatusTooManyRequests:
		r.more += ": it is overloaded, or its flow control allows this account too little"
	case r.missing("namespaces"):
		r.more += ": create the Kubernetes namespace " + c.Namespace + ", or name the one that has the records"
	case r.lacksRight():
		r.more += ": see that the Kubernetes namespace " + c.Namespace + " exists, and grant " + rights + " there, as deploy/kubernetes-store.yaml does"
	case strings.Contains(r.Message, "exceeded quota"):
		r.more += ": raise the quota on ConfigMaps, since each worker and counter takes one; delete none of firn's"
	}
	return r
}
