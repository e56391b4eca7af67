package suite_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"github.com/tidwall/gjson"
)

const (
	toyPassword = `s3cret&"pass"`
	toyConfig   = `{"password":"s3cret&\"pass\""}`
	toySpec     = `{"connectionSpecification":{"type":"object","required":["password"],"properties":{"password":{"type":"string","airbyte_secret":true}}}}`
	toyStream   = `{"name":"rows","supported_sync_modes":["full_refresh","incremental"],"source_defined_cursor":true,"default_cursor_field":["at"],` +
		`"source_defined_primary_key":[["id"]],"json_schema":{"type":"object","properties":{"id":{"type":"integer"},"at":{"type":"integer"}}}}`
	toyError = `{"type":"TRACE","trace":{"type":"ERROR","emitted_at":1,"error":{"message":"It broke."}}}` + "\n"
	toyRows  = 5
)

func toyFolder() fstest.MapFS {
	folder := fstest.MapFS{}
	for name, content := range map[string]string{
		"metadata.yaml":  "data: {dockerRepository: toy, dockerImageTag: 1.0.0}",
		"spec.json":      toySpec,
		"config.json":    toyConfig,
		"wrong.json":     `{"password":"wrong"}`,
		"expected.jsonl": `{"stream":"rows","data":{"id":3}}`,
		"future.json":    `[{"type":"STREAM","stream":{"stream_descriptor":{"name":"rows"},"stream_state":{"at":99}}}]`,
		"acceptance-test-config.yml": `
test_strictness_level: high
acceptance_tests:
  spec: {tests: [{spec_path: spec.json, config_path: config.json}]}
  connection: {tests: [{config_path: config.json, status: succeed}, {config_path: wrong.json, status: failed}]}
  discovery: {tests: [{config_path: config.json}]}
  basic_read: {tests: [{config_path: config.json, expect_records: {path: expected.jsonl}}]}
  full_refresh: {tests: [{config_path: config.json}]}
  incremental: {tests: [{config_path: config.json, future_state: {future_state_path: future.json}}]}`,
	} {
		folder[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return folder
}

// toy is the smallest connector that passes the suite, until it is given a flaw.
type toy struct {
	// edits are pairs of old and new text in its output.
	edits []string
	// position changes where a read starts.
	position func(saved int64) int64
	// commands are what it was asked to do.
	commands []string
}

func (t *toy) run(_ context.Context, args []string, stdout, _ io.Writer) int {
	file := func(flag string) gjson.Result {
		var content []byte
		if i := slices.Index(args, flag); i >= 0 {
			content, _ = os.ReadFile(args[i+1])
		}
		return gjson.ParseBytes(content)
	}
	stream := file("--catalog").Get("streams.0")
	t.commands = append(t.commands, strings.TrimSpace(args[0]+" "+stream.Get("sync_mode").Str))
	var out string
	code := 0
	switch {
	case args[0] == "spec":
		out = `{"type":"SPEC","spec":` + toySpec + "}\n"
	case args[0] == "discover":
		out = `{"type":"CATALOG","catalog":{"streams":[` + toyStream + "]}}\n"
	case args[0] == "check" && file("--config").Get("password").Str == toyPassword:
		out = `{"type":"CONNECTION_STATUS","connectionStatus":{"status":"SUCCEEDED"}}` + "\n"
	case args[0] == "check":
		out = `{"type":"CONNECTION_STATUS","connectionStatus":{"status":"FAILED","message":"Rejected wrong."}}` + "\n"
	case stream.Get("stream.name").Str != "rows":
		out, code = toyError, 1
	default:
		out = t.read(stream, file("--state").Get("0.stream.stream_state.at").Int())
	}
	if _, err := io.WriteString(stdout, strings.NewReplacer(t.edits...).Replace(out)); err != nil {
		return 1
	}
	return code
}

func (t *toy) read(stream gjson.Result, saved int64) string {
	const (
		status = `{"type":"TRACE","trace":{"type":"STREAM_STATUS","emitted_at":1,"stream_status":{"stream_descriptor":{"name":"rows"},"status":%q}}}` + "\n"
		record = `{"type":"RECORD","record":{"stream":"rows","emitted_at":%d,"data":{%s}}}` + "\n"
		state  = `{"type":"STATE","state":{"type":"STREAM","stream":{"stream_descriptor":{"name":"rows"},"stream_state":{"at":%d}},"sourceStats":{"recordCount":%d.0}}}` + "\n"
	)
	time.Sleep(time.Second)
	if t.position != nil {
		saved = t.position(saved)
	}
	var out strings.Builder
	fmt.Fprintf(&out, status, "STARTED")
	for ; saved < toyRows; saved++ {
		var data []string
		for _, column := range []string{"id", "at"} {
			if stream.Get("stream.json_schema.properties." + column).Exists() {
				data = append(data, fmt.Sprintf(`%q:%d`, column, saved+1))
			}
		}
		fmt.Fprintf(&out, record+state, time.Now().UnixMilli(), strings.Join(data, ","), saved+1, 1)
	}
	fmt.Fprintf(&out, state+status, saved, 0, "COMPLETE")
	return out.String()
}
