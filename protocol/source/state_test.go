package source_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"airbyte-sap/protocol/source"
)

// resumer logs the position that it would resume from.
var resumer = toy{read: func(_ context.Context, req source.ReadRequest, out *source.Output) error {
	var p position
	found, err := req.State(2, &p)
	out.Log.Warn(fmt.Sprint(found, p.At))
	return err
}}

func saved(stream, state string) string {
	return fmt.Sprintf(`{"type":"STREAM","stream":{"stream_descriptor":{"name":%q},"stream_state":%s}}`, stream, state)
}

func printed(state string) string { return `{"type":"STATE","state":` + state + "}\r\n" }

func TestStateFiles(t *testing.T) {
	seven, eight := saved("a", `{"version":1,"at":7}`), saved("a", `{"version":2,"at":8}`)
	for file, want := range map[string]string{
		"": "false 0", "\r\n": "false 0", "[]": "false 0", "{}": "false 0", "null": "false 0",
		"[" + saved("a", "null") + "]":                                    "false 0",
		"[" + saved("a", "{ }") + "]":                                     "false 0",
		`[{"type":"STREAM","stream":{"stream_descriptor":{"name":"a"}}}]`: "false 0",
		"[" + saved("b", `{"version":99}`) + "]":                          "false 0",
		"\uFEFF[" + seven + "]":                                           "true 7",
		seven:                                                             "true 7",
		printed(seven) + `{"type":"LOG","log":{}}` + "\n\n" + printed(eight) + printed(saved("b", "{}")): "true 8",
	} {
		r := resumer.run(t, append(readJob("a"), "--state", file))
		if got := r.all("log.message"); r.code != 0 || got[0] != "a: "+want {
			t.Errorf("%q: exit code %d, log %q, want %s", file, r.code, got, want)
		}
	}
}

func TestBadStateIsNeverASilentRestart(t *testing.T) {
	good := saved("a", `{"version":1,"at":7}`)
	for file, want := range map[string]string{
		"[" + good:                          "cut off",
		printed(good) + printed(good)[:50]:  "cut off",
		"[" + good + "]]":                   "not valid JSON",
		"garbage":                           "not valid JSON",
		"7":                                 "wrong shape",
		`{"at":7}`:                          "something other than the per-stream states",
		`[{"type":"GLOBAL","global":{}}]`:   "something other than the per-stream states",
		`[{"type":"STREAM"}]`:               "something other than the per-stream states",
		printed(`{"data":{"at":7}}`):        "something other than the per-stream states",
		saved("a", `{"version":3,"new":1}`): "format version 3",
		saved("a", `{"at":"seven"}`):        "/at has the wrong type",
		saved("a", `{"position":7}`):        `"position" is unknown`,
		saved("a", `[7]`):                   "corrupt",
		strings.Repeat(" ", 33<<20):         "larger than the limit of 32 MiB",
	} {
		r := resumer.run(t, append(readJob("a"), "--state", file))
		r.wantFailure(t, "config_error", want)
		if states := r.all("state"); len(states) > 0 {
			t.Errorf("%.80q was overwritten by %s", file, states)
		}
	}
}

func TestAFullRefreshGetsNoState(t *testing.T) {
	catalog := `{"streams":[{"stream":{"name":"a"},"sync_mode":" Full_Refresh "}]}`
	r := resumer.run(t, job{"read", "--config", goodConfig, "--catalog", catalog, "--state", saved("a", `{"at":7}`)})
	if r.all("log.message")[0] != "a: false 0" || r.text("state.stream.stream_state") != "{}" {
		t.Errorf("got %s", r.stdout)
	}
}

func TestBadCatalogs(t *testing.T) {
	const a = `{"stream":{"name":"a"},"sync_mode":"incremental"}`
	for catalog, want := range map[string]string{
		`{"type":"CATALOG","catalog":{"streams":[]}}`:                 "the output of discover is not a configured catalog",
		`{"streams":[{"name":"a"}]}`:                                  "no stream.name in entry 1",
		`{"streams":[` + a + "," + a + `]}`:                           `lists stream "a" twice`,
		`{"streams":[{"stream":{"name":"a"},"sync_mode":"INVALID"}]}`: "Use full_refresh or incremental",
		`{"streams":{}}`: "/streams has the wrong type",
	} {
		resumer.run(t, job{"read", "--config", goodConfig, "--catalog", catalog}).wantFailure(t, "config_error", want)
	}
}
