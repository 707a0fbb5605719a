package server

import (
	"net/http"
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/firn-id/firn/cmd/firn/internal/server/issuer"
	"github.com/firn-id/firn/cmd/firn/internal/version"
	"github.com/firn-id/firn/firnprom"
)

const (
	protocolHTTP  = "http"
	protocolRESP  = "resp"
	protocolPprof = "pprof"
)

// metrics has no label whose value a client chooses.
type metrics struct {
	handler         http.Handler
	connections     *prometheus.GaugeVec
	refused, errors *prometheus.CounterVec
}

func newMetrics(cfg Config) *metrics {
	m := &metrics{
		connections: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "firn_server_connections", Help: "Clients connected now.",
		}, []string{"protocol"}),
		refused: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "firn_server_refused_connections_total", Help: "Connections closed at once because too many were open.",
		}, []string{"protocol"}),
		errors: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "firn_server_errors_total", Help: "Requests answered with an error.",
		}, []string{"protocol", "code"}),
	}
	// A series that appears with its first event hides that event from rate().
	for _, code := range issuer.Codes() {
		m.errors.WithLabelValues(protocolHTTP, string(code))
		m.errors.WithLabelValues(protocolRESP, string(code))
	}
	reg := prometheus.NewRegistry()
	reg.MustRegister(
		m.connections, m.refused, m.errors,
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "firn_build_info", Help: "Always 1. The labels give the versions of firn and of the Go that built it.",
			ConstLabels: prometheus.Labels{"version": version.String(), "goversion": runtime.Version()},
		}, func() float64 { return 1 }),
		firnprom.NewSetCollector(cfg.Counters),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	if !cfg.countersOnly() { // whose figures would raise alerts
		reg.MustRegister(firnprom.NewCollector(cfg.Generator))
	}
	// Without gzip, whose state would cost a megabyte for each scrape.
	m.handler = promhttp.HandlerFor(reg, promhttp.HandlerOpts{DisableCompression: true, MaxRequestsInFlight: 8})
	return m
}

func (m *metrics) failed(protocol string, code issuer.Code) {
	m.errors.WithLabelValues(protocol, string(code)).Inc()
}
