package server

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/firn-id/firn/cmd/firn/internal/server/issuer"
	"github.com/firn-id/firn/internal/layout"
)

// Leaf's form is the decimal and nothing else. A Spring client that wants a Long
// asks for JSON, and can convert nothing that is labelled otherwise.
var asBare, asBareJSON = &form{contentType: typeText}, &form{contentType: typeJSON}

func (s *Server) serveLeafID(w http.ResponseWriter, r *http.Request) {
	id, err := s.issuer.ID()
	s.answerLeaf(w, r, int64(id), err)
}

func (s *Server) serveLeafNumber(w http.ResponseWriter, r *http.Request) {
	number, err := s.issuer.Number(r.PathValue("key"))
	s.answerLeaf(w, r, number, err)
}

// answerLeaf gives every failure the status 500, as Leaf does.
func (s *Server) answerLeaf(w http.ResponseWriter, r *http.Request, id int64, err error) {
	switch {
	case err != nil:
		code, message := issuer.Explain(err)
		s.writeError(w, http.StatusInternalServerError, code, message)
	case prefers(r, "application/json", "text/plain"):
		asBareJSON.writeOne(w, id)
	default:
		asBare.writeOne(w, id)
	}
}

// serveLeafDecode writes the time as Leaf does: Unix milliseconds, then the
// server's local time in brackets. Also as in Leaf, a bad ID gets the status 200
// and an errorMsg, and only a missing one an error status.
func (s *Server) serveLeafDecode(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	if !query.Has("snowflakeId") {
		s.refuse(w, issuer.BadRequest, "give the ID as ?snowflakeId=N")
		return
	}
	w.Header()["Content-Type"] = typeJSON
	id, err := s.parseID(query.Get("snowflakeId"))
	if err != nil {
		s.metrics.failed(protocolHTTP, issuer.BadRequest)
		_ = json.NewEncoder(w).Encode(map[string]string{"errorMsg": "snowflakeId: " + layout.Reason(err)})
		return
	}
	p := s.Settings.Layout.Decode(id)
	_ = json.NewEncoder(w).Encode(struct {
		Timestamp string `json:"timestamp"`
		Worker    int64  `json:"workerId,string"`
		Sequence  int64  `json:"sequenceId,string"`
	}{fmt.Sprintf("%d(%s)", p.Time.UnixMilli(), p.Time.Local().Format("2006-01-02 15:04:05.000")), p.Worker, p.Sequence})
}
