package bw_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"airbyte-sap/acceptance-tests/fake/bw"
)

const (
	root    = "/sap/opu/odata/sap/ZTEST_SRV/"
	items   = root + "AttrOfZITEM"
	catalog = "/sap/opu/odata/IWFND/CATALOGSERVICE;v=2/ServiceCollection"
	track   = "Prefer: odata.track-changes"
	byTwo   = "Prefer: odata.maxpagesize=2"
)

var service = bw.Service{Name: "ZTEST_SRV"}

// client talks to a system that has a keyed provider with the rows A to E.
type client struct {
	testing.TB
	system *bw.System
	items  *bw.ODP
}

func start(tb testing.TB, options bw.Options) client {
	system := bw.New(options)
	p := system.AddProvider(service, bw.Provider{Name: "ZITEM", Kind: bw.Attributes,
		Fields: []bw.Field{bw.Key("ID", 4), bw.Char("KIND", 4), bw.KeyFigure("QTY", 0)}})
	for _, id := range []string{"A", "B", "C", "D", "E"} {
		p.Insert(bw.Row{"ID": id, "KIND": "X", "QTY": "5"})
	}
	return client{tb, system, p}
}

func request(target string, headers ...string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, target, nil)
	r.SetBasicAuth(bw.DemoUser, bw.DemoPassword)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Add(name, value)
	}
	return r
}

func (c client) send(r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	c.system.ServeHTTP(w, r)
	return w
}

type page struct {
	*httptest.ResponseRecorder `json:"-"`
	D                          struct {
		Results []map[string]json.RawMessage
		Next    string `json:"__next"`
		Delta   string `json:"__delta"`
	}
	Error struct{ Code string }
}

// get asks for JSON in the right client, by headers, so that the target stays as the test wrote it.
func (c client) get(target string, headers ...string) page {
	c.Helper()
	p := page{ResponseRecorder: c.send(request(target, append(headers, "Accept: application/json", "sap-client: 100")...))}
	if strings.Contains(p.Header().Get("Content-Type"), "json") {
		if err := json.Unmarshal(p.Body.Bytes(), &p); err != nil {
			c.Fatalf("%v in %s", err, p.Body)
		}
	}
	return p
}

// show lists the given fields of each row.
func (p page) show(fields ...string) string {
	var rows []string
	for _, row := range p.D.Results {
		var values []string
		for _, field := range fields {
			values = append(values, strings.Trim(string(row[field]), `"`))
		}
		rows = append(rows, strings.Join(values, "/"))
	}
	return strings.Join(rows, " ")
}

func filtered(path, filter string) string { return path + "?$filter=" + url.PathEscape(filter) }

func equal[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		tb.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Errorf("no %q in %s", part, text)
		}
	}
}
