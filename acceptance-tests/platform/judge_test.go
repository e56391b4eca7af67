package platform_test

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"airbyte-sap/acceptance-tests/platform"
	"airbyte-sap/internal/shared"
)

const schema = `{"type":"object","properties":{"id":{"type":["null","string"]},"at":{"type":["null","integer"]},
"amount":{"type":["null","number"]},"day":{"type":"string","format":"date"},"seen":{"type":"string","format":"date-time"},
"local":{"type":"string","format":"date-time","airbyte_type":"timestamp_without_timezone"},
"tags":{"type":"array","items":{"type":"object","properties":{"n":{"type":"number","airbyte_type":"integer"}}}},
"_ab_cdc_deleted_at":{"type":["null","string"]}}}`

func stream(name string) platform.Stream {
	return platform.Stream{
		Name: name, JSONSchema: []byte(schema), SupportedSyncModes: []string{"full_refresh", "incremental"},
		DefaultCursorField: []string{"at"}, SourceDefinedPrimaryKey: [][]string{{"id"}},
	}
}

func catalog(tb testing.TB, selection ...platform.Select) platform.Catalog {
	tb.Helper()
	c, err := platform.Configure([]platform.Stream{stream("a"), stream("b")}, selection...)
	if err != nil {
		tb.Fatal(err)
	}
	return c
}

func recordAt(name, data string, emittedAt int) string {
	return fmt.Sprintf(`{"type":"RECORD","record":{"stream":%q,"emitted_at":%d,"data":%s}}`, name, emittedAt, data)
}

func record(name, data string) string { return recordAt(name, data, 1) }

func state(name string, count int) string {
	return fmt.Sprintf(`{"type":"STATE","state":{"type":"STREAM","stream":{"stream_descriptor":{"name":%q},`+
		`"stream_state":{"n":%d,"big":9007199254740993}},"sourceStats":{"recordCount":%[2]d.0}}}`, name, count)
}

func trace(body string) string { return `{"type":"TRACE","trace":{"emitted_at":1,` + body + `}}` }

func status(name, status string) string {
	return trace(fmt.Sprintf(`"type":"STREAM_STATUS","stream_status":{"stream_descriptor":{"name":%q},"status":%q}`, name, status))
}

var failure = trace(`"type":"ERROR","error":{"message":"Ask for access.","failure_type":"config_error"}`)

// whole wraps lines of stream a in its statuses.
func whole(lines ...string) []string {
	return slices.Concat([]string{status("a", "STARTED")}, lines, []string{status("a", "COMPLETE")})
}

func printing(exit int, lines ...string) platform.InProcess {
	return func(_ context.Context, _ []string, stdout, _ io.Writer) int {
		if _, err := io.WriteString(stdout, strings.Join(lines, "\n")+"\n"); err != nil {
			return 1
		}
		return exit
	}
}

func rules(r *platform.Result) []platform.Rule {
	var broken []platform.Rule
	for _, v := range r.Violations {
		broken = append(broken, v.Rule)
	}
	return slices.Compact(broken)
}

