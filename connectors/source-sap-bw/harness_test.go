package bw_test

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	fake "airbyte-sap/acceptance-tests/fake/bw"
	"airbyte-sap/acceptance-tests/fake/wire"
	"airbyte-sap/acceptance-tests/platform"
	bw "airbyte-sap/connectors/source-sap-bw"
	"airbyte-sap/protocol/source"
)

// The streams of the demo system, and the extracts that name them.
const (
	cube      = "0D_NW_C01"
	materials = "0MATERIAL"
	texts     = "0MATERIAL$T"

	cubeExtract      = `{"infoprovider": "0D_NW_C01"}`
	materialsExtract = `{"infoprovider": "0MATERIAL"}`
	textsExtract     = `{"infoprovider": "0MATERIAL$T"}`
)

const (
	configError    = "config_error"
	transientError = "transient_error"
	systemError    = "system_error"
	startAgain     = "refresh the stream and remove its records"
	host           = "bw.invalid:44300"
)

// world is a fake system with 30 postings and 10 materials, the connector, and Airbyte.
type world struct {
	*testing.T
	sap                    *fake.System
	cube, materials, texts *fake.ODP
	wire                   *wire.Transport
	config                 map[string]any
	conn                   *platform.Connection
}

func newWorld(t *testing.T) *world {
	sap := fake.Demo(1, 30)
	return &world{
		T: t, sap: sap, cube: sap.ODP(fake.DemoCube), materials: sap.ODP(fake.DemoMaterials), texts: sap.ODP(fake.DemoTexts),
		wire: &wire.Transport{Handler: sap},
		config: map[string]any{
			"base_url": "https://" + host, "username": fake.DemoUser, "password": fake.DemoPassword, "client": fake.DemoClient, "package_size": 8,
		},
	}
}

// play runs a test in virtual time, which starts at midnight UTC on 2000-01-01.
func play(t *testing.T, test func(*world)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(newWorld(t)) })
}

// playEach runs a test for each case of a table.
func playEach[C any](t *testing.T, cases map[string]C, test func(*world, C)) {
	t.Helper()
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		t.Run(name, func(t *testing.T) { play(t, func(w *world) { test(w, cases[name]) }) })
	}
}

func (w *world) behave(o fake.Options) { w.sap.Configure(func(current *fake.Options) { *current = o }) }

func (w *world) extracts(entries ...string) {
	w.config["extracts"] = json.RawMessage("[" + strings.Join(entries, ",") + "]")
}

// with adds settings to an extract.
func with(extract, settings string) string {
	if settings == "" {
		return extract
	}
	return strings.TrimSuffix(extract, "}") + ", " + settings + "}"
}

// add gives a provider a service of its own.
func (w *world) add(p fake.Provider) *fake.ODP {
	return w.sap.AddProvider(fake.Service{Name: "Z_" + strings.ReplaceAll(p.Name, "/", "") + "_SRV"}, p)
}

func (w *world) connector() platform.Connector {
	run := func(ctx context.Context, args []string, stdout, stderr io.Writer) int {
		return source.Run(ctx, bw.Connector(w.wire), args, stdout, stderr)
	}
	// The acceptance suite holds the messages against Airbyte's schema.
	return platform.Connector{Launcher: platform.InProcess(run), Config: w.config, SkipSchema: true}
}

func (w *world) check() *platform.Result    { return w.connector().Check(w.Context()) }
func (w *world) discover() *platform.Result { return w.connector().Discover(w.Context()) }

// connect makes a connection of the selected streams, or of all, each in its best mode.
func (w *world) connect(selection ...platform.Select) {
	w.Helper()
	var err error
	if w.conn, err = w.connector().Connect(w.Context(), selection...); err != nil {
		w.Fatal(err)
	}
}

func fullRefresh(stream string) platform.Select {
	return platform.Select{Stream: stream, Mode: platform.FullRefreshOverwrite}
}

// read runs a sync a minute from now, of which the destination keeps nothing yet.
func (w *world) read(faults platform.Faults) *platform.Result {
	time.Sleep(time.Minute)
	return w.conn.Read(w.Context(), faults)
}

// try runs a sync that may fail.
func (w *world) try() *platform.Result {
	r := w.read(platform.Faults{})
	w.conn.Commit(r)
	return r
}

func (w *world) sync() *platform.Result {
	w.Helper()
	return w.ok(w.try())
}

// syncAndLoseState is a sync whose rows the destination stores before it fails.
func (w *world) syncAndLoseState() {
	w.Helper()
	w.conn.CommitUpTo(w.ok(w.read(platform.Faults{})), 0, true)
}

func (w *world) ok(r *platform.Result) *platform.Result {
	w.Helper()
	if err := r.Err(); err != nil {
		w.Fatal(err)
	}
	return r
}

