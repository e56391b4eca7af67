// Package simulation lives out whole connections in virtual time. One seed picks how SAP behaves,
// the connector's settings, the changes to the data, and all that goes wrong. The real connector
// runs in process against a fake, and after each sync the warehouse is compared with the truth.
package simulation

import (
	"context"
	"crypto/x509"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"airbyte-sap/acceptance-tests/platform"
	"airbyte-sap/protocol/source"
)

// Report is how a life went.
type Report struct {
	// Story has a line for each event. Two runs of a seed that went alike have equal stories.
	Story []string
	// Problems are the invariants that broke. The life ends with the sync that broke the first.
	Problems []string
	// Tally counts events by kind.
	Tally map[string]int
}

// world is the SAP side of a life, and what is known to be true of it.
type world interface {
	// change alters the data. It is called between syncs and during them.
	change(d dice)
	// pause is the time between two syncs, with whatever people do in it.
	pause(d dice)
	// beginSync and endSync frame a sync. At its end the platform has kept what it will keep.
	beginSync()
	endSync(r *platform.Result)
	// remedy follows the advice of a config error, and is false if nothing in the life explains it.
	remedy(stream, message string) bool
	// verify compares the warehouse with the truth after a sync that succeeded.
	verify()
}

// setup is how a world is reached, and the limits that the connector was given.
type setup struct {
	connector    func(http.RoundTripper) source.Connector
	config       map[string]any
	selection    []platform.Select
	server       http.Handler
	certificates []*x509.Certificate
	lanes        int
	perSecond    int // searches; 0 where there is no budget
	// webPageStops is true where a web page in place of data can only be taken for a logon page.
	webPageStops bool
}

type life struct {
	setup
	world world
	seed  uint64
	born  time.Time
	conn  *platform.Connection
	// run is the current command. It is replaced only while none is running.
	run *run

	mu     sync.Mutex // guards the report
	report *Report
	// changing guards the world's own records of its data.
	changing sync.Mutex
}

// planted is part of every secret.
const planted = "PLANTED"

func newLife(seed uint64, report *Report) *life {
	// A bubble's clock starts in the year 2000.
	time.Sleep(time.Until(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)) + time.Duration(roll(seed, "birth").Int64N(int64(365*day))))
	report.Tally = map[string]int{}
	return &life{seed: seed, born: time.Now(), report: report}
}

func (l *life) tell(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.report.Story = append(l.report.Story, fmt.Sprintf("%14s  ", time.Since(l.born).Round(time.Millisecond))+fmt.Sprintf(format, args...))
}

// event tells of something that is also counted.
func (l *life) event(kind, detail string) {
	l.tell("%s: %s", kind, detail)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.report.Tally[kind]++
}

func (l *life) problem(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	l.tell("PROBLEM: %s", text)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.report.Problems = append(l.report.Problems, text)
}

func (l *life) isBroken() bool { return len(l.report.Problems) > 0 }

func (l *life) change(d dice) {
	l.changing.Lock()
	defer l.changing.Unlock()
	l.world.change(d)
}

// quietSyncs is enough for a person to mend one cause after another.
const quietSyncs = 3

func (l *life) live() {
	if l.discover(); l.isBroken() {
		return
	}
	d := roll(l.seed, "life")
	l.conn.SoftDelete = d.oneIn(3)
	if d.oneIn(8) {
		l.command("check", randomWeather(d), func(ctx context.Context) *platform.Result { return l.conn.Connector.Check(ctx) })
	}
	syncs := 2 + d.IntN(4)
	for n := 1; n <= syncs; n++ {
		d := roll(l.seed, "sync", n)
		if l.sync(n, randomWeather(d), d); l.isBroken() {
			return
		}
		for range d.IntN(4) {
			l.world.pause(d)
			for range d.IntN(5) {
				l.change(d)
			}
		}
		time.Sleep(d.between(5*time.Second, 5*time.Minute))
	}
	l.tell("Faults and changes stop")
	time.Sleep(time.Hour) // longer than any safety lag
	for n := syncs + 1; !l.isBroken() && !l.sync(n, weather{}, d); n++ {
		if n == syncs+quietSyncs {
			l.problem("%d syncs without faults failed, although the user followed all advice", quietSyncs)
		}
		time.Sleep(time.Minute)
	}
}

// discover makes the connection, or refreshes its schema.
func (l *life) discover() {
	connector := platform.Connector{Launcher: platform.InProcess(l.launch), Config: l.config, SkipSchema: true}
	found := l.command("discover", weather{}, connector.Discover)
	catalog, err := platform.Configure(found.Streams, l.selection...)
	switch {
	case err != nil:
		l.problem("discover: %v: %v", err, found.Err())
	case l.conn == nil:
		l.conn = platform.NewConnection(connector, catalog)
	default:
		l.conn.Catalog = catalog
	}
}

// sync reports whether the sync succeeded.
func (l *life) sync(n int, w weather, d dice) bool {
	l.world.beginSync()
	result := l.command(fmt.Sprint("sync ", n), w, func(ctx context.Context) *platform.Result {
		return l.conn.Read(ctx, l.stdoutFaults(w, d))
	})
	succeeded := result.Succeeded() && !w.destinationFails
	if succeeded {
		l.conn.Commit(result)
		l.event("sync succeeded", "the platform keeps everything")
	} else {
		acknowledged, keepsRows := d.IntN(len(result.States)+1), d.oneIn(2)
		l.conn.CommitUpTo(result, acknowledged, keepsRows)
		l.event("sync failed", fmt.Sprintf("the platform keeps %d of %d checkpoints; later rows kept: %t", acknowledged, len(result.States), keepsRows))
	}
	l.world.endSync(result)
	if succeeded {
		l.world.verify()
	}
	wasTurnedAway := l.run.turnedAway
	for _, f := range result.Errors {
		l.answer(f, w, wasTurnedAway)
	}
	return succeeded
}

// answer is the user who reads an error.
func (l *life) answer(f platform.Failure, w weather, wasTurnedAway bool) {
	switch {
	case len(f.Message) < len(f.InternalMessage)+len(". Do this."):
		l.problem("an error does not say what to do: %s", f.Message)
	case f.FailureType != "config_error":
		if w.isCalm() {
			l.problem("a sync without faults failed: %s", f.Message)
		}
	case f.Stream != nil && l.world.remedy(f.Stream.Name, f.Message):
		l.event("advice followed", f.Stream.Name)
	case !wasTurnedAway || advisesRefresh(f.Message):
		l.problem("a config_error, which Airbyte does not retry, has no cause that needs a person: %s", f.Message)
	}
}

func advisesRefresh(message string) bool {
	return strings.Contains(strings.ToLower(message), "refresh the stream and remove its records")
}
