package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"airbyte-sap/acceptance-tests/fake/bw"
	"airbyte-sap/acceptance-tests/fake/tenant"
)

// step is longer than the connectors' default safety lags, so the next sync sees every change.
const step = 20 * time.Minute

// systems routes by hand, because a ServeMux would redirect paths that it finds untidy.
type systems struct {
	site      *tenant.Tenant
	warehouse *bw.System
	changing  sync.Mutex
}

func (s *systems) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case strings.HasPrefix(r.URL.Path, "/sap/"):
		s.warehouse.ServeHTTP(w, r)
	case r.URL.Path != "/fake/change":
		s.site.ServeHTTP(w, r)
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "Use POST to change the data.", http.StatusMethodNotAllowed)
	default:
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = io.WriteString(w, s.change())
	}
}

func (s *systems) change() string {
	s.changing.Lock()
	defer s.changing.Unlock()
	report := labelled("Customer Data Cloud", s.site.DemoChange()) + labelled("BW", s.warehouse.DemoChange())
	s.site.Advance(step)
	s.warehouse.Advance(step)
	return report + fmt.Sprintf("Both clocks moved on by %.0f minutes.\n", step.Minutes())
}

func labelled(system, lines string) string {
	var out strings.Builder
	for line := range strings.Lines(lines) {
		fmt.Fprintf(&out, "%s: %s\n", system, strings.TrimSpace(line))
	}
	return out.String()
}
