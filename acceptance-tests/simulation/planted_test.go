package simulation_test

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var plant = flag.Bool("plant", false, "plant each bug in turn, and require the simulation to catch it")

const (
	cdcStreams = "connectors/source-sap-customer-data-cloud/internal/streams/"
	cdcClient  = "connectors/source-sap-customer-data-cloud/internal/gigya/"
	bwExtract  = "connectors/source-sap-bw/internal/extract/"
	bwClient   = "connectors/source-sap-bw/internal/odata/"
)

// bug is a change to one file that the lives of one connector must notice.
type bug struct{ name, connector, file, right, wrong string }

var bugs = []bug{
	{"greater than for at least", "cdc", cdcStreams + "windows.go",
		"gigya.Between(field, window.from, window.to)", "gigya.Between(field, window.from+1, window.to)"},
	{"no safety lag", "cdc", cdcStreams + "accounts.go", "now.Add(-r.site.Lag)", "now"},
	{"our clock for SAP's", "cdc", cdcStreams + "accounts.go", "now.Add(-r.site.Lag)", "time.Now().Add(-r.site.Lag)"},
	{"no audit lag", "cdc", cdcStreams + "audit.go", "now.Add(-r.site.AuditLag)", "now"},
	{"checkpoint before its rows", "cdc", cdcStreams + "windows.go",
		"return r.emit(ctx, s.query(window), nil)", "_ = s.reached(window.to)\nreturn r.emit(ctx, s.query(window), nil)"},
	{"checkpoint past an unfinished window", "cdc", cdcStreams + "windows.go",
		"if window.from != f.position {\n\t\treturn nil", "if window.from != f.position {\n\t\treturn f.reached(window.to)"},
	{"short scroll accepted", "cdc", cdcClient + "scroll.go", "return p.got >= p.want", "return true"},
	{"tombstone without confirmation", "cdc", cdcStreams + "tombstones.go", "if living[id] {", "if false {"},
	{"logins not read", "cdc", cdcStreams + "accounts.go", "if c.state.Login >= c.limit {", "if true {"},
	{"feed read again after a lost reply", "cdc", cdcClient + "feed.go", "unrepeatable: true", "unrepeatable: false"},
	{"twice the search budget", "cdc", cdcClient + "budget.go", "rate.Limit(perSecond)", "rate.Limit(2 * perSecond)"},
	{"social tokens kept", "cdc", cdcStreams + "table.go", ", secret: isIdentitySecret", ""},

	{"token saved early", "bw", bwExtract + "queue.go",
		"listed = newest(links, before, true)", "listed = newest(links, before, true)\nif listed.Token != \"\" {\n_ = r.save(state{Queue: &queueState{Token: listed.Token}})\n}"},
	{"re-read package not skipped", "bw", bwClient + "extraction.go", "var read delivery", "var read delivery\ndelivered = read"},
	{"row ids differ in a replay", "bw", bwExtract + "queue.go", "r.origin = position.Token", "r.origin = r.client.Now().String()"},
	{"purge not noticed", "bw", bwExtract + "queue.go", "> r.system.Retention", "> 1000*r.system.Retention"},
	{"row that leaves the filter stays", "bw", bwExtract + "images.go", "\t\t\tr.leaveFilter(deletedAt)", "return nil"},
	{"GT for GE", "bw", bwExtract + "tracker.go", `t.r.Delta.Operator != "GT"`, "false"},
	{"future date as watermark", "bw", bwExtract + "tracker.go", "isAhead && t.isFuture(value)", "false"},
	{"session cookie not scrubbed", "bw", bwClient + "client.go", "c.Conceal(cookie.Value)", ""},

	{"writer does not scrub", "cdc", "protocol/source/writer.go", "s = w.secrets.Scrub(s)", ""},
	{"writer ignores a closed stdout", "bw", "protocol/source/writer.go", "if err := w.write(e); err != nil {", "if err := w.write(e); false {"},
	{"failed stream exits 0", "bw", "protocol/source/read.go", "return errReported", "return nil"},
	{"goroutine left behind", "bw", "protocol/source/run.go", "if writeErr := r.w.close();", "go func() { select {} }()\nif writeErr := r.w.close();"},
}

// overlay returns a file for go's -overlay flag, which builds with the bug and leaves the source alone.
func (b bug) overlay(t *testing.T) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("..", "..", b.file))
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if n := strings.Count(string(source), b.right); n != 1 {
		t.Fatalf("%s has %q %d times, not once: adapt the bug to the code", b.file, b.right, n)
	}
	dir := t.TempDir()
	changed, overlay := filepath.Join(dir, "bug.go"), filepath.Join(dir, "overlay.json")
	mapping, _ := json.Marshal(map[string]map[string]string{"Replace": {path: changed}}) // strings always encode
	for name, content := range map[string][]byte{changed: []byte(strings.Replace(string(source), b.right, b.wrong, 1)), overlay: mapping} {
		if err := os.WriteFile(name, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return overlay
}

// TestPlantedBugsApply runs always, so that the table keeps up with the code.
func TestPlantedBugsApply(t *testing.T) {
	for _, b := range bugs {
		t.Run(b.name, func(t *testing.T) { b.overlay(t) })
	}
}

var caught = regexp.MustCompile(`seed \d+: .{1,150}`)

func TestPlantedBugs(t *testing.T) {
	if !*plant {
		t.Skip("needs -plant")
	}
	for _, b := range bugs {
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			lives := "TestSeeds/" + b.connector
			buggy := exec.CommandContext(t.Context(), "go", "test", "-overlay", b.overlay(t), "-vet=off", "-ldflags=-s -w", "-count=1", ".",
				"-run", lives, "-seeds", "2000", "-failures", "1")
			buggy.Env = append(os.Environ(), "TMPDIR="+t.TempDir())
			out, err := buggy.CombinedOutput()
			verdict := string(caught.Find(out))
			switch {
			case err == nil:
				t.Fatal("it survived")
			case verdict == "":
				t.Fatalf("no life ran: %v\n%s", err, out)
			}
			seed := strings.TrimSuffix(strings.Fields(verdict)[1], ":")
			if exec.CommandContext(t.Context(), os.Args[0], "-test.run", lives, "-seed", seed).Run() != nil {
				t.Fatalf("seed %s fails without the bug too", seed)
			}
			t.Logf("caught by %s %s", b.connector, verdict)
		})
	}
}
