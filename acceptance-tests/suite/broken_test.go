package suite_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"airbyte-sap/acceptance-tests/platform"
	"airbyte-sap/acceptance-tests/suite"
)

// report runs a suite in virtual time, and returns what it printed.
func report(t *testing.T, run func(*testing.T, func(suite.Outcome))) string {
	t.Helper()
	var out strings.Builder
	synctest.Test(t, func(t *testing.T) {
		run(t, func(o suite.Outcome) { out.WriteString(strings.Join(strings.Fields(o.String()), " ") + "\n") })
	})
	return out.String()
}

func runToy(t *testing.T, connector *toy) string {
	t.Helper()
	plan, err := suite.Load(toyFolder())
	if err != nil {
		t.Fatal(err)
	}
	return report(t, func(t *testing.T, report func(suite.Outcome)) {
		suite.Run(t.Context(), platform.InProcess(connector.run), plan, report)
	})
}

func TestSoundConnectorPasses(t *testing.T) {
	if got := runToy(t, &toy{}); strings.Count(got, "PASS") != 8 || strings.Count(got, "\n") != 8 {
		t.Errorf("want 8 passes:\n%s", got)
	}
}

func TestBrokenConnectorsAreCaught(t *testing.T) {
	edit := func(pairs ...string) *toy { return &toy{edits: pairs} }
	reads := int64(0)
	for name, c := range map[string]struct {
		connector    *toy
		test, reason string
	}{
		"legacy state":          {edit(`"type":"STREAM","stream"`, `"data"`), "basic_read", "only STREAM state"},
		"wrong record count":    {edit(`"recordCount":1.0`, `"recordCount":2.0`), "basic_read", "counts 2 records, but follows 1"},
		"undeclared field":      {edit(`{"id":4`, `{"extra":1,"id":4`), "basic_read", "rows.extra is undeclared"},
		"exit 0 after an error": {edit(`"COMPLETE"}}}`+"\n", `"COMPLETE"}}}`+"\n"+toyError), "basic_read", "exit code 0 after an ERROR"},
		"deselected field":      {edit(`"data":{"at":4}`, `"data":{"id":4,"at":4}`), "basic_read", "with fields deselected"},
		"missing record":        {edit(`{"id":3`, `{"id":6`), "basic_read", "1 expected records are missing"},
		"no records":            {&toy{position: func(int64) int64 { return toyRows }}, "basic_read", "rows gave no records"},
		"silent on bad catalog": {edit(toyError, ""), "basic_read", "gave no ERROR trace"},
		"leaks its password":    {edit(`"SUCCEEDED"`, `"SUCCEEDED","message":"s3cret%26%22pass%22"`), "connection", `printed the value of "password"`},
		"accepts any password":  {edit("FAILED", "SUCCEEDED"), "connection", "want FAILED"},
		"spec drifts":           {edit(`"required":["password"],`, ""), "spec", "differs from its file"},
		"config does not fit":   {edit(`["password"]`, `["host"]`), "spec", "does not fit the spec"},
		"empty catalog":         {edit(toyStream, ""), "discovery", "catalog is empty"},
		"repeated stream":       {edit(toyStream, toyStream+","+toyStream), "discovery", "two streams"},
		"key not in schema":     {edit(`[["id"]]`, `[["uid"]]`), "discovery", "[uid] is not a scalar"},
		"closed schema":         {edit(`"json_schema":{`, `"json_schema":{"additionalProperties":false,`), "discovery", "additionalProperties"},
		"invalid schema":        {edit(`"at":{"type":"integer"}`, `"at":{"type":"int"}`), "discovery", "/properties/at/type"},
		"columns collide":       {edit(`"at":{"type"`, `"ID":{},"at":{"type"`), "discovery", "become one column"},
		"resumable, no cursor":  {edit("source_defined_cursor", "is_resumable"), "discovery", "is_resumable without"},
		"no cursor":             {edit(`"default_cursor_field":["at"],`, ""), "incremental", "has no cursor"},
		"ignores state":         {&toy{position: func(int64) int64 { return 0 }}, "incremental", "5 from the last state"},
		"checkpoints too early": {edit(`"stream_state":{"at":1}`, `"stream_state":{"at":2}`), "incremental", "1 records after checkpoint 1 are lost"},
		"restarts from future":  {&toy{position: func(saved int64) int64 { return saved % 99 }}, "future_state", "5 records from a state in the future"},
		"cursor state as text":  {edit(`{"at":99}`, `{"at":"99"}`), "future_state", "must hold at"},
		"refresh loses a row": {&toy{position: func(saved int64) int64 {
			reads++
			return saved + reads/4
		}}, "full_refresh", "1 records of the first read"},
	} {
		t.Run(name, func(t *testing.T) {
			got := runToy(t, c.connector)
			if !slices.ContainsFunc(strings.Split(got, "\n"), func(line string) bool {
				return strings.HasPrefix(line, "FAIL "+c.test) && strings.Contains(line, c.reason)
			}) {
				t.Errorf("want %s to fail with %q:\n%s", c.test, c.reason, got)
			}
			if strings.Contains(got, "s3cret") {
				t.Errorf("the report shows the password:\n%s", got)
			}
		})
	}
}