func TestRulesOfRead(t *testing.T) {
	const row = `{"id":"1","at":1}`
	one := func(data string) []string { return whole(record("a", data), state("a", 1)) }
	edited := func(from, to string) []string {
		return whole(strings.Replace(state("a", 0), from, to, 1), state("a", 0))
	}
	for name, c := range map[string]struct {
		lines []string
		exit  int
		want  platform.Rule
	}{
		"every type":       {lines: one(`{"id":"","at":0,"amount":1e400,"day":"2024-02-29","seen":"2024-01-31T01:02:03.5Z","local":"2024-01-31T01:02:03","tags":[{"n":1,"x":1,"x":2}]}`)},
		"proper failure":   {lines: []string{status("a", "STARTED"), record("a", row), failure, status("a", "INCOMPLETE")}, exit: 1},
		"not JSON":         {lines: whole("hello", state("a", 0)), want: platform.RuleMessage},
		"invalid UTF-8":    {lines: whole(record("a", "{\"id\":\"\xff\"}"), state("a", 0)), want: platform.RuleMessage},
		"misplaced spec":   {lines: whole(`{"type":"SPEC","spec":{}}`, state("a", 0)), want: platform.RuleMessage},
		"undated trace":    {lines: whole(`{"type":"TRACE","trace":{"type":"ANALYTICS"}}`, state("a", 0)), want: platform.RuleMessage},
		"undated record":   {lines: whole(recordAt("a", row, 0), state("a", 1)), want: platform.RuleMessage},
		"other stream":     {lines: whole(state("a", 0), record("b", row)), want: platform.RuleCatalog},
		"other namespace":  {lines: edited(`"name":"a"`, `"name":"a","namespace":""`), want: platform.RuleCatalog},
		"undeclared field": {lines: one(`{"id":"1","at":1,"x":1}`), want: platform.RuleField},
		"repeated field":   {lines: one(`{"id":"1","at":1,"at":1}`), want: platform.RuleField},
		"1.0 as integer":   {lines: one(`{"id":"1","at":1.0}`), want: platform.RuleField},
		"past 64 bits":     {lines: one(`{"id":"1","at":9223372036854775808}`), want: platform.RuleField},
		"no such day":      {lines: one(`{"id":"1","at":1,"day":"2023-02-29"}`), want: platform.RuleField},
		"missing zone":     {lines: one(`{"id":"1","at":1,"seen":"2024-01-31T01:02:03"}`), want: platform.RuleField},
		"surplus zone":     {lines: one(`{"id":"1","at":1,"local":"2024-01-31T01:02:03Z"}`), want: platform.RuleField},
		"nested misfit":    {lines: one(`{"id":"1","at":1,"tags":[{"n":1.5},{"n":1}]}`), want: platform.RuleField},
		"null key":         {lines: one(`{"id":null,"at":1}`), want: platform.RuleKey},
		"missing cursor":   {lines: one(`{"id":"1"}`), want: platform.RuleKey},
		"legacy state":     {lines: whole(`{"type":"STATE","state":{"data":{}}}`, state("a", 0)), want: platform.RuleState},
		"state with an id": {lines: edited(`"type":"STREAM"`, `"type":"STREAM","id":1`), want: platform.RuleState},
		"no count":         {lines: edited(`"recordCount":0.0`, ``), want: platform.RuleCount},
		"wrong count":      {lines: whole(record("a", row), state("a", 1), state("a", 1)), want: platform.RuleCount},
		"not started":      {lines: slices.Concat([]string{state("a", 0)}, whole()), want: platform.RuleStatus},
		"started twice":    {lines: whole(status("a", "STARTED"), state("a", 0)), want: platform.RuleStatus},
		"after the end":    {lines: append(one(row), state("a", 0)), want: platform.RuleStatus},
		"no final state":   {lines: whole(state("a", 0), record("a", row)), want: platform.RuleStatus},
		"never ended":      {lines: one(row)[:3], want: platform.RuleStatus},
		"half an estimate": {lines: whole(trace(`"type":"ESTIMATE","estimate":{"name":"a","type":"STREAM","row_estimate":1}`), state("a", 0)), want: platform.RuleEstimate},
		"0 after an error": {lines: append(one(row), failure), want: platform.RuleExit},
		"0 and incomplete": {lines: []string{status("a", "STARTED"), status("a", "INCOMPLETE")}, want: platform.RuleExit},
		"silent failure":   {lines: one(row), exit: 1, want: platform.RuleExit},
	} {
		t.Run(name, func(t *testing.T) {
			connector := platform.Connector{Launcher: printing(c.exit, c.lines...), SkipSchema: c.want != ""}
			r := connector.Read(t.Context(), catalog(t, platform.Select{Stream: "a"}), nil, platform.Faults{})
			if got := rules(r); c.want == "" && got != nil || c.want != "" && !slices.Equal(got, []platform.Rule{c.want}) {
				t.Errorf("want only rule %q broken, got: %v", c.want, r.Violated())
			}
		})
	}
}

