package server

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/firn-id/firn/cmd/firn/internal/server/issuer"
	"github.com/firn-id/firn/internal/lend"
)

// admit reports whether a request may be served, and answers it if not.
func (s *Server) admit(w http.ResponseWriter, r *http.Request) bool {
	tokens, whose := s.Tokens, "the server's"
	lending := s.Lender != nil && r.URL.Path == lend.Path
	if lending {
		tokens, whose = s.StoreTokens, "the lent store's"
	}
	switch {
	case fromOtherSite(r):
		s.refuse(w, issuer.Forbidden, "pages of other sites may not call firn: call it from your back end, or type its address")
		return false
	case lending || !tokens.Empty():
		if tokens.Has([]byte(tokenOf(r))) {
			return true
		}
		w.Header()["Www-Authenticate"] = []string{`Bearer realm="firn"`, `Basic realm="firn: the token is the password"`}
		s.refuse(w, issuer.Unauthorized, "send one of "+whose+" tokens in the header Authorization: Bearer TOKEN")
		return false
	case !s.AnyHost && !s.knownHost(r.Host):
		s.refuse(w, issuer.Forbidden, fmt.Sprintf("unknown host %.80q: use localhost, or name it in the server's --hosts", r.Host))
		return false
	}
	return true
}

// tokenOf also takes the password of Basic authentication, which is what
// browsers and "go tool pprof" can send.
func tokenOf(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	_, password, _ := r.BasicAuth()
	return password
}

// fromOtherSite reports whether a browser says that a foreign page caused the
// request. Such a page could not read the answer, but it could use up counters.
// A link to the status page is fine.
func fromOtherSite(r *http.Request) bool {
	if site := r.Header["Sec-Fetch-Site"]; len(site) > 0 {
		link := r.Header.Get("Sec-Fetch-Dest") == "document" && slices.Contains([]string{"/", "/cache", "/db"}, r.URL.Path)
		return site[0] != "same-origin" && site[0] != "none" && !link
	}
	if origin := r.Header["Origin"]; len(origin) > 0 {
		_, host, _ := strings.Cut(origin[0], "://")
		return !strings.EqualFold(host, r.Host)
	}
	return false
}

// knownHost defeats DNS rebinding, where a page reaches a loopback server
// under its own site's name. No site controls an IP address or localhost.
func (s *Server) knownHost(host string) bool {
	if i := strings.LastIndexByte(host, ':'); i > strings.LastIndexByte(host, ']') {
		host = host[:i]
	}
	if host == "127.0.0.1" || host == "localhost" || host == "" {
		return true
	}
	if _, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return true
	}
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	return host == "localhost" || strings.HasSuffix(host, ".localhost") ||
		slices.ContainsFunc(s.Hosts, func(h string) bool { return strings.EqualFold(h, host) })
}
