// Package names holds the rules for namespaces, keys and values that every
// store shares, so that a name is accepted or refused alike on all of them.
package names

import (
	"fmt"
	"strings"
)

const (
	// MaxKey and MaxValue are the limits of firn.Store, in bytes.
	MaxKey   = 200
	MaxValue = 64 << 10

	// NamespaceRule says which names Namespace accepts.
	NamespaceRule = "use 1 to 64 of a-z, 0-9, _ and -"

	maxNamespace = 64
	plain        = "abcdefghijklmnopqrstuvwxyz0123456789_-"
)

// AboutKey is no record's key, since it is in no namespace. firn's stores answer a Load of it
// with what they have to say of themselves, which so passes through any wrapper. Those that
// serve one host say which namespaces they create on first use.
const (
	AboutKey     = "firn-standing"
	CreatesAny   = `{"creates":"any"}`
	CreatesFirst = `{"creates":"first"}`
)

// IdentityKey holds the random name of a store that is lent. It is in no namespace, and so
// out of a borrower's reach.
const IdentityKey = "firn-identity"

// Namespace checks a namespace's name and returns it, or the default for an
// empty one. All keys of a namespace start with its name and a slash.
func Namespace(name string) (string, error) {
	if name == "" {
		return "default", nil
	}
	if len(name) > maxNamespace || strings.Trim(name, plain) != "" {
		return "", fmt.Errorf("firn: namespace %.80q: %s", name, NamespaceRule)
	}
	return name, nil
}

// CheckPrefix checks the argument of Store.List.
func CheckPrefix(prefix string) error {
	if len(prefix) > MaxKey || strings.Trim(prefix, plain+"/") != "" {
		return fmt.Errorf("firn: store key %.80q: use up to %d of a-z, 0-9, _, - and /", prefix, MaxKey)
	}
	return nil
}

// CheckKey checks the argument of Store.Load.
func CheckKey(key string) error {
	if key == "" {
		return fmt.Errorf("firn: a store key cannot be empty")
	}
	return CheckPrefix(key)
}

// CheckSwap checks the arguments of Store.CompareAndSwap.
func CheckSwap(key string, value []byte) error {
	if len(value) == 0 || len(value) > MaxValue {
		return fmt.Errorf("firn: store value of %d bytes: use 1 to %d", len(value), MaxValue)
	}
	return CheckKey(key)
}
