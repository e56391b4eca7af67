package bw_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"airbyte-sap/acceptance-tests/fake/bw"
)

func TestValuesAndLiterals(t *testing.T) {
	for _, test := range []struct {
		edm                  bw.Type
		value, json, literal string
	}{
		{bw.String, "O'N\"\n", `"O'N\"\u000a"`, "'O''N\"\n'"},
		{bw.String, bw.Raw("[1]"), `[1]`, ""},
		{bw.Decimal, "12.5", `"12.50"`, "12.5M"},
		{bw.Byte, "8", `8`, "8"},
		{bw.SByte, "-8", `-8`, "-8"},
		{bw.Int16, "300", `300`, "300"},
		{bw.Int32, bw.Null, `null`, ""},
		{bw.Int64, "64", `"64"`, "64L"},
		{bw.Double, "-INF", `"-INF"`, ""},
		{bw.Double, "1.5E+1", `"1.5E+1"`, "15D"},
		{bw.Single, "1.5", `"1.5"`, "1.5F"},
		{bw.Boolean, "true", `true`, "true"},
		{bw.DateTime, "2019-09-25", `"/Date(1569369600000)/"`, "datetime'2019-09-25T00:00:00'"},
		{bw.DateTime, "9999-12-31", `"/Date(253402214400000)/"`, ""},
		{bw.DateTime, "0001-01-01", `"/Date(-62135769600000)/"`, "datetime'0001-01-01T00:00:00'"},
		{bw.DateTime, "1582-10-04", `"/Date(-12219379200000)/"`, ""},
		{bw.DateTime, "1582-10-15", `"/Date(-12219292800000)/"`, ""},
		{bw.DateTime, "1970-01-01T00:00:01.5", `"/Date(1500)/"`, ""},
		{bw.DateTime, "", `null`, ""},
		{bw.DateTimeOffset, "1970-01-01T01:00:02+01:00", `"/Date(2000+0000)/"`, "datetimeoffset'1970-01-01T00:00:02Z'"},
		{bw.Time, "00:20:00", `"PT00H20M00S"`, "time'PT00H20M00S'"},
		{bw.GUID, "005056a5-09b1-1ee1-b9a8-fec11c21d78e", `"005056a5-09b1-1ee1-b9a8-fec11c21d78e"`, "guid'005056A5-09B1-1EE1-B9A8-FEC11C21D78E'"},
		{bw.Binary, "0AFF", `"Cv8="`, "X'0AFF'"},
	} {
		c := start(t, bw.Options{})
		p := c.system.AddProvider(service, bw.Provider{Name: "T", Fields: []bw.Field{{Name: "V", Type: test.edm, Scale: 2}}})
		p.Insert(bw.Row{"V": test.value}, bw.Row{})
		equal(t, test.value, string(c.get(p.Path()).D.Results[0]["V"]), test.json)
		if test.literal != "" {
			equal(t, test.literal, len(c.get(filtered(p.Path(), "V eq "+test.literal)).D.Results), 1)
			equal(t, "mistyped literal", c.get(filtered(p.Path(), "V eq 1.5")).Code, 400)
		}
		p.Generate(1, 20)
		equal(t, "generated rows", len(c.get(p.Path()).D.Results), 22)
	}
}

func TestOtherValueForms(t *testing.T) {
	c := start(t, bw.Options{DoublesAsNumbers: true, ShortTimes: true, EscapeDates: true})
	p := c.system.AddProvider(service, bw.Provider{Name: "T", Fields: []bw.Field{{Name: "F", Type: bw.Double}, {Name: "T", Type: bw.Time}, bw.Date("D")}})
	p.Insert(bw.Row{"F": "1.5", "T": "00:20:00", "D": "1970-01-01"}, bw.Row{"F": "NaN"})
	contains(t, c.get(p.Path()).Body.String(), `"F":1.5,"T":"PT20M","D":"\/Date(0)\/"`, `"F":"NaN","T":"PT0S"`)
}

