package source_test

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"airbyte-sap/protocol/airbyte"
	"airbyte-sap/protocol/source"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

//go:embed testdata/spec.json
var spec []byte

const (
	password   = `p@ss w+rd/"é"&<1>`
	goodConfig = `{"region":"EU1","login":{"kind":"by_password","password":"p@ss w+rd/\"é\"&<1>"}}`
)

// toy is a source whose behaviour each test supplies.
type toy struct {
	open  func(source.Setup) error
	check func() (string, error)
	read  func(context.Context, source.ReadRequest, *source.Output) error
}

func (t toy) Concurrency() int { return 3 }

func (t toy) Check(context.Context) (string, error) {
	if t.check == nil {
		return "", nil
	}
	return t.check()
}

func (t toy) Discover(context.Context) ([]airbyte.Stream, error) {
	schema := airbyte.Schema{Columns: []airbyte.Column{{Name: "id", Type: airbyte.Integer, Title: "Id"}, {Name: "at", Type: airbyte.Timestamp}}}
	return []airbyte.Stream{
		airbyte.NewStream("keyed", schema, []string{"id"}, "at"),
		airbyte.NewStream("keyless", schema, nil, "at"),
		airbyte.NewStream("whole", schema, []string{"id"}, ""),
	}, nil
}

func (t toy) Read(ctx context.Context, req source.ReadRequest, out *source.Output) error {
	return t.read(ctx, req, out)
}

func (t toy) connector() source.Connector {
	return source.Connector{Name: "toy", Version: "1.2.3", Spec: spec, Open: func(s source.Setup) (source.Source, error) {
		if t.open != nil {
			return t, t.open(s)
		}
		return t, nil
	}}
}

// job is a command line, in which an argument after --config, --catalog or --state is the file's content.
type job []string

func (j job) args(t *testing.T) []string {
	t.Helper()
	args := append([]string{}, j...)
	for i := 1; i < len(args); i++ {
		if flag := args[i-1]; flag == "--config" || flag == "--catalog" || flag == "--state" {
			path := filepath.Join(t.TempDir(), flag[2:]+".json")
			if err := os.WriteFile(path, []byte(args[i]), 0o600); err != nil {
				t.Fatal(err)
			}
			args[i] = path
		}
	}
	return args
}

func readJob(streams ...string) job {
	for i, name := range streams {
		streams[i] = fmt.Sprintf(`{"stream":{"name":%q},"sync_mode":"incremental"}`, name)
	}
	return job{"read", "--config", goodConfig, "--catalog", `{"streams":[` + strings.Join(streams, ",") + `]}`}
}

type result struct {
	code           int
	stdout, stderr string
}

func (t toy) run(tb *testing.T, j job) result {
	tb.Helper()
	return t.runWith(tb.Context(), tb, j, io.Discard)
}

// runWith lets gate see, delay or refuse each write to stdout.
func (t toy) runWith(ctx context.Context, tb *testing.T, j job, gate io.Writer) result {
	tb.Helper()
	var stdout, stderr bytes.Buffer
	code := source.Run(ctx, t.connector(), j.args(tb), io.MultiWriter(gate, &stdout), &stderr)
	return result{code, stdout.String(), stderr.String()}
}

// all returns what each message has at a path.
func (r result) all(path string) (found []string) {
	for line := range strings.Lines(r.stdout) {
		if v := gjson.Get(line, path); v.Exists() {
			found = append(found, v.String())
		}
	}
	return found
}

func (r result) text(path string) string { return strings.Join(r.all(path), " | ") }

// wantFailure demands exit code 1 and one ERROR trace of the type, with the words in its message.
func (r result) wantFailure(t *testing.T, failureType string, words ...string) {
	t.Helper()
	if got := r.text("trace.error.failure_type"); r.code != 1 || got != failureType {
		t.Fatalf("exit code %d and failure %q, want 1 and %s:\n%s", r.code, got, failureType, r.stdout)
	}
	wantWords(t, r.text("trace.error.message"), words...)
}

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from: %s", word, text)
		}
	}
}

type position struct {
	Version int `json:"version"`
	At      int `json:"at"`
}

func write(out *source.Output, rows int) error {
	batch := out.Batch()
	for i := range rows {
		if err := batch.Add(fmt.Appendf(nil, `{"id":%d}`, i)); err != nil {
			return err
		}
	}
	return batch.Flush()
}

type writerFunc func([]byte) error

func (f writerFunc) Write(p []byte) (int, error) { return len(p), f(p) }
