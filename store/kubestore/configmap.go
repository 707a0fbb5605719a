package kubestore

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
)

const (
	// format is the version of what this file describes. A later one must keep the
	// names and labels, so that this one finds its records and refuses them.
	format = 1
	// maxDepth is how many of a key's folders have a label.
	maxDepth = 4
)

// A configMap holds one record. It has no owner, and no label that Argo CD, Flux or Helm prune by.
type configMap struct {
	Kind     string `json:"kind"`
	Metadata struct {
		Name     string            `json:"name"`
		Labels   map[string]string `json:"labels"`
		Continue string            `json:"continue,omitempty"` // of a page
	} `json:"metadata"`
	Data struct {
		Format string `json:"format"`
		Key    string `json:"key"`
	} `json:"data"`
	BinaryData struct {
		Value []byte `json:"value"`
	} `json:"binaryData"`
}

func newConfigMap(key string, value []byte) configMap {
	m := configMap{Kind: "ConfigMap"}
	m.Metadata.Name, m.Metadata.Labels = nameOf(key), map[string]string{}
	for depth, folder := range folders(key) {
		m.Metadata.Labels[label(depth)] = nameOf(folder)
	}
	m.Data.Format, m.Data.Key, m.BinaryData.Value = strconv.Itoa(format), key, value
	return m
}

// value returns the record, which is that of m.Data.Key.
func (m configMap) value() ([]byte, error) {
	switch version, _ := strconv.Atoi(m.Data.Format); {
	case version > format:
		return nil, fmt.Errorf("the ConfigMap %s has format version %d, and this firn reads up to %d; upgrade firn", m.Metadata.Name, version, format)
	case version != format || nameOf(m.Data.Key) != m.Metadata.Name || len(m.BinaryData.Value) == 0:
		return nil, fmt.Errorf("the ConfigMap %s is damaged, or a copy under another name: repair it; removing a record forgets what it reserved, which can repeat IDs", m.Metadata.Name)
	}
	return m.BinaryData.Value, nil
}

var dashes = strings.NewReplacer("/", "-", "_", "-")

// nameOf returns a text that is valid as a name and as a label's value: at most 63 bytes.
func nameOf(key string) string {
	sum := sha256.Sum256([]byte(key))
	return fmt.Sprintf("firn-%.33s-%x", dashes.Replace(key), sum[:12])
}

// folders returns those that hold a key or a prefix, from the root down: "", "ns/", "ns/workers/".
func folders(key string) []string {
	found := []string{""}
	for i, c := range key {
		if c == '/' && len(found) <= maxDepth {
			found = append(found, key[:i+1])
		}
	}
	return found
}

func label(depth int) string { return "firn/folder" + strconv.Itoa(depth) }
