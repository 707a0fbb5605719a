package server

import (
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/firn-id/firn/cmd/firn/internal/server/batch"
)

func (s *Server) serveDated(w http.ResponseWriter, r *http.Request) {
	n, err := sizeOf(r, batch.Max)
	if err != nil {
		s.fail(w, err)
		return
	}
	texts, err := s.issuer.Dated(r.PathValue("tag"), n)
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout))
	if err != nil {
		s.fail(w, err)
		return
	}
	f := formOf(r)
	if f == asJSON {
		texts.Head, texts.Tail = inJSON(texts.Head), inJSON(texts.Tail)
	}
	w.Header()["Content-Type"] = f.contentType
	w.Header().Set("X-Content-Type-Options", "nosniff") // a pattern may look like markup
	w.Header().Set("Content-Length", strconv.Itoa(texts.Size(f.Format)))
	_ = texts.Write(w, f.Format)
}

// inJSON escapes text for the inside of a JSON string.
func inJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted[1 : len(quoted)-1])
}
