package platform_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"airbyte-sap/acceptance-tests/platform"
)

// The test binary is also the connector that Binary launches.
func TestMain(m *testing.M) {
	if os.Getenv("PLAY_CONNECTOR") == "" {
		os.Exit(m.Run())
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	code := endless(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

// endless logs its arguments, then records until it is stopped.
func endless(ctx context.Context, args []string, stdout, _ io.Writer) int {
	if _, err := os.Stat(filepath.Base(args[2])); err == nil {
		args = append(args, "in its folder")
	}
	_, err := fmt.Fprintf(stdout, `{"type":"LOG","log":{"level":"INFO","message":%q}}`+"\n%s\n", strings.Join(args, " "), status("a", "STARTED"))
	for err == nil && ctx.Err() == nil {
		_, err = fmt.Fprintln(stdout, row("x", "1", "1", 1))
	}
	fmt.Fprintln(stdout, failure)
	return 1
}

func TestInterrupts(t *testing.T) {
	binary := platform.Binary{Path: os.Args[0], Env: []string{"PLAY_CONNECTOR=1"}}
	for name, c := range map[string]struct {
		launcher  platform.Launcher
		interrupt platform.Interrupt
		exit      int
	}{
		"binary killed":        {binary, platform.Kill, 137},
		"binary terminated":    {binary, platform.Terminate, 1},
		"binary cancelled":     {binary, platform.CloseStdout, 128 + int(syscall.SIGPIPE)},
		"function killed":      {platform.InProcess(endless), platform.Kill, 137},
		"function terminated":  {platform.InProcess(endless), platform.Terminate, 1},
		"function's pipe shut": {platform.InProcess(endless), platform.CloseStdout, 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := platform.Connector{Launcher: c.launcher}.Read(t.Context(), catalog(t), nil, platform.Faults{Interrupt: c.interrupt, AfterMessages: 5})
			if err := r.Violated(); err != nil || r.ExitCode != c.exit || r.Succeeded() {
				t.Fatalf("exit code %d, want %d; violations: %v", r.ExitCode, c.exit, err)
			}
			if heard := len(r.Errors) == 1; heard != (c.interrupt == platform.Terminate) || !heard && len(r.Records) != 3 {
				t.Errorf("%d records and %d errors", len(r.Records), len(r.Errors))
			}
			if _, isBinary := c.launcher.(platform.Binary); isBinary && !strings.HasSuffix(r.Logs[0].Message, "/catalog.json in its folder") {
				t.Errorf("started as: %s", r.Logs[0].Message)
			}
		})
	}
}

func TestDeathAtEveryByte(t *testing.T) {
	lines := whole(row("x", "1", "1", 1), state("a", 1))
	output := strings.Join(lines, "\n") + "\n"
	connector := platform.Connector{Launcher: printing(0, lines...), SkipSchema: true}
	for n := 1; n <= len(output); n++ {
		r := connector.Read(t.Context(), catalog(t), nil, platform.Faults{Interrupt: platform.Kill, AfterBytes: n})
		if string(r.Stdout) != output[:n] || r.Messages != strings.Count(output[:n], "\n") || r.Succeeded() || r.Violations != nil {
			t.Fatalf("after %d bytes: %d messages in %q: %v", n, r.Messages, r.Stdout, r.Err())
		}
	}
}

func TestSlowDestination(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		r := platform.Connector{Launcher: platform.InProcess(endless)}.Read(t.Context(), catalog(t), nil, platform.Faults{
			Delay: time.Hour, Interrupt: platform.Kill, After: func(m platform.Message) bool { return m.Record != nil },
		})
		if took := time.Since(start); took != 3*time.Hour || len(r.Records) != 1 {
			t.Errorf("%d records in %v", len(r.Records), took)
		}
	})
}

func TestIgnoringAClosedStdoutIsAViolation(t *testing.T) {
	deaf := platform.InProcess(func(ctx context.Context, args []string, stdout, stderr io.Writer) int {
		endless(ctx, args, stdout, stderr)
		return 0
	})
	r := platform.Connector{Launcher: deaf}.Read(t.Context(), catalog(t), nil, platform.Faults{Interrupt: platform.CloseStdout, AfterMessages: 1})
	if got := rules(r); len(got) != 1 || got[0] != platform.RuleExit {
		t.Errorf("got: %v", r.Violated())
	}
}

func TestMissingProgram(t *testing.T) {
	r := platform.Connector{Launcher: platform.Binary{Path: filepath.Join(t.TempDir(), "absent")}}.Spec(t.Context())
	if got := rules(r); len(got) != 1 || got[0] != platform.RuleLaunch || r.Succeeded() {
		t.Errorf("got: %v", r.Err())
	}
}
