package main

import (
	"encoding/json"
	"log"
	"net/http"
	"sync"
	"time"

	"github.com/firn-id/firn"
)

type order struct {
	ID       firn.ID   `json:"id"` // a string in JSON, so that no browser rounds it
	Invoice  int64     `json:"invoice"`
	Placed   time.Time `json:"placed"`
	Item     string    `json:"item"`
	Quantity int       `json:"quantity"`
}

// A shop takes a firn.Generator, so that its tests can give it firntest's.
type shop struct {
	ids         firn.Generator
	nextInvoice func() (int64, error)

	mu     sync.Mutex
	orders map[firn.ID]order
}

func newShop(ids firn.Generator, nextInvoice func() (int64, error)) *shop {
	return &shop{ids: ids, nextInvoice: nextInvoice, orders: map[firn.ID]order{}}
}

func (s *shop) routes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /orders", s.place)
	mux.HandleFunc("GET /orders/{id}", s.show)
	return mux
}

func (s *shop) place(w http.ResponseWriter, r *http.Request) {
	var o order
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 4096)).Decode(&o)
	if err != nil || o.Item == "" || o.Quantity < 1 {
		http.Error(w, `send an order such as {"item":"skis","quantity":2}`, http.StatusBadRequest)
		return
	}

	// Both come from memory. They fail once the store has been down for longer
	// than the reservation lasts, and then there is no safe substitute.
	if o.ID, err = s.ids.Next(); err == nil {
		o.Invoice, err = s.nextInvoice()
	}
	if err != nil {
		log.Println("refusing an order:", err)
		http.Error(w, "try again shortly", http.StatusServiceUnavailable)
		return
	}
	o.Placed = firn.Layout{}.Decode(o.ID).Time // the ID holds the time

	s.mu.Lock()
	s.orders[o.ID] = o
	s.mu.Unlock()
	w.Header().Set("Location", "/orders/"+o.ID.String())
	writeOrder(w, http.StatusCreated, o)
}

func (s *shop) show(w http.ResponseWriter, r *http.Request) {
	id, err := firn.ParseID(r.PathValue("id"))
	s.mu.Lock()
	o, ok := s.orders[id]
	s.mu.Unlock()
	if err != nil || !ok {
		http.NotFound(w, r)
		return
	}
	writeOrder(w, http.StatusOK, o)
}

func writeOrder(w http.ResponseWriter, status int, o order) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(o) // the client has left if this fails
}
