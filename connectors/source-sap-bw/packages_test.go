package bw_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	fake "airbyte-sap/acceptance-tests/fake/bw"
	"airbyte-sap/acceptance-tests/fake/wire"
	"airbyte-sap/acceptance-tests/platform"
)

func inGermany(r fake.Row) bool { return r["COUNTRY"] == "DE" }

const germanFilter = `"filters": [{"FIELDNAME": "COUNTRY", "LOW": "DE"}]`

func TestEveryFormOfPackageIsReadWhole(t *testing.T) {
	playEach(t, map[string]fake.Options{
		"links to another host": {},
		"links from the root":   {Links: fake.LinkPath},
		"relative links":        {Links: fake.LinkRelative},
		"bare links":            {BareLinks: true, NoSessions: true},
		"short and empty ones":  {PageSizes: []int{0, 1, 0, 0, -1}},
		"empty last one":        {EmptyLastPackage: true},
		"readable once":         {ReadOnce: true},
		"not zipped":            {NoGzip: true},
		"$top is refused":       {Top: fake.Refused},
		"$filter is ignored":    {Filter: fake.Ignored},
		"$filter is refused":    {Filter: fake.Refused},
		"202":                   {Polls: 2},
		"202 with a Location":   {Polls: 2, PollLocation: true},
	}, func(w *world, o fake.Options) {
		w.behave(o)
		w.config["package_size"], w.config["language"] = 2, "de"
		w.wire.Faults = func(c wire.Call) wire.Fault {
			w.equal("address", c.Request.URL.Scheme+"://"+c.Request.URL.Host, "https://"+host)
			return wire.Fault{}
		}
		w.extracts(with(cubeExtract, germanFilter))
		for _, mode := range []platform.Mode{platform.FullRefreshOverwrite, platform.IncrementalAppend} {
			w.connect(platform.Select{Stream: cube, Mode: mode})
			w.sync()
			w.wantRows(cube, w.cube, inGermany)
		}
		for _, r := range w.sap.Requests(fake.DataRequest) {
			w.equal("client, language and encoding", r.Query["sap-client"]+r.Query["sap-language"]+r.Header.Get("Accept-Encoding"), "100DEgzip")
			w.says(r.Header.Get("Prefer"), "odata.maxpagesize=2")
		}
	})
}

// breaks are the ways in which a package fails to arrive.
var breaks = map[string]wire.Fault{
	"cut off":       {Kind: wire.CutBody, At: midCubePackage},
	"reset":         {Kind: wire.ResetBody, At: midCubePackage},
	"silent":        {Kind: wire.StallBody, At: midCubePackage},
	"no byte":       {Kind: wire.CutBody},
	"reply is lost": {Kind: wire.ResetAfter},
}

func TestABrokenPackageContinuesExactly(t *testing.T) {
	playEach(t, breaks, func(w *world, fault wire.Fault) {
		w.behave(fake.Options{NoGzip: true})
		w.extracts(cubeExtract)
		for _, mode := range []platform.Mode{platform.FullRefreshOverwrite, platform.IncrementalAppend} {
			for _, nth := range []int{1, 2, 4} {
				w.connect(platform.Select{Stream: cube, Mode: mode})
				w.breakData(nth, fault)
				w.says(logOf(w.sync()), "Trying again")
				w.wantRows(cube, w.cube)
			}
		}
	})
}

func TestABrokenPackageThatCannotBeReadAgainFailsTheStream(t *testing.T) {
	playEach(t, breaks, func(w *world, fault wire.Fault) {
		w.behave(fake.Options{NoGzip: true, ReadOnce: true})
		w.extracts(cubeExtract)
		w.connect()
		w.breakData(2, fault)
		w.fails(w.try(), transientError, "Package 2", "RSODP_ODATA/012", "transactionid")
		w.equal("requests", len(w.sap.Requests(fake.DataRequest)), 3)
		w.sync()
		w.wantRows(cube, w.cube)
	})
}

func TestAPackageThatComesBackDifferentFailsTheStream(t *testing.T) {
	playEach(t, map[string]func(*world){
		"other rows": func(w *world) { w.cube.DeleteAt(0) },
		"fewer rows": func(w *world) {
			for w.cube.Len() > 1 {
				w.cube.DeleteAt(1)
			}
		},
	}, func(w *world, change func(*world)) {
		w.behave(fake.Options{NoGzip: true})
		w.extracts(cubeExtract)
		w.connect(fullRefresh(cube))
		w.breakData(1, breaks["reset"])
		w.sap.SetHook(func(fake.Request) *fake.Fault {
			if len(w.sap.Requests(fake.DataRequest)) == 2 {
				change(w)
			}
			return nil
		})
		w.fails(w.try(), transientError, "other rows")
	})
}