// fails wants a proper failure of the given type. A failed check has no type.
func (w *world) fails(r *platform.Result, failureType string, words ...string) {
	w.Helper()
	if err := r.Violated(); err != nil {
		w.Error(err)
	}
	switch {
	case r.Succeeded():
		w.Fatalf("%s succeeded with %d records, want a %s", r.Command, len(r.Records), failureType)
	case r.Command == "check":
		w.says(r.Status.Message, words...)
	case r.Errors[0].FailureType != failureType:
		w.Errorf("got a %s, want a %s: %s", r.Errors[0].FailureType, failureType, r.Errors[0].Message)
	default:
		w.says(r.Errors[0].Message, words...)
	}
}

func (w *world) says(text string, words ...string) {
	w.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			w.Errorf("%q is missing from: %s", word, text)
		}
	}
}

func (w *world) equal(what string, got, want any) {
	w.Helper()
	if !reflect.DeepEqual(got, want) {
		w.Errorf("%s (-want +got):\n%s", what, cmp.Diff(want, got))
	}
}

func logOf(r *platform.Result) string {
	var lines []string
	for _, l := range r.Logs {
		lines = append(lines, l.Level+" "+l.Message)
	}
	return strings.Join(lines, "\n")
}

func streamNames(r *platform.Result) (names []string) {
	for _, s := range r.Streams {
		names = append(names, s.Name)
	}
	return names
}

func columnsOf(s platform.Stream) (names []string) {
	for _, key := range gjson.GetBytes(s.JSONSchema, "properties.@keys").Array() {
		names = append(names, key.Str)
	}
	return names
}

// cell spells a value as the fake does.
func cell(r platform.Record, column string) string {
	if v := r.Get(column); v.Type == gjson.Number {
		return v.Raw
	}
	return r.Get(column).String()
}

func cells(records []platform.Record, column string) (values []string) {
	for _, r := range records {
		values = append(values, cell(r, column))
	}
	return values
}

// sides returns a stream's table, and the provider's rows that pass keep.
func (w *world) sides(stream string, p *fake.ODP, keep []func(fake.Row) bool) (got, want []fake.Row) {
	fields := p.Fields()
	for _, record := range w.conn.Rows(stream) {
		row := fake.Row{}
		for _, f := range fields {
			row[f.Name] = cell(record, f.Name)
		}
		got = append(got, row)
	}
	want = p.Rows()
	for _, passes := range keep {
		want = slices.DeleteFunc(want, func(r fake.Row) bool { return !passes(r) })
	}
	return got, want
}

// wantRows wants each of the provider's rows in the table, exactly once.
func (w *world) wantRows(stream string, p *fake.ODP, keep ...func(fake.Row) bool) {
	w.Helper()
	count := func(rows []fake.Row) map[string]int {
		counts := map[string]int{}
		for _, row := range rows {
			text, _ := json.Marshal(row)
			counts[string(text)]++
		}
		return counts
	}
	got, want := w.sides(stream, p, keep)
	if len(want) == 0 {
		w.Fatal("the test expects no row, and so proves nothing")
	}
	w.equal(stream, count(got), count(want))
}

// wantSums wants the provider's total of each key figure, for each combination of characteristics.
func (w *world) wantSums(stream string, p *fake.ODP, keep ...func(fake.Row) bool) {
	w.Helper()
	fields := p.Fields()
	total := func(rows []fake.Row) map[string]string {
		sums := map[string]string{}
		for _, row := range rows {
			group := ""
			for _, f := range fields {
				if !f.Measure {
					group += row[f.Name] + "|"
				}
			}
			for _, f := range fields {
				if !f.Measure {
					continue
				}
				sum, _ := new(big.Rat).SetString(row[f.Name])
				if before, ok := new(big.Rat).SetString(sums[group+f.Name]); ok {
					sum.Add(sum, before)
				}
				if sums[group+f.Name] = sum.FloatString(3); sum.Sign() == 0 {
					delete(sums, group+f.Name)
				}
			}
		}
		return sums
	}
	got, want := w.sides(stream, p, keep)
	w.equal("sums of "+stream, total(got), total(want))
}

// refuse answers the requests that pass a test with a fault, so many times.
func (w *world) refuse(times int, fault *fake.Fault, when func(fake.Request) bool) {
	left := make(chan *fake.Fault, times)
	for range times {
		left <- fault
	}
	close(left)
	w.sap.SetHook(func(r fake.Request) *fake.Fault {
		if when(r) {
			return <-left
		}
		return nil
	})
}

const always = 1000

func isPackage(number int) func(fake.Request) bool {
	return func(r fake.Request) bool { return r.Kind == fake.DataRequest && r.Package == number }
}

// breakData spoils the nth request for rows from now on. Replies must not be zipped for At to count their bytes.
func (w *world) breakData(nth int, fault wire.Fault) {
	seen := 0
	w.wire.Faults = func(c wire.Call) wire.Fault {
		if c.Request.Header.Get("Prefer") != "" {
			if seen++; seen == nth {
				return fault
			}
		}
		return wire.Fault{}
	}
}

// midCubePackage lies after the second of a package's eight postings, and before its last.
const midCubePackage = 5000

func (w *world) lastPackage() fake.Request {
	requests := w.sap.Requests(fake.DataRequest)
	return requests[len(requests)-1]
}
