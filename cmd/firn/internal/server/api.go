package server

import (
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cmd/firn/internal/server/batch"
	"github.com/firn-id/firn/cmd/firn/internal/server/issuer"
	"github.com/firn-id/firn/internal/layout"
)

// A form is a way to answer with IDs.
type form struct {
	contentType []string
	batch.Format
}

var (
	asJSON  = &form{typeJSON, batch.Format{Open: `{"ids":["`, Between: `","`, Close: "\"]}\n"}}
	asLines = &form{typeText, batch.Format{Between: "\n", Close: "\n"}}
)

func (s *Server) serveIDs(w http.ResponseWriter, r *http.Request) {
	n, err := sizeOf(r, batch.Max)
	switch {
	case err != nil:
		s.fail(w, err)
	case n == 1:
		id, err := s.issuer.ID()
		s.answerOne(w, r, int64(id), err)
	default:
		ids, err := s.issuer.IDs(n)
		s.answerBatch(w, r, ids, err)
	}
}

func (s *Server) serveShardIDs(w http.ResponseWriter, r *http.Request) {
	n, err := sizeOf(r, batch.Max)
	key, badKey := s.shardKey(r.PathValue("key"))
	switch {
	case err != nil:
		s.fail(w, err)
	case badKey != nil:
		s.refuse(w, issuer.BadRequest, badKey.Error())
	case n == 1:
		id, err := s.issuer.ShardID(key)
		s.answerOne(w, r, int64(id), err)
	default:
		ids, err := s.issuer.ShardIDs(key, n)
		s.answerBatch(w, r, ids, err)
	}
}

func (s *Server) serveTagIDs(w http.ResponseWriter, r *http.Request) {
	n, err := sizeOf(r, batch.Max)
	switch {
	case err != nil:
		s.fail(w, err)
	case n == 1:
		number, err := s.issuer.Number(r.PathValue("tag"))
		s.answerOne(w, r, number, err)
	default:
		numbers, err := s.issuer.Numbers(r.PathValue("tag"), n)
		s.answerBatch(w, r, numbers, err)
	}
}

func (s *Server) serveRange(w http.ResponseWriter, r *http.Request) {
	n, err := sizeOf(r, batch.MaxRange)
	var first, last int64
	if err == nil {
		first, last, err = s.issuer.Range(r.PathValue("tag"), n)
	}
	if err != nil {
		s.fail(w, err)
		return
	}
	form := `{"first":"%d","last":"%d"}` + "\n"
	f := formOf(r)
	if f == asLines {
		form = "%d\n%d\n"
	}
	w.Header()["Content-Type"] = f.contentType
	_, _ = fmt.Fprintf(w, form, first, last)
}

func (s *Server) answerOne(w http.ResponseWriter, r *http.Request, id int64, err error) {
	if err != nil {
		s.fail(w, err)
		return
	}
	formOf(r).writeOne(w, id)
}

func (s *Server) answerBatch(w http.ResponseWriter, r *http.Request, ids batch.Batch, err error) {
	// On a slow layout the drawing may have used up the time for the answer.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout))
	if err != nil {
		s.fail(w, err)
		return
	}
	f := formOf(r)
	w.Header()["Content-Type"] = f.contentType
	// With the length given, no client takes a cut-off answer for a whole one.
	w.Header().Set("Content-Length", strconv.Itoa(ids.Size(f.Format)))
	_ = ids.Write(w, f.Format)
}

var lines = sync.Pool{New: func() any { return new([64]byte) }}

func (f *form) writeOne(w http.ResponseWriter, id int64) {
	line := lines.Get().(*[64]byte)
	w.Header()["Content-Type"] = f.contentType
	_, _ = w.Write(append(strconv.AppendInt(append(line[:0], f.Open...), id, 10), f.Close...))
	lines.Put(line)
}

// sizeOf returns the n of a request, which is its only parameter.
func sizeOf(r *http.Request, most int) (int, error) {
	if q := r.URL.RawQuery; q == "" || q == "n=1" {
		return 1, nil
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	n := query["n"]
	delete(query, "n")
	switch unknown := checkUnused(query, "give a count as ?n=N and a shard as /v1/shards/{key}/ids"); {
	case unknown != nil:
		return 0, unknown
	case err != nil || len(n) > 1:
		return batch.ParseSize("", most) // for its error
	case len(n) == 0:
		return 1, nil
	default:
		return batch.ParseSize(n[0], most)
	}
}

// checkUnused refuses the parameters that a route has no use for, since its answer
// would not be what was asked for. Those that clients add to get past caches pass.
func checkUnused(query url.Values, remedy string) error {
	for name := range query {
		if !strings.HasPrefix(name, "_") {
			return issuer.Refusal(fmt.Sprintf("unknown parameter %.40q: %s; only a name that starts with _ is ignored", name, remedy))
		}
	}
	return nil
}

// formOf chooses lines only for a client that ranks text/plain above JSON.
// Some, such as axios, list both and expect JSON.
func formOf(r *http.Request) *form {
	if prefers(r, "text/plain", "application/json") {
		return asLines
	}
	return asJSON
}

// prefers reports whether a request's Accept names one media type, and ranks it
// above the other.
func prefers(r *http.Request, one, other string) bool {
	accept := r.Header["Accept"]
	if len(accept) == 0 || len(accept) == 1 && !strings.Contains(accept[0], one) {
		return false
	}
	var qOne, qOther float64
	for item := range strings.SplitSeq(strings.Join(accept, ","), ",") {
		mediaType, params, _ := mime.ParseMediaType(item)
		q, err := strconv.ParseFloat(params["q"], 64)
		if err != nil {
			q = 1
		}
		switch mediaType {
		case one:
			qOne = q
		case other:
			qOther = q
		}
	}
	return qOne > qOther
}

func (s *Server) serveDecode(w http.ResponseWriter, r *http.Request) {
	if err := checkUnused(r.URL.Query(), "this route takes none, and uses the server's layout"); err != nil {
		s.fail(w, err)
		return
	}
	id, err := s.parseID(r.PathValue("id"))
	if err != nil {
		s.refuse(w, issuer.BadRequest, layout.Reason(err))
		return
	}
	w.Header()["Content-Type"] = typeJSON
	_, _ = w.Write(append(s.decoder.AppendJSON(nil, id), '\n'))
}

// parseID reads an ID that fits the server's layout.
func (s *Server) parseID(text string) (firn.ID, error) {
	id, err := firn.ParseID(text)
	if err != nil {
		return 0, err
	}
	return id, s.Settings.Layout.Check(id)
}
