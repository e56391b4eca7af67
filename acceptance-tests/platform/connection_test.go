package platform_test

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"airbyte-sap/acceptance-tests/platform"
)

func connect(t *testing.T, mode platform.Mode) *platform.Connection {
	t.Helper()
	return platform.NewConnection(platform.Connector{}, catalog(t, platform.Select{Stream: "a", Mode: mode}))
}

// read has the connection read these records, with a checkpoint after each, and end with exit.
func read(t *testing.T, c *platform.Connection, exit int, records ...string) *platform.Result {
	t.Helper()
	var lines []string
	for _, r := range records {
		lines = append(lines, r, state("a", 1))
	}
	if exit != 0 {
		lines = append(lines, failure)
	}
	c.Connector.Launcher = printing(exit, whole(lines...)...)
	r := c.Read(t.Context(), platform.Faults{})
	if err := r.Violated(); err != nil {
		t.Fatal(err)
	}
	return r
}

func row(id, at, amount string, emittedAt int) string {
	return recordAt("a", `{"id":"`+id+`","at":`+at+`,"amount":`+amount+`}`, emittedAt)
}

func wantAmounts(t *testing.T, c *platform.Connection, want string) {
	t.Helper()
	var amounts []string
	for _, r := range c.Rows("a") {
		amounts = append(amounts, r.Get("amount").Raw)
	}
	if got := strings.Join(amounts, " "); got != want {
		t.Errorf("the table holds amounts %q, want %q", got, want)
	}
}

func TestDedupIgnoresArrivalOrder(t *testing.T) {
	c := connect(t, platform.IncrementalDedup)
	c.Commit(read(t, c, 0,
		row("cursor", "9007199254740993", "1.10", 1), row("cursor", "9007199254740992", "0", 9),
		row("emitted", "10", "0", 1), row("emitted", "10", "2", 3), row("emitted", "10", "0", 2),
		row("tie", "1", "3", 1), row("tie", "1", "0", 1)))
	wantAmounts(t, c, "1.10 2 3")
	c.Commit(read(t, c, 0, row("emitted", "9", "0", 99), row("tie", "2", "4", 1)))
	wantAmounts(t, c, "1.10 2 4")
}

func TestDeletes(t *testing.T) {
	tombstone := record("a", `{"id":"x","at":5,"amount":5,"_ab_cdc_deleted_at":"now"}`)
	for soft, want := range map[bool][2]string{false: {"", "1"}, true: {"5", "5"}} {
		c := connect(t, platform.IncrementalDedup)
		c.SoftDelete = soft
		c.Commit(read(t, c, 0, tombstone, row("x", "4", "4", 2)))
		wantAmounts(t, c, want[0])
		c.Commit(read(t, c, 0, row("x", "1", "1", 3)))
		wantAmounts(t, c, want[1])
	}
}

func TestOnlySuccessOverwrites(t *testing.T) {
	for mode, want := range map[platform.Mode][2]string{
		platform.FullRefreshOverwrite: {"1", "3 4"},
		platform.FullRefreshDedup:     {"1", "4"},
		platform.FullRefreshAppend:    {"1 2", "1 2 3 4"},
		platform.IncrementalAppend:    {"1 2", "1 2 3 4"},
	} {
		c := connect(t, mode)
		c.Commit(read(t, c, 0, row("w", "1", "1", 1)))
		c.Commit(read(t, c, 1, row("x", "1", "2", 2)))
		wantAmounts(t, c, want[0])
		c.Commit(read(t, c, 0, row("y", "1", "3", 3), row("y", "1", "4", 4)))
		wantAmounts(t, c, want[1])
	}
}

func TestRefreshSwapsAfterItsRetries(t *testing.T) {
	c := connect(t, platform.IncrementalDedup)
	c.Commit(read(t, c, 0, row("w", "1", "1", 1)))
	c.Refresh("a")
	if c.State("a") != nil {
		t.Error("the state outlived the refresh")
	}
	c.Commit(read(t, c, 1, row("x", "1", "2", 2)))
	wantAmounts(t, c, "1")
	c.Commit(read(t, c, 0, row("y", "1", "3", 3)))
	wantAmounts(t, c, "2 3")
}

func TestCommitUpTo(t *testing.T) {
	for _, tc := range []struct {
		checkpoints int
		keep        bool
		want        string
	}{{0, false, ""}, {0, true, "1 2"}, {1, false, "1"}, {1, true, "1 2"}, {2, false, "1 2"}} {
		c := connect(t, platform.IncrementalAppend)
		c.CommitUpTo(read(t, c, 0, row("x", "1", "1", 1), row("y", "1", "2", 1)), tc.checkpoints, tc.keep)
		wantAmounts(t, c, tc.want)
		if saved := c.State("a") != nil; saved != (tc.checkpoints > 0) {
			t.Errorf("%+v: state is %s", tc, c.State("a"))
		}
	}
}

func TestOnlyIncrementalStateComesBack(t *testing.T) {
	for mode, want := range map[platform.Mode]string{
		platform.IncrementalDedup:     `[{"type":"STREAM","stream":{"stream_descriptor":{"name":"a"},"stream_state":{"big":9007199254740993,"n":1}}}]`,
		platform.FullRefreshOverwrite: "",
	} {
		c := connect(t, mode)
		c.Commit(read(t, c, 0, row("x", "1", "1", 1)))
		var got []byte
		c.Connector.Launcher = platform.InProcess(func(_ context.Context, args []string, _, _ io.Writer) int {
			if i := slices.Index(args, "--state"); i >= 0 {
				got, _ = os.ReadFile(args[i+1])
			}
			return 0
		})
		c.Sync(t.Context())
		if string(got) != want {
			t.Errorf("%v: state file %s, want %s", mode, got, want)
		}
	}
}

func TestConfigureRefusesWhatTheUIWouldNotOffer(t *testing.T) {
	plain := platform.Stream{Name: "plain", JSONSchema: []byte(schema), SupportedSyncModes: []string{"full_refresh"}}
	for _, choice := range []platform.Select{
		{Stream: "absent"},
		{Stream: "plain", Mode: platform.IncrementalAppend},
		{Stream: "plain", Mode: platform.FullRefreshDedup},
		{Stream: "plain", Fields: []string{"absent"}},
	} {
		if _, err := platform.Configure([]platform.Stream{plain}, choice); err == nil {
			t.Errorf("%+v was accepted", choice)
		}
	}
}
