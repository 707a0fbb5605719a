// Package storeurl parses the URLs of store servers. Unlike net/url it takes
// several hosts, and its errors never repeat what may be a password.
package storeurl

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ErrBad is wrapped by every error for a malformed URL.
var ErrBad = errors.New("firn: bad store URL")

// Bad returns an error that wraps ErrBad.
func Bad(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrBad, fmt.Errorf(format, args...))
}

const (
	maxLength = 8 << 10
	hidden    = "xxxxx"
	escapeTip = "in a user, password or parameter, write @ / ? # & and % as %40 %2F %3F %23 %26 and %25"
)

// A URL is scheme://[user[:password]@]host[:port][,host[:port]...][/path][?name=value&...].
type URL struct {
	Scheme         string
	User, Password string
	Hosts          []string // as written; may be none
	Path           string   // without its first slash
	params         map[string]string
}

var (
	schemeForm = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+]{0,15}://`)
	hostForm   = regexp.MustCompile(`^(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::(\d{1,5}))?$`)
	paramForm  = regexp.MustCompile(`^[\w.-]{1,64}$`)
	secretName = regexp.MustCompile(`(?i)pass|pwd|secret|token`)
	// straySecret is a secret after a mistyped separator, where Redact would miss it.
	straySecret = regexp.MustCompile(`(?i)[?&;, ][\w.-]*(?:pass|pwd|secret|token)[\w.-]*=`)
)

// Parse parses the URL of a server.
func Parse(raw string) (*URL, error) {
	scheme := schemeForm.FindString(raw)
	if scheme == "" || len(raw) > maxLength {
		return nil, Bad("use scheme://user:password@host:port/path, of at most %d bytes", maxLength)
	}
	u := &URL{Scheme: strings.ToLower(strings.TrimSuffix(scheme, "://")), params: map[string]string{}}
	rest, query, _ := strings.Cut(raw[len(scheme):], "?")
	hosts, path, _ := strings.Cut(rest, "/")
	// Either is the sign of a password whose first half would pass for a host.
	if strings.Contains(path+query, "@") || strings.Contains(raw, "#") {
		return nil, Bad("%s", escapeTip)
	}
	if slices.ContainsFunc(append(strings.Split(query, "&"), path), straySecret.MatchString) {
		return nil, Bad("put ? before the first parameter and & between the others")
	}
	escaped := true
	unescape := func(s string) string {
		s, err := url.PathUnescape(s)
		escaped = escaped && err == nil
		return s
	}
	if at := strings.LastIndex(hosts, "@"); at >= 0 {
		user, password, _ := strings.Cut(hosts[:at], ":")
		u.User, u.Password, hosts = unescape(user), unescape(password), hosts[at+1:]
	}
	u.Path = unescape(path)
	if hosts != "" {
		u.Hosts = strings.Split(hosts, ",")
	}
	for i, host := range u.Hosts {
		if !validHost(host) {
			return nil, Bad("host %d is not NAME, NAME:PORT or [IPv6]:PORT with a port from 1 to 65535", i+1)
		}
	}
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || !paramForm.MatchString(name) {
			return nil, Bad("a parameter is not name=value; %s", escapeTip)
		}
		if u.Has(name) {
			return nil, Bad("the parameter %s is given twice", name)
		}
		u.params[name] = unescape(value)
	}
	if !escaped {
		return nil, Bad("%s", escapeTip)
	}
	return u, nil
}

func validHost(host string) bool {
	match := hostForm.FindStringSubmatch(host)
	if match == nil || match[1] == "" {
		return match != nil
	}
	port, err := strconv.ParseUint(match[1], 10, 16)
	return err == nil && port > 0
}

// Addrs returns each host with its port, or with the default one.
func (u *URL) Addrs(defaultPort int) ([]string, error) {
	if len(u.Hosts) == 0 {
		return nil, Bad("name a host, as in %s://localhost:%d", u.Scheme, defaultPort)
	}
	addrs := slices.Clone(u.Hosts)
	for i, host := range addrs {
		if _, _, err := net.SplitHostPort(host); err != nil {
			addrs[i] = host + ":" + strconv.Itoa(defaultPort)
		}
	}
	return addrs, nil
}

// Has reports whether a parameter is given and not yet taken.
func (u *URL) Has(name string) bool {
	_, ok := u.params[name]
	return ok
}

// Default adds a parameter unless it is given.
func (u *URL) Default(name, value string) {
	if !u.Has(name) {
		u.params[name] = value
	}
}

// Take removes a parameter and returns its value, if any.
func (u *URL) Take(name string) string {
	defer delete(u.params, name)
	return u.params[name]
}

// TakeBool is Take for a parameter that is true or false.
func (u *URL) TakeBool(name string) (bool, error) {
	if !u.Has(name) {
		return false, nil
	}
	value, err := strconv.ParseBool(u.Take(name))
	if err != nil {
		return false, Bad("the parameter %s is true or false", name)
	}
	return value, nil
}

// Done refuses a parameter that nobody has taken; known lists the valid ones.
func (u *URL) Done(known string) error {
	if len(u.params) > 0 {
		return Bad("unknown parameter %s: %s:// takes %s", slices.Min(slices.Collect(maps.Keys(u.params))), u.Scheme, known)
	}
	return nil
}

// Query returns the parameters that are not yet taken, escaped.
func (u *URL) Query() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(u.params)) {
		pairs = append(pairs, name+"="+escape(u.params[name]))
	}
	return strings.Join(pairs, "&")
}

func escape(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }

// Reveal returns the URL with its password and the parameters not yet taken.
func (u *URL) Reveal() string {
	text := u.Scheme + "://" + escape(u.User)
	if u.Password != "" {
		text += ":" + escape(u.Password)
	}
	if u.User != "" || u.Password != "" {
		text += "@"
	}
	text += strings.Join(u.Hosts, ",")
	if u.Path != "" {
		text += "/" + strings.ReplaceAll(escape(u.Path), "%2F", "/")
	}
	if len(u.params) > 0 {
		text += "?" + u.Query()
	}
	return text
}

// Redact returns a URL without its secrets. Of one that does not parse, where
// a secret could be anywhere, it keeps only the scheme.
func Redact(raw string) string {
	u, err := Parse(raw)
	if err != nil {
		return schemeForm.FindString(raw) + hidden
	}
	if u.Password != "" {
		u.Password = hidden
	} else if u.User != "" && strings.HasPrefix(u.Scheme, "redis") {
		u.User = hidden // redis-cli reads a lone word as the password
	}
	for name := range u.params {
		if secretName.MatchString(name) {
			u.params[name] = hidden
		}
	}
	return u.Reveal()
}