func TestFilter(t *testing.T) {
	c := start(t, bw.Options{})
	equal(t, "interval", c.get(filtered(items, "(ID ge 'B' and ID le 'D') and KIND eq 'X'")).show("ID"), "B C D")
	for _, filter := range []string{
		"", "ID ne 'A'", "ID gt 'A'", "ID ge 'A'", "ID eq 'A' or ID eq 'B'", "(ID eq 'A' or ID eq 'B')", "ID eq 'A' and ID eq 'B'",
		"not (ID eq 'A')", "startswith(ID,'A')", "QTY eq 5M", "ODQ_CHANGEMODE eq 'C'", "id eq 'A'", "ID eq A", "ID eq 'A", "ID eq 'A'B'",
		"ID eq null", "ID eq 'TOO LONG'", "ID eq 'A' AND KIND eq 'X'", "(ID eq 'A'", "ID eq 'A')", "ID eq 'A' and",
	} {
		equal(t, filter, c.get(filtered(items, filter)).Code, 400)
	}
	equal(t, "$select and $top", c.get(items+"?$select=ID&$top=2").show("ID", "KIND"), "A/ B/")
	c.system.Configure(func(o *bw.Options) { o.Filter, o.Top = bw.Ignored, bw.Ignored })
	equal(t, "ignored", c.get(filtered(items, "ID eq 'A'")+"&$top=1").show("ID"), "A B C D E")
	c.system.Configure(func(o *bw.Options) { o.Filter, o.Top = bw.Refused, bw.Refused })
	equal(t, "refused", []int{c.get(filtered(items, "ID eq 'A'")).Code, c.get(items + "?$top=1").Code}, []int{400, 400})
}

func TestPackages(t *testing.T) {
	c := start(t, bw.Options{PageSizes: []int{1, 0, -1}, EmptyLastPackage: true})
	var packages []string
	for next := items; next != ""; {
		p := c.get(next, byTwo)
		packages, next = append(packages, p.show("ID")), p.D.Next
		c.items.UpdateAt(4, bw.Row{"KIND": "Y"})
		equal(t, "changed rows in a running extraction", strings.Contains(p.show("KIND"), "Y"), false)
	}
	equal(t, "packages", packages, []string{"A", "", "B C", "D", "", "E", ""})

	for form, want := range map[bw.LinkForm]string{bw.LinkAbsolute: bw.ForeignHost + items, bw.LinkPath: items, bw.LinkRelative: "AttrOfZITEM"} {
		for bare, query := range map[bool]string{false: "?$format=json&", true: "?"} {
			c := start(t, bw.Options{Links: form, BareLinks: bare})
			link, _, _ := strings.Cut(c.get(items+"?$format=json", byTwo).D.Next, "$skiptoken=D")
			equal(t, "link", link, want+query)
		}
	}
}

func TestLostPackage(t *testing.T) {
	for once, want := range map[bool]string{false: "C D", true: "RSODP_ODATA/012"} {
		c := start(t, bw.Options{ReadOnce: once})
		c.system.SetHook(func(r bw.Request) *bw.Fault {
			if r.Package != 2 {
				return nil
			}
			c.system.SetHook(nil)
			return &bw.Fault{Status: 504, Late: true}
		})
		next := c.get(items, byTwo).D.Next
		equal(t, "lost reply", c.get(next, byTwo).Code, 504)
		retry := c.get(next, byTwo)
		equal(t, "retry", retry.show("ID")+retry.Error.Code, want)
	}
}

func TestBusyAndPolling(t *testing.T) {
	c := start(t, bw.Options{BusyFor: time.Hour})
	c.items.Busy(1)
	equal(t, "made busy", c.get(items).Error.Code, "RSODP_ODATA/013")
	equal(t, "free", c.get(items, byTwo).Code, 200)
	equal(t, "left open", c.get(items).Error.Code, "RSODP_ODATA/013")
	c.system.Advance(time.Hour)
	equal(t, "timed out", c.get(items).Code, 200)

	c = start(t, bw.Options{Polls: 2, PollRetryAfter: 3 * time.Second, PollLocation: true})
	first := c.get(items)
	equal(t, "Retry-After", first.Header().Get("Retry-After"), "3")
	location := first.Header().Get("Location")
	equal(t, "polls", []int{first.Code, c.get(location).Code, c.get(location).Code}, []int{202, 202, 200})
}

func TestClockAndLatency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := start(t, bw.Options{PackageDelay: time.Minute, Zone: time.FixedZone("", 2*3600)})
		c.system.Advance(-time.Hour)
		p := c.get(items, track)
		equal(t, "Date", p.Header().Get("Date"), "Fri, 31 Dec 1999 23:01:00 GMT")
		contains(t, p.D.Delta, "'D20000101010000_000001000'")
		equal(t, "CreatedAt", c.get(root+c.items.DeltaSet).show("CreatedAt"), "/Date(946688400000)/")

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began := time.Now()
		var group sync.WaitGroup
		for range 3 {
			group.Go(func() { c.send(request(items, "sap-client: 100").WithContext(ctx)) })
		}
		group.Wait()
		equal(t, "wait of cancelled requests", time.Since(began), time.Second)
		equal(t, "concurrent requests", c.system.Stats().MaxConcurrent, 3)
	})
}
