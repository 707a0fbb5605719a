package kubestore_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store/internal/trial"
	"github.com/firn-id/firn/store/kubestore"
	"github.com/firn-id/firn/store/storetest"
)

func conformance(c cluster) {
	n := 0
	storetest.Run(c.T, func(t *testing.T) firn.Store {
		n++
		return cluster{t, c.server}.fresh(fmt.Sprint("case", n))
	})
}

func lostReply(c cluster) {
	proxy := testserver.NewProxy(c, c.server)
	trial.LostReply(c.T, c.open(proxy.URL()), proxy)
}

func restart(c cluster) { trial.SurvivesKill(c.T, c.fresh("restart"), c.server) }

func closeLeavesNothing(c cluster) {
	before := goleak.IgnoreCurrent()
	s := c.fresh("close")
	trial.Write(c.T, s)
	trial.Must(c.T, s.Close())
	_, err := s.Load(c.Context(), "k")
	trial.Fails(c.T, err, "closed")
	trial.Eventually(c.T, func(context.Context) error { return goleak.Find(before) })
}

// objects holds the stored format, and with it that nothing marks a record for pruning.
func objects(c cluster) {
	s := c.fresh("objects")
	c.kubectl("-n objects create configmap settings --from-literal=key=ns/workers/8")
	for _, key := range []string{"ns/workers/7", "ns/tags/name/a"} {
		_, err := s.CompareAndSwap(c.Context(), key, nil, []byte("old"))
		trial.Must(c.T, err)
	}
	got := c.kubectl("-n objects get configmap firn-ns-workers-7-c76a0b87bdcadf61e28927b0 -o",
		"jsonpath={.metadata.labels} {.data} {.binaryData}{.metadata.annotations}{.metadata.ownerReferences}")
	const want = `{"firn/folder0":"firn--e3b0c44298fc1c149afbf4c8","firn/folder1":"firn-ns--223e481368ff7c02543b1c1d",` +
		`"firn/folder2":"firn-ns-workers--bf061b8a77b37f12d56ba1f0"} {"format":"1","key":"ns/workers/7"} {"value":"b2xk"}`
	if got != want {
		c.Errorf("the ConfigMap is\n%s, want\n%s", got, want)
	}

	// A listing that fetched the tag would fail.
	c.kubectl("-n objects patch configmap "+kubestore.NameOf("ns/tags/name/a")+" -p", `{"data":null}`)
	if found, err := s.List(c.Context(), "ns/workers/"); len(found) != 1 {
		c.Errorf("List = %q, %v", found, err)
	}
}

// damage wants errors for a record that is there, and no write to it.
func damage(c cluster) {
	s := c.fresh("damage")
	for key, d := range map[string]struct{ patch, cause string }{
		"newer/k":   {`{"data":{"format":"2"}}`, "format version 2, and this firn reads up to 1"},
		"emptied/k": {`{"binaryData":null}`, "damaged"},
		"bare/k":    {`{"data":null}`, "damaged"},
		"other/k":   {`{"data":{"key":"other/j"}}`, "damaged"},
		"frozen/k":  {`{"immutable":true}`, "immutable"}, // a 422, as after a mismatch
	} {
		_, err := s.CompareAndSwap(c.Context(), key, nil, []byte("old"))
		trial.Must(c.T, err)
		c.kubectl("-n damage patch configmap "+kubestore.NameOf(key)+" -p", d.patch)
		_, err = s.CompareAndSwap(c.Context(), key, []byte("old"), []byte("new"))
		trial.Fails(c.T, err, d.cause, kubestore.NameOf(key))
		if d.cause != "immutable" {
			_, err = s.Load(c.Context(), key)
			trial.Fails(c.T, err, d.cause)
			_, err = s.List(c.Context(), strings.TrimSuffix(key, "k"))
			trial.Fails(c.T, err, d.cause)
		}
	}
	if values := c.kubectl("-n damage get configmaps -o jsonpath={..binaryData.value}"); values != "b2xk b2xk b2xk b2xk" {
		c.Errorf("a swap was written: %s", values)
	}
}
