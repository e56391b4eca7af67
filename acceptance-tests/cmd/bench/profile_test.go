package main

import (
	"bytes"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	bw "airbyte-sap/connectors/source-sap-bw"
	customerdatacloud "airbyte-sap/connectors/source-sap-customer-data-cloud"
	"airbyte-sap/protocol/source"
)

// These run a connector in process on the bytes of make bench, for -cpuprofile and -benchmem.

func BenchmarkAccounts(b *testing.B) {
	benchmarkRead(b, customerdatacloud.Connector(nil), accountsSubject(renderAccounts()))
}

func BenchmarkCube(b *testing.B) { benchmarkRead(b, bw.Connector(nil), cubeSubject(renderCube())) }

func benchmarkRead(b *testing.B, c source.Connector, s subject) {
	const rows = 200_000
	server := httptest.NewServer(s.server(rows))
	defer server.Close()
	file := func(name string, content []byte) string {
		path := filepath.Join(b.TempDir(), name)
		if err := os.WriteFile(path, content, 0o600); err != nil {
			b.Fatal(err)
		}
		return path
	}
	run := func(stdout io.Writer, args ...string) {
		if code := source.Run(b.Context(), c, args, stdout, os.Stderr); code != 0 {
			b.Fatalf("%s exited with %d", args[0], code)
		}
	}
	config := file("config.json", []byte(s.config(server.URL)))
	var printed bytes.Buffer
	run(&printed, "catalog", "--config", config, "--streams", s.stream)
	catalog := file("catalog.json", printed.Bytes())
	b.SetBytes(int64(rows * s.rowBytes))
	for b.Loop() {
		run(io.Discard, "read", "--config", config, "--catalog", catalog)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
}