func TestRefusalAfterRowsNeverRestartsSilently(t *testing.T) {
	play(t, func(w *world) {
		w.behave(fake.Options{NoGzip: true})
		w.extracts(with(cubeExtract, `"filters": [{"FIELDNAME": "CURRENCY", "LOW": "EUR"}]`))
		w.connect()
		w.breakData(1, breaks["reset"])
		w.refuse(1, fake.Unsupported("this"), func(fake.Request) bool { return len(w.sap.Requests(fake.DataRequest)) == 2 })
		if !w.try().Succeeded() {
			w.sync()
		}
		w.wantRows(cube, w.cube)
	})
}

func TestNoOtherReplyPassesForAnEmptyPackage(t *testing.T) {
	type test struct {
		reply       wire.Reply
		failureType string
	}
	asJSON := http.Header{"Content-Type": {"application/json"}}
	playEach(t, map[string]test{
		"logon page":         {wire.Reply{Body: "<!DOCTYPE html><html><body>Log on</body></html>"}, configError},
		"logon page as JSON": {wire.Reply{Header: asJSON, Body: "<html><body>Log on</body></html>"}, configError},
		"no body":            {wire.Reply{Header: asJSON}, transientError},
		"no content":         {wire.Reply{Status: http.StatusNoContent}, systemError},
		"empty object":       {wire.Reply{Header: asJSON, Body: `{}`}, transientError},
		"no results":         {wire.Reply{Header: asJSON, Body: `{"d":{}}`}, transientError},
		"null results":       {wire.Reply{Header: asJSON, Body: `{"d":{"results":null}}`}, transientError},
		"cut after results":  {wire.Reply{Header: asJSON, Body: `{"d":{"results":[]`}, transientError},
		"error with 200":     {wire.Reply{Header: asJSON, Body: `{"error":{"code":"X"}}`}, transientError},
		"Atom":               {wire.Reply{Body: `<?xml version="1.0"?><feed/>`}, transientError},
	}, func(w *world, c test) {
		w.extracts(cubeExtract)
		w.connect()
		w.wire.Faults = func(call wire.Call) wire.Fault {
			if strings.Contains(call.Request.URL.RawQuery, "$skiptoken") {
				return wire.Fault{Kind: wire.Replace, Reply: c.reply}
			}
			return wire.Fault{}
		}
		w.fails(w.try(), c.failureType, "Package 2")
		w.equal("saved token", strings.Contains(string(w.conn.State(cube)), "token"), false)
	})
}

func TestLinksThatGoInACircleEndTheRead(t *testing.T) {
	play(t, func(w *world) {
		w.extracts(cubeExtract)
		w.connect(fullRefresh(cube))
		w.refuse(always, &fake.Fault{Status: http.StatusOK, Body: `{"d":{"results":[],"__next":"FactsOf0D_NW_C01?$skiptoken=1"}}`},
			func(r fake.Request) bool { return r.Kind == fake.DataRequest })
		w.fails(w.try(), systemError, "leads back")
	})
}

func TestErrorsShowSAPsCodeAndWhatToDo(t *testing.T) {
	type test struct {
		fault       *fake.Fault
		failureType string
		retried     bool
		advice      string
	}
	playEach(t, map[string]test{
		"unknown service":  {fake.UnknownService(), configError, false, "/IWFND/MAINT_SERVICE"},
		"no authorisation": {fake.NoAuthorization(), configError, false, "S_SERVICE"},
		"inactive node":    {fake.NodeInactive(), configError, false, "SICF"},
		"unknown segment":  {fake.UnknownSegment(), configError, false, "refresh the connection's schema"},
		"not implemented":  {fake.NotImplemented(), configError, false, "wizard"},
		"package is gone":  {fake.PackageGone(), transientError, false, "Run the sync again"},
		"cannot open":      {fake.OpenFailed(), transientError, true, "ODQMON"},
		"unsupported":      {fake.Unsupported("it"), systemError, false, "/IWFND/ERROR_LOG"},
		"server timeout":   {fake.HTTPError(http.StatusInternalServerError), transientError, true, "PROCTIMEOUT"},
		"bad gateway":      {fake.HTTPError(http.StatusBadGateway), transientError, true, "again later"},
		"rate limit":       {fake.HTTPError(http.StatusTooManyRequests), transientError, true, "max_workers"},
	}, func(w *world, c test) {
		w.extracts(cubeExtract)
		w.connect(fullRefresh(cube))
		for _, format := range []fake.Format{fake.AsJSON, fake.AsXML} {
			w.behave(fake.Options{ErrorFormat: format})
			w.refuse(always, c.fault, isPackage(1))
			before, words := len(w.sap.Requests(fake.DataRequest)), []string{c.advice}
			if c.fault.Code != "" {
				words = append(words, c.fault.Code, c.fault.Message, "(transactionid ")
			}
			w.fails(w.try(), c.failureType, append(words, c.fault.Details...)...)
			w.equal("retried", len(w.sap.Requests(fake.DataRequest))-before > 1, c.retried)
		}
		if c.retried {
			w.refuse(3, c.fault, isPackage(2))
			w.sync()
			w.wantRows(cube, w.cube)
		}
	})
}