func TestMistakesInAPlan(t *testing.T) {
	for want, edit := range map[string][2]string{
		"field timeout not found":      {"status: failed", "timeout: 1"},
		`unknown section "discover"`:   {"discovery:", "discover:"},
		"demands full_refresh tests":   {"full_refresh: {tests: [{config_path: config.json}]}", ""},
		"demands expect_records":       {", expect_records: {path: expected.jsonl}", ""},
		"demands future_state":         {", future_state: {future_state_path: future.json}", ""},
		"demands records of rows":      {"expect_records:", "empty_streams: [{name: rows}], expect_records:"},
		"lacks config_path or spec_pa": {"spec_path: spec.json,", ""},
		"absent.json":                  {"wrong.json", "absent.json"},
	} {
		folder := toyFolder()
		file := folder["acceptance-test-config.yml"]
		file.Data = bytes.Replace(file.Data, []byte(edit[0]), []byte(edit[1]), 1)
		if _, err := suite.Load(folder); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLive(t *testing.T) {
	bwCursor := []string{`"at"]`, `"_ab_cdc_cursor"]`, `"at":{"type":"integer"}`, `"at":{"type":"integer"},"_ab_cdc_cursor":{"type":"integer"}`}
	for name, c := range map[string]struct {
		live     suite.Live
		edits    []string
		want     string
		neverRun string
	}{
		"passes":            {want: "PASS incremental rows 5 records, then 0"},
		"rejected password": {live: suite.Live{Config: []byte(`{"password":" wrong "}`)}, want: "FAIL connection check failed: Rejected ****.", neverRun: "discover"},
		"unknown stream":    {live: suite.Live{Streams: []string{"row"}}, want: `no stream "row"; discover found 1, such as rows`, neverRun: "read full_refresh"},
		"large stream":      {live: suite.Live{MaxRecords: 2}, want: "SKIP basic_read rows stopped after 2 sound records"},
		"large and broken":  {live: suite.Live{MaxRecords: 2}, edits: []string{`{"id":1`, `{"id":"1"`}, want: "FAIL basic_read", neverRun: "read incremental"},
		"one row missing":   {edits: []string{`"stream_state":{"at":1}`, `"stream_state":{"at":2}`}, want: "SKIP incremental rows 1 of 4 records after checkpoint 1"},
		"many rows missing": {edits: []string{`"stream_state":{"at":1}`, `"stream_state":{"at":4}`}, want: "FAIL incremental rows rows: 3 records after checkpoint 1"},
		"no consent":        {edits: bwCursor, want: "SKIP incremental rows it may start a subscription", neverRun: "read incremental"},
	} {
		t.Run(name, func(t *testing.T) {
			connector := &toy{edits: c.edits}
			if c.live.Config == nil {
				c.live.Config = []byte(toyConfig)
			}
			if c.live.MaxRecords == 0 {
				c.live.MaxRecords = toyRows
			}
			got := report(t, func(t *testing.T, report func(suite.Outcome)) {
				c.live.Run(t.Context(), platform.InProcess(connector.run), report)
			})
			if !strings.Contains(got, c.want) || slices.Contains(connector.commands, c.neverRun) {
				t.Errorf("want %q and no %q; ran %q:\n%s", c.want, c.neverRun, connector.commands, got)
			}
		})
	}
}
