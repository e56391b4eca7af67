package bw_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	fake "airbyte-sap/acceptance-tests/fake/bw"
	"airbyte-sap/acceptance-tests/fake/wire"
	"airbyte-sap/acceptance-tests/platform"
)

// gap is the time between the first two requests for rows.
func (w *world) gap() time.Duration {
	requests := w.sap.Requests(fake.DataRequest)
	return requests[1].Time.Sub(requests[0].Time)
}

func TestRequestTimeoutBoundsCatalogAndMetadata(t *testing.T) {
	playEach(t, map[string]string{"catalog": "ServiceCollection", "metadata": "$metadata"}, func(w *world, path string) {
		w.config["request_timeout_seconds"] = 7
		w.extracts(cubeExtract)
		latency := 6 * time.Second
		w.wire.Faults = func(c wire.Call) wire.Fault {
			if strings.HasSuffix(c.Request.URL.Path, path) {
				return wire.Fault{Latency: latency}
			}
			return wire.Fault{}
		}
		w.ok(w.discover())
		latency = 8 * time.Second
		w.fails(w.discover(), transientError, "no reply within 7s")
	})
}

func TestRequestTimeoutBoundsSilenceInAPackage(t *testing.T) {
	play(t, func(w *world) {
		w.behave(fake.Options{NoGzip: true})
		w.config["request_timeout_seconds"] = 20
		w.extracts(cubeExtract)
		w.connect()
		w.breakData(1, breaks["silent"])
		w.says(logOf(w.sync()), "silent for 20s")
		w.equal("wait", w.gap().Truncate(5*time.Second), 20*time.Second)
	})
}

func TestExtractionTimeoutBoundsEachPackage(t *testing.T) {
	type test struct {
		options fake.Options
		inTime  bool
	}
	playEach(t, map[string]test{
		"slow first package":  {fake.Options{FirstPackageDelay: 9 * time.Minute}, true},
		"all are slow":        {fake.Options{PackageDelay: 9 * time.Minute}, true},
		"polled":              {fake.Options{Polls: 9, PollRetryAfter: time.Minute}, true},
		"too slow":            {fake.Options{FirstPackageDelay: 11 * time.Minute}, false},
		"polled for too long": {fake.Options{Polls: 11, PollRetryAfter: time.Minute}, false},
	}, func(w *world, c test) {
		w.behave(c.options)
		w.config["extraction_timeout_seconds"] = 600
		w.extracts(cubeExtract)
		w.connect()
		r := w.try()
		w.says(logOf(r), "SAP has been preparing package 1 for 8m30s")
		if c.inTime {
			w.ok(r)
			w.wantRows(cube, w.cube)
			return
		}
		w.fails(r, transientError, "within 10m0s", "extraction_timeout_seconds")
		if took := w.sap.Now().Sub(w.sap.Requests(fake.DataRequest)[0].Time); took > 10*time.Minute {
			w.Errorf("it waited for %s", took)
		}
	})
}

func TestCheckIntervalIsTheWaitBeforeAskingAgain(t *testing.T) {
	limited := fake.HTTPError(http.StatusTooManyRequests)
	limited.Header = http.Header{"Retry-After": {"40"}}
	type test struct {
		arrange func(*world)
		seconds float64
	}
	playEach(t, map[string]test{
		"not ready":             {func(w *world) { w.behave(fake.Options{Polls: 1}) }, 17},
		"not ready for longer":  {func(w *world) { w.behave(fake.Options{Polls: 1, PollRetryAfter: time.Minute}) }, 60},
		"another extraction":    {func(w *world) { w.cube.Busy(3) }, 17},
		"unavailable":           {func(w *world) { w.refuse(1, fake.HTTPError(http.StatusServiceUnavailable), isPackage(1)) }, 17},
		"rate limit for longer": {func(w *world) { w.refuse(1, limited, isPackage(1)) }, 40},
	}, func(w *world, c test) {
		w.config["check_interval_seconds"] = 17
		w.extracts(cubeExtract)
		w.connect()
		c.arrange(w)
		w.sync()
		w.wantRows(cube, w.cube)
		w.equal("wait", w.gap().Seconds(), c.seconds)
	})
}

func TestAnAbandonedExtractionIsWaitedOut(t *testing.T) {
	play(t, func(w *world) {
		w.behave(fake.Options{NoGzip: true, BusyFor: 30 * time.Second})
		w.extracts(cubeExtract)
		w.connect()
		w.breakData(1, breaks["reset"])
		w.says(logOf(w.sync()), "RSODP_ODATA/013")
		w.wantRows(cube, w.cube)
	})
}

func TestASlowDestinationCountsAgainstNoWait(t *testing.T) {
	play(t, func(w *world) {
		w.behave(fake.Options{ReadOnce: true})
		w.cube.Generate(1, 2000)
		w.config["package_size"], w.config["request_timeout_seconds"], w.config["extraction_timeout_seconds"] = 1500, 1, 1
		w.extracts(cubeExtract)
		w.connect()
		r := w.ok(w.read(platform.Faults{After: func(m platform.Message) bool {
			if m.Record != nil {
				time.Sleep(time.Second)
			}
			return false
		}}))
		w.equal("records and requests", []int{len(r.Records), len(w.sap.Requests(fake.DataRequest))}, []int{w.cube.Len(), 2})
	})
}

func TestWorkersBoundTheRequestsInFlight(t *testing.T) {
	type test struct {
		parallel      bool
		workers, want int
	}
	playEach(t, map[string]test{"four": {true, 4, 4}, "two": {true, 2, 2}, "off": {false, 4, 1}}, func(w *world, c test) {
		w.behave(fake.Options{PackageDelay: time.Minute, Expand: fake.Refused})
		w.sap.SetHook(func(fake.Request) *fake.Fault {
			time.Sleep(time.Millisecond)
			return nil
		})
		w.config["parallel_fetch"], w.config["max_workers"] = c.parallel, c.workers
		var extracts []string
		for i := range 8 {
			w.add(fake.Provider{Name: fmt.Sprint("P", i), Fields: idField}).Generate(1, 12)
			extracts = append(extracts, fmt.Sprintf(`{"infoprovider": "P%d"}`, i))
		}
		w.extracts(extracts...)
		w.connect()
		w.equal("records", len(w.sync().Records), 8*12)
		w.equal("most in flight", w.sap.Stats().MaxConcurrent, c.want)
		took := w.sap.Now().Sub(w.sap.Requests(fake.DataRequest)[0].Time)
		w.equal("time for 16 packages", took.Truncate(time.Second), 16*time.Minute/time.Duration(c.want))
	})
}
