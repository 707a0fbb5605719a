package server

import (
	"context"
	_ "embed"
	"errors"
	"html/template"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cmd/firn/internal/preflight"
	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/claim"
	"github.com/firn-id/firn/internal/layout"
	"github.com/firn-id/firn/internal/reserve"
	"github.com/firn-id/firn/segment"
)

const (
	surveyTimeout = 3 * time.Second
	maxRows       = 1024 // in each table
)

//go:embed status.html
var statusHTML string

// statusTemplate is parsed on first use, to spare the other commands.
var statusTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("status").Funcs(template.FuncMap{
		"stamp":  func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05.000") },
		"span":   preflight.Span,
		"reason": layout.Reason,
		"last":   func(r segment.Range) int64 { return r.End - 1 },
	}).Parse(statusHTML))
})

// A statusPage is all that the template shows.
type statusPage struct {
	Host, Store, Namespace, Layout string
	Unready                        string
	Err                            error // why no ID can be issued
	Stats                          firn.Stats

	Query     string // what was typed into the box
	Parts     firn.Parts
	DecodeErr error
	ID        firn.ID
	Maker     *reserve.Holder // nil if unknown

	Findings              []checkup.Finding
	Workers               []workerRow
	Tags                  []tagRow
	MoreWorkers, MoreTags int // rows left out
	WorkersErr, TagsErr   error
}

type workerRow struct {
	claim.Worker
	Mine bool
}

// A tagRow has the stored tag, this server's counter of it, or both.
type tagRow struct {
	Name   string
	Stored *segment.Tag
	Open   *segment.Stats
	Dated  *segment.Stats // this server's dated numbers of it
}

// serveStatus shows what the server knows by itself even when the store is down.
func (s *Server) serveStatus(w http.ResponseWriter, r *http.Request) {
	p := statusPage{
		Store: s.StoreName, Namespace: s.Settings.Namespace, Layout: s.Settings.Layout.String(),
		Unready: s.unready(), Err: s.Generator.Err(), Stats: s.Generator.Stats(),
		Query: strings.TrimSpace(r.URL.Query().Get("id")),
	}
	p.Host, _ = os.Hostname()
	if p.Query != "" {
		p.ID, p.DecodeErr = s.parseID(p.Query)
		p.Parts = s.Settings.Layout.Decode(p.ID)
	}
	s.survey(r.Context(), &p)

	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; frame-ancestors 'none'")
	switch {
	case p.DecodeErr != nil:
		w.WriteHeader(http.StatusBadRequest)
	case p.WorkersErr != nil && !s.countersOnly() || p.TagsErr != nil:
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	if err := statusTemplate().Execute(w, p); err != nil {
		panic(http.ErrAbortHandler) // half a page must not pass for a whole one
	}
}

// survey fills the tables. One request at a time reads the store, so that the
// page cannot crowd out the reservations.
func (s *Server) survey(ctx context.Context, p *statusPage) {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	var (
		result preflight.Result
		tags   []segment.Tag
	)
	select {
	case s.surveying <- struct{}{}:
		var both sync.WaitGroup
		both.Go(func() { result = preflight.Run(ctx, s.Settings.Store, s.StoreName, s.Settings.Namespace) })
		tags, p.TagsErr = s.Counters.List(ctx)
		both.Wait()
		<-s.surveying
		p.Findings, p.WorkersErr = result.Findings, result.Err
	case <-ctx.Done():
		p.WorkersErr = errors.New("the store is still busy with another request for this page")
		p.TagsErr = p.WorkersErr
	}
	if p.Query != "" && p.DecodeErr == nil {
		p.Maker = result.Space.HolderOf(p.ID)
	}
	p.Workers, p.MoreWorkers = firstRows(workerRows(result.Space.Workers, p.Stats.Workers))
	p.Tags, p.MoreTags = firstRows(tagRows(tags, s.Counters.Stats()))
}

// workerRows puts the workers in use first.
func workerRows(workers []claim.Worker, mine []int64) []workerRow {
	var taken, free []workerRow
	for _, w := range workers {
		if row := (workerRow{w, slices.Contains(mine, w.Number)}); w.State == claim.Free {
			free = append(free, row)
		} else {
			taken = append(taken, row)
		}
	}
	return append(taken, free...)
}

func tagRows(stored []segment.Tag, open []segment.Stats) []tagRow {
	rows, index := make([]tagRow, len(stored)), map[string]int{}
	for i := range stored {
		rows[i], index[stored[i].Name] = tagRow{Name: stored[i].Name, Stored: &stored[i]}, i
	}
	for i := range open {
		at, ok := index[open[i].Tag]
		if !ok {
			at, rows = len(rows), append(rows, tagRow{Name: open[i].Tag})
		}
		if rows[at].Dated = open[i].Dated; !onlyDated(open[i]) {
			rows[at].Open = &open[i]
		}
	}
	return rows
}

// onlyDated reports whether an entry of Set.Stats has no counter of the tag's own.
func onlyDated(t segment.Stats) bool {
	return t == segment.Stats{Tag: t.Tag, LostWrites: t.LostWrites, Dated: t.Dated} && t.Dated != nil
}

func firstRows[Row any](rows []Row) (first []Row, more int) {
	n := min(len(rows), maxRows)
	return slices.Clone(rows[:n]), len(rows) - n
}
