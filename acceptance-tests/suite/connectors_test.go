package suite_test

import (
	"bytes"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"airbyte-sap/acceptance-tests/fake/bw"
	"airbyte-sap/acceptance-tests/fake/tenant"
	"airbyte-sap/acceptance-tests/platform"
	"airbyte-sap/acceptance-tests/suite"
)

var (
	engine   = flag.String("engine", "", "test the images with this container engine, instead of the binaries")
	runFlags = flag.String("run-flags", "", "more flags for the engine's run command")
)

// fakesapURL is where the configs in integration_tests point.
const fakesapURL = "http://127.0.0.1:8480"

// fakes hold what `fakesap -accounts 300 -rows 300` serves.
var fakes = map[string]func() http.Handler{
	platform.CustomerDataCloud: func() http.Handler { return tenant.Demo(1, 300) },
	platform.BW:                func() http.Handler { return bw.Demo(1, 300) },
}

// subject is a real connector, with its plan pointed at a fake.
type subject struct {
	name, folder string
	plan         suite.Plan
	launcher     platform.Launcher
}

func folderOf(connector string) string { return filepath.Join("..", "..", "connectors", connector) }

func newSubject(t *testing.T, name string, fake http.Handler) subject {
	t.Helper()
	s := subject{name: name, folder: folderOf(name)}
	var err error
	if s.plan, err = suite.Load(os.DirFS(s.folder)); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(fake)
	t.Cleanup(server.Close)
	for i, c := range s.plan.Cases {
		if c.Config != nil && gjson.GetBytes(c.Config, "base_url").Str != fakesapURL {
			t.Fatalf("the config of %s %s must have base_url %s", c.Kind, c.Name, fakesapURL)
		}
		s.plan.Cases[i].Config = bytes.ReplaceAll(c.Config, []byte(fakesapURL), []byte(server.URL))
	}
	if *engine != "" {
		s.launcher = platform.Image{Name: s.plan.Image, Engine: *engine, RunFlags: strings.Fields(*runFlags)}
	} else if s.launcher, err = platform.Build(name); err != nil {
		t.Fatal(err)
	}
	return s
}

// connector has the plan's first config, which covers every stream.
func (s subject) connector() platform.Connector {
	return platform.Connector{Launcher: s.launcher, Config: s.plan.Cases[0].Config}
}

func eachConnector(t *testing.T, test func(*testing.T, subject)) {
	for name, fake := range fakes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newSubject(t, name, fake()))
		})
	}
}

func logOutcome(t *testing.T) func(suite.Outcome) {
	return func(o suite.Outcome) {
		fmt.Fprintln(t.Output(), o)
		if o.Verdict == suite.Fail {
			t.Fail()
		}
	}
}

func TestAcceptance(t *testing.T) {
	eachConnector(t, func(t *testing.T, s subject) { suite.Run(t.Context(), s.launcher, s.plan, logOutcome(t)) })
}

// This stands in for the future state of BW's queue.
func TestAcceptanceOfAnUnknownToken(t *testing.T) {
	system := bw.Demo(1, 10)
	connection, err := newSubject(t, platform.BW, system).connector().Connect(t.Context(), platform.Select{Stream: "sales"})
	if err != nil {
		t.Fatal(err)
	}
	if err := connection.Sync(t.Context()).Err(); err != nil {
		t.Fatal(err)
	}
	token := []byte(system.ODP(bw.DemoCube).Tokens(bw.DemoUser)[0])
	connection.SetState("sales", bytes.ReplaceAll(connection.State("sales"), token, append([]byte("D2200"), token[5:]...)))
	r := connection.Sync(t.Context())
	if r.Violations != nil || len(r.Records) > 0 || len(r.Errors) == 0 || r.Errors[0].FailureType != "config_error" {
		t.Errorf("want a config error and no records; got %d records and: %v", len(r.Records), r.Err())
	}
}

// TestWithoutAirbyte follows "Run without Airbyte" in docs/airbyte.md.
func TestWithoutAirbyte(t *testing.T) {
	if *engine == "" {
		t.Skip("it needs the images: run make acceptance")
	}
	eachConnector(t, func(t *testing.T, s subject) {
		dir := t.TempDir()
		save := func(name string, content []byte) {
			if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		run := func(args string) []byte {
			cmd := s.launcher.(platform.Image).Command(t.Context(), []string{"-v", dir + ":/data:ro,z"}, strings.Fields(args)...)
			cmd.Stderr = t.Output()
			out, err := cmd.Output()
			if err != nil {
				t.Fatalf("%s: %v\n%.2000s", args, err, out)
			}
			return out
		}
		save("config.json", s.plan.Cases[0].Config)
		save("catalog.json", run("catalog --config /data/config.json --streams "+map[string]string{platform.BW: "sales", platform.CustomerDataCloud: "accounts"}[s.name]))
		const read, record = "read --config /data/config.json --catalog /data/catalog.json --state /data/state.jsonl", `"type":"RECORD"`
		save("state.jsonl", nil)
		first := run(read)
		var states []byte
		for line := range bytes.Lines(first) {
			if bytes.HasPrefix(line, []byte(`{"type":"STATE"`)) {
				states = append(states, line...)
			}
		}
		save("state.jsonl", states)
		if before, after := bytes.Count(first, []byte(record)), bytes.Count(run(read), []byte(record)); before != 300 || after != 0 {
			t.Errorf("%d records and then %d, want 300 and 0", before, after)
		}
	})
}
