package store

import (
	"strings"

	"github.com/firn-id/firn/store/internal/storeurl"
	"github.com/firn-id/firn/store/kubestore"
)

// ownPod is the URL that leaves everything to the pod.
const ownPod = "kubernetes:"

func openKubernetes(url string) (Store, error) {
	const forms = "write kubernetes: or kubernetes:///NAMESPACE in a pod, and elsewhere kubernetes://host:port/NAMESPACE?token_file=FILE&ca_file=FILE"
	if _, rest, _ := strings.Cut(url, ":"); strings.EqualFold(url, ownPod) {
		url += "//"
	} else if !strings.HasPrefix(rest, "//") {
		return nil, storeurl.Bad(forms)
	}
	u, err := storeurl.Parse(url)
	if err != nil {
		return nil, err
	}
	if len(u.Hosts) > 1 || u.User != "" || u.Password != "" {
		return nil, storeurl.Bad(forms)
	}
	opts := kubestore.Options{Server: strings.Join(u.Hosts, ""), Namespace: u.Path, TokenFile: u.Take("token_file"), CAFile: u.Take("ca_file")}
	if err := u.Done("token_file and ca_file"); err != nil {
		return nil, err
	}
	s, err := kubestore.New(opts)
	if err != nil {
		return nil, storeurl.Bad("%w; %s", err, forms)
	}
	return s, nil
}
