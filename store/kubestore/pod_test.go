package kubestore_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/namespace"
	"github.com/firn-id/firn/store"
	"github.com/firn-id/firn/store/internal/trial"
	"github.com/firn-id/firn/store/kubestore"
)

func start(ctx context.Context, s firn.Store) (*cachedgen.Generator, error) {
	return cachedgen.New(ctx, firn.Config{Store: s, MaxSkew: 10 * time.Millisecond, Logger: slog.New(slog.DiscardHandler)})
}

// deployment applies deploy/, and is then a pod of it. The server runs no containers.
func deployment(c cluster) {
	c.kubectl("apply -k ../../deploy")
	pod := c.kubectl("-n firn get deployment firn -o",
		`jsonpath={..automountServiceAccountToken} {..serviceAccountName}{..env[?(@.name=="FIRN_STORE")]}`)
	if pod != `true {"name":"FIRN_STORE","value":"kubernetes:"}` {
		c.Errorf("the pod has %s", pod)
	}
	c.bePod("firn", "default")
	s := c.open("kubernetes:")
	c.finds("kubernetes:", "ok privileges", "namespace firn")
	trial.Must(c.T, namespace.Init(c.Context(), s, namespace.Options{}))
	gen, err := start(c.Context(), s)
	trial.Must(c.T, err)
	_, err = gen.Next()
	trial.Must(c.T, errors.Join(err, gen.Close()))

	c.kubectl("delete -k ../../deploy")
	if keys := c.kubectl("-n firn get configmaps -o jsonpath={..data.key}"); !regexp.MustCompile(`^default/namespace default/workers/\d+$`).MatchString(keys) {
		c.Errorf("without the servers, the records are %q", keys)
	}
}

func otherNamespace(c cluster) {
	c.kubectl("create namespace shop")
	c.bePod("shop", "orders")
	_, err := store.Open(c.Context(), "kubernetes:///firn")
	trial.Fails(c.T, err, "system:serviceaccount:shop:orders", "kubernetes-store.yaml")
	c.kubectl("-n firn create rolebinding orders --role=firn --serviceaccount=shop:orders")
	want := trial.Write(c.T, c.open("kubernetes:///firn"))
	if got := trial.Load(c.T, c.open(c.url("firn")), "k"); string(got) != string(want) {
		c.Errorf("the namespace has %q, want %q", got, want)
	}
}

func replacedToken(c cluster) {
	file := filepath.Join(c.bePod("firn", "first"), "token")
	s := c.open("kubernetes:")
	for token, cause := range map[string]string{"sesame": "the token has expired", "ses\name": "Authorization", c.token("default", "stranger"): "stranger"} {
		trial.Must(c.T, os.WriteFile(file, []byte(token), 0o600))
		_, err := s.Load(c.Context(), "k")
		if trial.Fails(c.T, err, cause); strings.Contains(fmt.Sprint(err), token) {
			c.Errorf("the token shows in %v", err)
		}
	}
	trial.Must(c.T, os.WriteFile(file, []byte(c.token("firn", "second")+"\n"), 0o600))
	trial.Write(c.T, s)
}

func wrongAuthority(c cluster) {
	url, _, _ := strings.Cut(c.server.URL(), "&ca_file=")
	_, err := store.Open(c.Context(), url)
	trial.Fails(c.T, err, "certificate")
}

// rights takes each verb of the Role away in turn.
func rights(c cluster) {
	verbs := strings.Fields(c.kubectl("-n firn get role firn -o jsonpath={.rules[*].verbs[*]}"))
	if len(verbs) != 4 {
		c.Fatalf("the Role has %q", verbs)
	}
	for i, verb := range verbs {
		name := "no-" + verb
		trial.Must(c.T, namespace.Init(c.Context(), c.fresh(name), namespace.Options{}))
		c.kubectl("-n " + name + " create role r --resource=configmaps --verb=" + strings.Join(slices.Delete(slices.Clone(verbs), i, i+1), ","))
		c.kubectl("-n " + name + " create rolebinding r --role=r --serviceaccount=" + name + ":app")
		c.bePod(name, "app")
		c.finds("kubernetes:", "cannot "+verb, "kubernetes-store.yaml")

		s, err := store.OpenLazy("kubernetes:")
		trial.Must(c.T, err)
		defer s.Close()
		_, err = start(c.Context(), s)
		trial.Fails(c.T, err, "cannot "+verb, "kubernetes-store.yaml")
		if verb == "create" || verb == "patch" { // "firn workers" needs neither
			_, err = s.List(checkup.ReadOnly(c.Context()), "")
			trial.Must(c.T, err)
		}
	}
}

