package source_test

import (
	"context"
	"testing"

	"github.com/tidwall/gjson"

	"airbyte-sap/protocol/failure"
	"airbyte-sap/protocol/source"
)

func TestCommandLines(t *testing.T) {
	for _, c := range []struct {
		job            job
		code           int
		stdout, stderr string
	}{
		{job{"--help"}, 0, "Usage: toy", ""},
		{job{"read", "-h"}, 0, "Usage: toy", ""},
		{job{"--version"}, 0, "toy 1.2.3\n", ""},
		{job{"spec"}, 0, `{"type":"SPEC","spec":{"connectionSpecification":{`, ""},
		{job{}, 2, "", "a command is missing"},
		{job{"write"}, 2, "", `"write" is not a command`},
		{job{"check"}, 2, "", "check needs --config"},
		{job{"check", "config.json"}, 2, "", `does not take the argument "config.json"`},
		{job{"read", "--config", "{}"}, 2, "", "read needs --catalog"},
		{job{"discover", "--streams", "a"}, 2, "", "not defined: -streams"},
	} {
		r := toy{}.run(t, c.job)
		if r.code != c.code || (c.stdout == "") != (r.stdout == "") || (c.stderr == "") != (r.stderr == "") {
			t.Errorf("%v: %+v", c.job, r)
		}
		wantWords(t, r.stdout, c.stdout)
		wantWords(t, r.stderr, c.stderr)
	}
}

func TestAFailedCheckIsAnAnswerNotACrash(t *testing.T) {
	r := toy{check: func() (string, error) { return "", failure.Config("No way with %s", password).Fix("Knock.") }}.run(t, job{"check", "--config", goodConfig})
	if want := `{"type":"CONNECTION_STATUS","connectionStatus":{"status":"FAILED","message":"No way with [secret]. Knock."}}` + "\n"; r.code != 0 || r.stdout != want {
		t.Errorf("got %+v", r)
	}
}

func TestAPanicInCheckIsASystemError(t *testing.T) {
	toy{check: func() (string, error) { panic(password) }}.run(t, job{"check", "--config", goodConfig}).wantFailure(t, "system_error", "panic: [secret]")
}

func TestDiscoverKeepsTheOrderOfColumns(t *testing.T) {
	r := toy{}.run(t, job{"discover", "--config", goodConfig})
	want := `{"id":{"type":["null","integer"],"title":"Id"},"at":{"type":["null","string"],"format":"date-time","airbyte_type":"timestamp_with_timezone"}}`
	if got := r.text("catalog.streams.0.json_schema.properties"); got != want {
		t.Errorf("properties = %s", got)
	}
}

func TestCatalogPrintsOnlyAFileThatReadAccepts(t *testing.T) {
	noisy := toy{
		open: func(s source.Setup) error {
			s.Log.Info("hello", "to", password)
			return nil
		},
		read: func(_ context.Context, _ source.ReadRequest, out *source.Output) error { return write(out, 1) },
	}
	for _, c := range []struct {
		options job
		modes   string
	}{
		{nil, `[["keyed","incremental","append_dedup"],["keyless","incremental","append"],["whole","full_refresh","overwrite"]]`},
		{job{"--streams", " KEYED, ", "--full-refresh"}, `[["keyed","full_refresh","overwrite"]]`},
	} {
		r := noisy.run(t, append(job{"catalog", "--config", goodConfig}, c.options...))
		if got := gjson.Get(r.stdout, "streams.#.[stream.name,sync_mode,destination_sync_mode]").Raw; got != c.modes || !gjson.Valid(r.stdout) {
			t.Errorf("modes = %s in %s", got, r.stdout)
		}
		if r.stderr != "INFO hello to=[secret]\n" {
			t.Errorf("stderr = %q", r.stderr)
		}
		if read := noisy.run(t, job{"read", "--config", goodConfig, "--catalog", r.stdout}); read.code != 0 {
			t.Errorf("read refused it: %s", read.stdout)
		}
	}
	r := toy{}.run(t, job{"catalog", "--config", goodConfig, "--streams", "nope"})
	if r.code != 1 || r.stdout != "" {
		t.Errorf("got %+v", r)
	}
	wantWords(t, r.stderr, `"nope"`, "keyed, keyless, whole")
}
