package odata

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"airbyte-sap/acceptance-tests/fake/wire"
	"airbyte-sap/connectors/internal/rows"
	"airbyte-sap/connectors/internal/transport"
	"airbyte-sap/internal/shared"
	"airbyte-sap/protocol/failure"
)

// answering returns a client whose every request gets the same reply.
func answering(t *testing.T, status int, body []byte) *Client {
	t.Helper()
	network, err := transport.New(transport.Options{RoundTripper: &wire.Transport{Handler: wire.Reply{Status: status, Body: string(body)}}})
	if err != nil {
		t.Fatal(err)
	}
	return New(Settings{
		Base: &url.URL{Scheme: "https", Host: "bw.invalid"}, Network: network, Workers: 1, Log: slog.New(slog.DiscardHandler),
		RequestTimeout: time.Minute, ExtractionTimeout: time.Hour, CheckInterval: time.Second,
	})
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func wantFailure(t *testing.T, err error, kind failure.Kind, words ...string) {
	t.Helper()
	for _, word := range words {
		if !failure.Is(err, kind) || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want a failure of kind %d with %q", err, kind, word)
		}
	}
}

func setsIn(t *testing.T, metadata []byte) []Set {
	t.Helper()
	sets, err := answering(t, http.StatusOK, metadata).Metadata(t.Context(), service)
	if err != nil {
		t.Fatal(err)
	}
	return sets
}

// ordinary wants a service's sets, none of which has a trace of ODP.
func ordinary(t *testing.T, metadata []byte, count int) []Set {
	t.Helper()
	sets := setsIn(t, metadata)
	equal(t, len(sets), count)
	equal(t, slices.ContainsFunc(sets, func(s Set) bool { return s.DeltaLinks != "" || slices.ContainsFunc(s.Properties, Property.IsODQ) }), false)
	return sets
}

func refusal(status int, kind failure.Kind, words ...string) func(*testing.T, []byte) {
	return func(t *testing.T, body []byte) {
		if start := bytes.Index(body, []byte(`{"error"`)); start >= 0 { // a part of a $batch
			body, _, _ = bytes.Cut(body[start:], []byte("\n"))
		}
		_, err := answering(t, status, body).Metadata(t.Context(), service)
		wantFailure(t, err, kind, words...)
	}
}

func recordedPage(t *testing.T, body []byte) {
	var got []string
	e := Extraction{Set: &Set{Service: service, Name: "Set"}, Package: func() error { return nil }, Plan: rows.NewPlan(
		rows.Column{Name: "HierarchyNode", Convert: rows.Text}, rows.Column{Name: "ValidityStartDate", Convert: Date}, rows.Column{Name: "ValidityEndDate", Convert: Date})}
	e.Row = func(row *rows.Row) error {
		data, _, err := row.Rewrite()
		got = append(got, string(data))
		return err
	}
	if _, err := answering(t, http.StatusOK, body).Extract(t.Context(), e); err != nil || len(got) != 10 {
		t.Fatalf("got %d rows, %v", len(got), err)
	}
	equal(t, got[0], `{"HierarchyNode":"0$DE1","ValidityStartDate":"2019-09-25","ValidityEndDate":"9999-12-31"}`)

	var compact bytes.Buffer
	if err := json.Compact(&compact, body); err != nil {
		t.Fatal(err)
	}
	for end := compact.Len() - 1; end >= 0; end -= 1 + (compact.Len()-end)/10 {
		_, err := readFeed(bytes.NewReader(compact.Bytes()[:end]), func(r *rows.Reader) error { return r.Rows(e.Plan, e.Row) })
		wantFailure(t, err, failure.KindTransient, "cut off")
	}
}