func missingNamespace(c cluster) {
	const remedy = "create the Kubernetes namespace typo"
	c.finds(c.url("typo"), "error", remedy)
	s, err := store.OpenLazy(c.url("typo"))
	trial.Must(c.T, err)
	defer s.Close()
	for _, ctx := range []context.Context{checkup.ReadOnly(c.Context()), c.Context()} {
		_, err = s.Load(ctx, "k")
		trial.Fails(c.T, err, remedy)
	}
	c.bePod("firn", "lost") // whose rights end with its namespace
	_, err = store.Open(c.Context(), "kubernetes:///typo")
	trial.Fails(c.T, err, "see that the Kubernetes namespace typo exists")
}

func quota(c cluster) {
	trial.Write(c.T, c.fresh("quota"))
	c.kubectl("-n quota create quota q --hard=configmaps=1")
	// This is the work of a controller that does not run here.
	c.kubectl("-n quota patch quota q --subresource=status -p", `{"status":{"hard":{"configmaps":"1"},"used":{"configmaps":"1"}}}`)
	c.finds(c.url("quota"), "unsafe store", "raise the quota")

	s := c.open(c.url("quota"))
	_, err := s.CompareAndSwap(c.Context(), "another", nil, []byte("v"))
	trial.Fails(c.T, err, "raise the quota")
	if created, err := s.CompareAndSwap(c.Context(), "k", nil, []byte("v")); created || err != nil {
		c.Errorf("a create of what exists = %v, %v", created, err)
	}
	trial.Write(c.T, s) // renewals go on
}

// throttled starts pods at once, for which the server has three seats and no queue.
func throttled(c cluster) {
	const pods = 50
	trial.Must(c.T, namespace.Init(c.Context(), c.open(c.url("firn")), namespace.Options{}))
	c.bePod("firn", "crowd")
	_, err := c.server.Kubectl(`{"apiVersion": "flowcontrol.apiserver.k8s.io/v1", "kind": "PriorityLevelConfiguration", "metadata": {"name": "crowd"},
 "spec": {"type": "Limited", "limited": {"nominalConcurrencyShares": 1, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}}}}
{"apiVersion": "flowcontrol.apiserver.k8s.io/v1", "kind": "FlowSchema", "metadata": {"name": "crowd"},
 "spec": {"priorityLevelConfiguration": {"name": "crowd"}, "matchingPrecedence": 100, "rules": [{
  "subjects": [{"kind": "ServiceAccount", "serviceAccount": {"namespace": "firn", "name": "crowd"}}],
  "resourceRules": [{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"]}]}]}}`, "create", "-f", "-")
	trial.Must(c.T, err)
	c.kubectl("wait flowschema crowd --for=condition=Dangling=False")

	ctx, cancel := context.WithTimeout(c.Context(), 2*trial.Patience)
	defer cancel()
	var starts sync.WaitGroup
	var workers sync.Map
	for range pods {
		s, err := kubestore.New(kubestore.Options{})
		trial.Must(c.T, err)
		c.Cleanup(func() { s.Close() })
		starts.Go(func() {
			gen, err := start(ctx, s)
			if err != nil {
				c.Error(err)
			} else if _, taken := workers.LoadOrStore(gen.Stats().Workers[0], gen); taken {
				c.Error("two pods have one worker")
			}
		})
	}
	starts.Wait()
	for _, gen := range workers.Range {
		gen.(*cachedgen.Generator).Close()
	}
	rejected := regexp.MustCompile(`rejected_requests_total{flow_schema="crowd".*} (\d+)`).FindStringSubmatch(c.kubectl("get --raw /metrics"))
	if rejected == nil {
		c.Fatal("no request got a 429, so nothing was tested")
	}
	c.Logf("%d starts met %s answers of 429", pods, rejected[1])
}
