package server

import (
	_ "embed"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/firn-id/firn/cmd/firn/internal/server/issuer"
	"github.com/firn-id/firn/internal/lend"
)

//go:embed openapi.yaml
var openAPI string

// Header values that all answers share; net/http does not change them.
var (
	typeJSON = []string{"application/json"}
	typeText = []string{"text/plain; charset=utf-8"}
	noStore  = []string{"no-store"}
)

// A route is a handler and the methods that it takes.
type route struct {
	serve   http.HandlerFunc
	methods []string
}

// A route that issues refuses HEAD, which keeps link checkers from using up
// numbers that nobody will see.
var (
	reads      = []string{http.MethodGet, http.MethodHead}
	issues     = []string{http.MethodGet}
	leafReads  = []string{http.MethodGet, http.MethodHead, http.MethodPost}
	leafIssues = []string{http.MethodGet, http.MethodPost}
)

// handlers lists every route. A test holds it to the OpenAPI file.
func (s *Server) handlers() map[string]route {
	return map[string]route{
		"/v1/ids":              {s.serveIDs, issues},
		"/v1/tags/{tag}/ids":   {s.serveTagIDs, issues},
		"/v1/shards/{key}/ids": {s.serveShardIDs, issues},
		"/v1/tags/{tag}/range": {s.serveRange, issues},
		"/v1/tags/{tag}/dated": {s.serveDated, issues},
		"/v1/decode/{id}":      {s.serveDecode, reads},
		lend.Path:              {s.serveStore, []string{http.MethodPost}},

		"/api/snowflake/get/{key}":     {s.serveLeafID, leafIssues},
		"/api/snowflake/get/{key}/{$}": {s.serveLeafID, leafIssues},
		"/api/segment/get/{key}":       {s.serveLeafNumber, leafIssues},
		"/api/segment/get/{key}/{$}":   {s.serveLeafNumber, leafIssues},
		"/decodeSnowflakeId":           {s.serveLeafDecode, leafReads},
		"/decodeSnowflakeId/{$}":       {s.serveLeafDecode, leafReads},

		"/{$}":   {s.serveStatus, reads},
		"/cache": {s.serveStatus, reads},
		"/db":    {s.serveStatus, reads},

		"/healthz":      {serveHealth, reads},
		"/readyz":       {s.serveReady, reads},
		"/metrics":      {s.metrics.handler.ServeHTTP, reads},
		"/openapi.yaml": {serveOpenAPI, reads},
	}
}

func (s *Server) routes() *http.ServeMux {
	mux := http.NewServeMux()
	for pattern, route := range s.handlers() {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if !slices.Contains(route.methods, r.Method) {
				w.Header().Set("Allow", strings.Join(route.methods, ", "))
				s.refuse(w, issuer.WrongMethod, "use "+route.methods[0])
				return
			}
			route.serve(w, r)
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		s.refuse(w, issuer.NotFound, "no such route: IDs are at /v1/ids, and /openapi.yaml lists the rest")
	})
	return mux
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header()["Cache-Control"] = noStore
	switch path := r.URL.Path; {
	case path != "/healthz" && path != "/readyz" && !s.admit(w, r):
	case path == "/v1/ids" && r.Method == http.MethodGet: // the hot path skips the mux and its lock
		s.serveIDs(w, r)
	case pathLikeTags[path].tag != "" && r.Method == http.MethodGet:
		r.SetPathValue("tag", pathLikeTags[path].tag)
		pathLikeTags[path].serve(s, w, r)
	case strings.HasPrefix(path, "/v1/shards/") && strings.HasSuffix(path[len("/v1/shards/"):], "/ids") && r.Method == http.MethodGet:
		// The mux would redirect the key ".." to /v1/ids.
		r.SetPathValue("key", path[len("/v1/shards/"):len(path)-len("/ids")])
		s.serveShardIDs(w, r)
	default:
		s.mux.ServeHTTP(w, r)
	}
}

// pathLikeTags are the tags that the mux would take for part of the path: it
// would redirect the first to /v1/ids.
var pathLikeTags = map[string]struct {
	tag   string
	serve func(*Server, http.ResponseWriter, *http.Request)
}{
	"/v1/tags/../ids": {"..", (*Server).serveTagIDs}, "/v1/tags/../dated": {"..", (*Server).serveDated},
	"/v1/tags/./ids": {".", (*Server).serveTagIDs}, "/v1/tags/./dated": {".", (*Server).serveDated},
	"/v1/tags///ids": {"/", (*Server).serveTagIDs}, "/v1/tags///dated": {"/", (*Server).serveDated},
	"/v1/tags/../range": {"..", (*Server).serveRange}, "/v1/tags/./range": {".", (*Server).serveRange},
	"/v1/tags///range": {"/", (*Server).serveRange},
}

func serveOpenAPI(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = io.WriteString(w, openAPI)
}

// fail answers a request for IDs that got none.
func (s *Server) fail(w http.ResponseWriter, err error) {
	code, message := issuer.Explain(err)
	s.refuse(w, code, message)
}

// refuse answers with an error and the status that fits it.
func (s *Server) refuse(w http.ResponseWriter, code issuer.Code, message string) {
	status := http.StatusServiceUnavailable
	switch code {
	case issuer.BadRequest:
		status = http.StatusBadRequest
	case issuer.Unauthorized:
		status = http.StatusUnauthorized
	case issuer.Forbidden:
		status = http.StatusForbidden
	case issuer.NotFound, issuer.UnknownTag:
		status = http.StatusNotFound
	case issuer.WrongMethod:
		status = http.StatusMethodNotAllowed
	default:
		w.Header().Set("Retry-After", "1")
	}
	s.writeError(w, status, code, message)
}

func (s *Server) writeError(w http.ResponseWriter, status int, code issuer.Code, message string) {
	s.metrics.failed(protocolHTTP, code)
	w.Header()["Content-Type"] = typeJSON
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(struct {
		Code  issuer.Code `json:"code"`
		Error string      `json:"error"`
	}{code, message})
}