var samples = map[string]func(t *testing.T, content []byte){
	"odp_bw_0D_NW_C01_metadata.xml": func(t *testing.T, metadata []byte) {
		sets := setsIn(t, metadata)
		cube := sets[0]
		equal(t, fmt.Sprintln(len(sets), cube.Name, len(cube.Properties), len(cube.Key), cube.DeltaLinks, cube.Subscribed),
			"1 FactsOf0D_NW_C01 26 26 DeltaLinksOfFactsOf0D_NW_C01 SubscribedToFactsOf0D_NW_C01\n")
		equal(t, cube.Properties[0], Property{Name: "CALMONTH", Type: "Edm.String", MaxLength: 6, Label: "Calendar Year/Month", Role: "dimension", Semantics: "yearmonth"})
		equal(t, []bool{cube.Properties[24].IsChangeMode(), cube.Properties[25].IsCounter()}, []bool{true, true})

		_, err := answering(t, http.StatusOK, metadata[:len(metadata)-30]).Metadata(t.Context(), service)
		wantFailure(t, err, failure.KindTransient, "cut off")
	},
	"all_types_metadata.xml": func(t *testing.T, metadata []byte) {
		properties := ordinary(t, metadata, 2)[1].Properties
		equal(t, properties[8], Property{Name: "zcurr", Type: "Edm.Decimal", Precision: 14, Scale: 3, Unit: "zcuky"})
		equal(t, []bool{properties[8].IsMeasure(), properties[12].IsMeasure()}, []bool{true, false})
		equal(t, properties[10].DisplayFormat, "Date")
	},
	"analytical_query_metadata.xml": func(t *testing.T, metadata []byte) {
		results := ordinary(t, metadata, 29)[27]
		equal(t, results.Key, []string{"ID"})
		equal(t, slices.ContainsFunc(results.Properties, Property.IsMeasure), true)
	},
	"cds_glaccount_metadata.xml": func(t *testing.T, metadata []byte) {
		equal(t, ordinary(t, metadata, 4)[0].Key, []string{"GLAccountHierarchy", "HierarchyNode", "ValidityEndDate"})
	},
	"cds_glaccount_page.json": recordedPage,
	"catalog_ServiceCollection.json": func(t *testing.T, body []byte) {
		services, err := answering(t, http.StatusOK, body).Catalog(t.Context())
		if err != nil || len(services) != 21 {
			t.Fatalf("got %d services, %v", len(services), err)
		}
		var names []string
		for _, i := range []int{0, 2, 16, 18} {
			names = append(names, ServiceName(services[i].Path))
		}
		equal(t, names, []string{"EPM_VP_L_BT_30_60_SRV", "EPM_VP_L_DUN_SRV", "/iwfnd/CATALOGSERVICE;v=0002", "/somo/MA_ODATA_SRV"})
	},
	"catalog_service_document.json": func(t *testing.T, body []byte) {
		_, err := answering(t, http.StatusOK, body).Catalog(t.Context())
		wantFailure(t, err, failure.KindTransient, "no results")
	},
	"error_service_not_found.xml": refusal(http.StatusForbidden, failure.KindConfig,
		"/IWFND/MED/170", "transactionid 0DC968D4B56B00F0E0064E99DF3F6E6B", "20230908143954.2993470", "No service found", "/IWFND/MAINT_SERVICE"),
	"error_not_implemented.xml": refusal(http.StatusNotImplemented, failure.KindConfig,
		"/IWBEP/CM_MGW_RT/021, /IWBEP/CX_MGW_NOT_IMPL_EXC", "transactionid AE181B240AA70000E006489348B6C463"),
	"error_json_in_batch.txt": refusal(http.StatusBadRequest, failure.KindSystem,
		"ZCU/100, /IWBEP/CX_MGW_BUSI_EXCEPTION", "transactionid 23F2932D54040110E005FD84A23B406E", "Fout bij wijzigen", "/IWFND/ERROR_LOG"),
}

func TestEveryRecording(t *testing.T) {
	folder := shared.Path(t, "sap-bw/samples")
	files, err := os.ReadDir(folder)
	if err != nil {
		t.Fatal(err)
	}
	files = slices.DeleteFunc(files, func(f os.DirEntry) bool { return f.IsDir() || f.Name() == "SOURCES.md" })
	equal(t, len(files), len(samples))
	for name, test := range samples {
		t.Run(name, func(t *testing.T) {
			content, err := os.ReadFile(filepath.Join(folder, name))
			if err != nil {
				t.Fatal(err)
			}
			synctest.Test(t, func(t *testing.T) { test(t, content) })
		})
	}
}

func TestAnErrorOfAnyBodyKeepsItsStatusAndNoWebPage(t *testing.T) {
	for _, body := range []string{"", "null", `{"error":"text"}`, `{"error":{"code":`, "<error><code>", "<html>MYSAPSSO2=ticket</html>"} {
		_, err := answering(t, http.StatusNotFound, []byte(body)).Metadata(t.Context(), service)
		wantFailure(t, err, failure.KindConfig, "HTTP 404", "base_url")
		equal(t, strings.Contains(err.Error(), "ticket"), false)
	}
}

func TestMetadataPastItsLimitIsRefused(t *testing.T) {
	_, err := answering(t, http.StatusOK, append([]byte("<Edmx>"), bytes.Repeat([]byte(" "), maxMetadataBytes)...)).Metadata(t.Context(), service)
	wantFailure(t, err, failure.KindConfig, "larger than the limit")
}

func TestSubscribedFlagInEitherShape(t *testing.T) {
	for body, want := range map[string]bool{
		`{"d":{"SubscribedToX":{"SubscribedFlag":false}}}`: true, `{"d":{"SubscribedFlag":false}}`: true,
		`{"d":{"SubscribedToX":{"SubscribedFlag":true}}}`: false, `{"d":{}}`: false,
	} {
		got, err := answering(t, http.StatusOK, []byte(body)).IsUnsubscribed(t.Context(), &Set{Service: service, Subscribed: "SubscribedToX"})
		if err != nil || got != want {
			t.Errorf("%s: got %t, %v", body, got, err)
		}
	}
}
