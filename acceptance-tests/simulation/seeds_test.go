package simulation_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"airbyte-sap/acceptance-tests/simulation"
)

var (
	seeds    = flag.Uint64("seeds", 200, "live this many lives of each connector")
	from     = flag.Uint64("from", 1, "the first seed")
	seed     = flag.Uint64("seed", 0, "live only this life, and tell its story")
	failures = flag.Int("failures", 5, "stop after this many lives of a connector have failed")
)

type connector struct {
	name string
	life func(seed uint64, report *simulation.Report)
}

var connectors = []connector{{"cdc", simulation.CustomerDataCloud}, {"bw", simulation.BW}}

// steady takes from the scheduler most of its say in a life: one thread runs, and the garbage
// collector waits until the life is over.
func steady(t *testing.T) {
	t.Setenv("GODEBUG", "tracebacklabels=1")
	threads, percent := runtime.GOMAXPROCS(1), debug.SetGCPercent(-1)
	t.Cleanup(func() {
		runtime.GOMAXPROCS(threads)
		debug.SetGCPercent(percent)
	})
}

func (c connector) live(t *testing.T, seed uint64) (report simulation.Report) {
	if seed%4 == 0 {
		runtime.GC()
	}
	defer func() {
		// A bubble panics when it ends with goroutines left, or when all of them are stuck.
		if cause := recover(); cause != nil {
			report.Problems = append(report.Problems, fmt.Sprint("goroutines leak or hang: ", cause))
		}
	}()
	// The label names the seed in the traceback of a crash.
	pprof.Do(context.Background(), pprof.Labels(c.name, strconv.FormatUint(seed, 10)), func(context.Context) {
		synctest.Test(t, func(*testing.T) { c.life(seed, &report) })
	})
	return report
}

func TestSeeds(t *testing.T) {
	steady(t)
	first, count := *from, *seeds
	if *seed != 0 {
		first, count = *seed, 1
	}
	for _, c := range connectors {
		t.Run(c.name, func(t *testing.T) {
			tally, failed := map[string]int{}, 0
			for n := first; n < first+count && failed < *failures; n++ {
				report := c.live(t, n)
				if *seed != 0 {
					fmt.Println(strings.Join(report.Story, "\n"))
				}
				for kind, times := range report.Tally {
					tally[kind] += times
				}
				if len(report.Problems) > 0 {
					failed++
					t.Errorf("seed %d: %s\nreplay: go test ./acceptance-tests/simulation -v -run TestSeeds/%s -seed %[1]d\nstory: %[4]s",
						n, report.Problems[0], c.name, keep(t, fmt.Sprint(c.name, "-", n), report.Story))
				}
			}
			for _, kind := range slices.Sorted(maps.Keys(tally)) {
				t.Logf("%8d %s", tally[kind], kind)
			}
			// Lives in which all syncs fail, or none does, would prove little.
			if good, bad := tally["sync succeeded"], tally["sync failed"]; count >= 100 && !t.Failed() && (good < bad/2 || bad < good/10) {
				t.Errorf("%d syncs succeeded and %d failed", good, bad)
			}
		})
	}
}

// keep saves a story that a replay may not repeat.
func keep(t *testing.T, name string, story []string) string {
	path := filepath.Join(os.TempDir(), "simulation-"+name+".txt")
	if err := os.WriteFile(path, []byte(strings.Join(story, "\n")+"\n"), 0o600); err != nil {
		t.Error(err)
	}
	return path
}

// TestReplay measures how often a seed gives the same story twice, down to each request's time and
// each record. Go's scheduler still decides between goroutines that are ready at one instant.
func TestReplay(t *testing.T) {
	steady(t)
	count := max(*seeds/10, 20)
	for _, c := range connectors {
		var same uint64
		for n := *from; n < *from+count; n++ {
			if slices.Equal(c.live(t, n).Story, c.live(t, n).Story) {
				same++
			}
		}
		t.Logf("%s: %d of %d lives replay exactly", c.name, same, count)
		if same < count/4 {
			t.Errorf("%s: too few lives replay. Something draws on chance or on the real clock.", c.name)
		}
	}
}