func TestOneStreamsFailureLeavesTheOthers(t *testing.T) {
	play(t, func(w *world) {
		w.extracts(cubeExtract, materialsExtract)
		w.connect()
		w.refuse(always, fake.NoAuthorization(), func(r fake.Request) bool { return r.Set == fake.DemoCube })
		w.fails(w.try(), configError, cube)
		w.wantRows(materials, w.materials)
	})
}

func TestRowsLeaveBeforeTheirPackageHasEnded(t *testing.T) {
	play(t, func(w *world) {
		w.behave(fake.Options{NoGzip: true, ReadOnce: true})
		w.cube.Generate(1, 2000)
		w.config["package_size"] = 50000
		w.extracts(cubeExtract)
		w.connect(fullRefresh(cube))
		w.breakData(1, wire.Fault{Kind: wire.StallBody, At: 2 << 20})
		r := w.read(platform.Faults{Interrupt: platform.Kill, After: func(m platform.Message) bool { return m.Record != nil }})
		w.equal("records and requests", []int{len(r.Records), len(w.sap.Requests(fake.DataRequest))}, []int{1, 1})
	})
}

func TestEndlessRepliesEnd(t *testing.T) {
	type test struct {
		path              string
		body              func(n int) string
		failureType, word string
	}
	fixed := func(body string) func(int) string { return func(int) string { return body } }
	playEach(t, map[string]test{
		"empty packages": {"/FactsOf", func(n int) string { return fmt.Sprintf(`{"d":{"results":[],"__next":"?$skiptoken=%d"}}`, n) }, transientError, "1000 empty pages"},
		"many elements":  {"$metadata", fixed("<Edmx>" + strings.Repeat("<a/>", 100_001)), configError, "100000 elements"},
		"deep elements":  {"$metadata", fixed("<Edmx>" + strings.Repeat("<a>", 101)), configError, "100 deep"},
		"huge catalog":   {"ServiceCollection", fixed(`{"d":{"results":[` + strings.Repeat("{},", 250_000) + "{}]}}"), configError, "48 MiB"},
	}, func(w *world, c test) {
		w.connect(fullRefresh(cube))
		pages := 0
		w.wire.Faults = func(call wire.Call) wire.Fault {
			if !strings.Contains(call.Request.URL.Path, c.path) {
				return wire.Fault{}
			}
			pages++
			return wire.Fault{Kind: wire.Replace, Reply: wire.Reply{Body: c.body(pages)}}
		}
		w.fails(w.try(), c.failureType, c.word)
	})
}

func TestAFilterThatODPDoesNotSupportIsDroppedWhateverTheStatus(t *testing.T) {
	play(t, func(w *world) {
		w.extracts(with(cubeExtract, `"filters": [{"FIELDNAME": "CURRENCY", "LOW": "EUR"}]`))
		w.connect()
		unsupported := fake.Unsupported("this")
		unsupported.Status = http.StatusInternalServerError
		w.refuse(100, unsupported, func(r fake.Request) bool { return r.Query["$filter"] != "" })
		w.says(logOf(w.sync()), "without SAP's part of the filters")
		w.wantRows(cube, w.cube)
	})
}

func TestFiltersThatPassNothingAreNamed(t *testing.T) {
	play(t, func(w *world) {
		w.extracts(with(cubeExtract, `"filters": [{"FIELDNAME": "CURRENCY", "LOW": "eur"}]`))
		w.connect()
		w.says(logOf(w.sync()), "No row passed the filters", "letter case")
	})
}