func TestCountsHoldAcrossStreams(t *testing.T) {
	const row = `{"id":"1","at":1}`
	connector := platform.Connector{Launcher: printing(0, whole(
		status("b", "STARTED"), record("a", row), record("b", row), state("b", 1), state("a", 1), status("b", "COMPLETE"))...)}
	r := connector.Read(t.Context(), catalog(t), nil, platform.Faults{})
	if !slices.Equal(rules(r), []platform.Rule{platform.RuleCount}) {
		t.Errorf("got: %v", r.Violated())
	}
}

func TestDeselectedField(t *testing.T) {
	for data, ok := range map[string]bool{
		`{"id":"1","at":1,"amount":1,"_ab_cdc_deleted_at":null}`: true,
		`{"id":"1","at":1,"day":"2024-01-01"}`:                   false,
	} {
		connector := platform.Connector{Launcher: printing(0, whole(record("a", data), state("a", 1))...)}
		r := connector.Read(t.Context(), catalog(t, platform.Select{Stream: "a", Fields: []string{"amount"}}), nil, platform.Faults{})
		if (r.Err() == nil) != ok {
			t.Errorf("%s: %v", data, r.Err())
		}
	}
}

func TestProtocolSchema(t *testing.T) {
	shared.Path(t, "airbyte/airbyte_protocol.yaml")
	launcher := printing(0, `{"type":"LOG","log":{"level":"WARNING","message":"x"}}`, `{"type":"CONNECTION_STATUS","connectionStatus":{"status":"SUCCEEDED"}}`)
	if r := (platform.Connector{Launcher: launcher}).Check(t.Context()); !slices.Equal(rules(r), []platform.Rule{platform.RuleSchema}) {
		t.Errorf("got: %v", r.Violated())
	}
	if err := (platform.Connector{Launcher: launcher, SkipSchema: true}).Check(t.Context()).Err(); err != nil {
		t.Errorf("with the schema off: %v", err)
	}
}

func TestRulesOfCheck(t *testing.T) {
	const failed = `{"type":"CONNECTION_STATUS","connectionStatus":{"status":"FAILED","message":"Wrong password."}}`
	r := platform.Connector{Launcher: printing(0, failed)}.Check(t.Context())
	if r.Violations != nil || r.Succeeded() || !strings.Contains(r.Err().Error(), "Wrong password.") {
		t.Errorf("a failed check gave: %v", r.Err())
	}
	noisy := platform.InProcess(func(_ context.Context, _ []string, stdout, stderr io.Writer) int {
		fmt.Fprint(stdout, failed+"\n"+failed+"\n")
		fmt.Fprint(stderr, "oops")
		return 0
	})
	r = platform.Connector{Launcher: noisy}.Check(t.Context())
	if !slices.Equal(rules(r), []platform.Rule{platform.RuleStderr, platform.RuleMessage}) {
		t.Errorf("got: %v", r.Violated())
	}
}

func BenchmarkRecord(b *testing.B) {
	line := record("a", `{"id":"4f1c2a","at":1767607200000,"amount":12.50,"seen":"2024-01-31T01:02:03.5Z"}`)
	for _, skip := range []bool{true, false} {
		b.Run(fmt.Sprint("SkipSchema=", skip), func(b *testing.B) {
			lines := append(slices.Repeat([]string{line}, b.N), state("a", b.N))
			connector := platform.Connector{Launcher: printing(0, whole(lines...)...), SkipSchema: skip}
			if err := connector.Read(b.Context(), catalog(b, platform.Select{Stream: "a"}), nil, platform.Faults{}).Err(); err != nil {
				b.Fatal(err)
			}
		})
	}
}
