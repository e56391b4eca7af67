package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"airbyte-sap/acceptance-tests/fake/bw"
	"airbyte-sap/acceptance-tests/fake/tenant"
)

// The servers here cost as little as a server can. They take their rows from the fakes once, and
// then answer with slices of them, over and over.

const (
	pageRows    = 500
	packageRows = 50_000
)

// ring is rows with a comma before each. Any page's worth of them is one slice.
type ring struct {
	text    []byte
	offsets []int
	size    int
}

func newRing(rows []string) ring {
	r := ring{size: len(rows)}
	for i := range len(rows) + pageRows {
		r.offsets = append(r.offsets, len(r.text))
		r.text = append(append(r.text, ','), rows[i%len(rows)]...)
	}
	return r
}

func (r ring) rows(first, count int) []byte {
	if count == 0 {
		return nil
	}
	first %= r.size
	return r.text[r.offsets[first]+1 : r.offsets[first+count]]
}

// site is a Customer Data Cloud site whose account number i was last updated at epoch + i.
type site struct {
	ring
	accounts int
}

const epoch = 1_700_000_000_000

func renderAccounts() ring {
	const distinct = 10_000 // more than a window holds
	fake := tenant.New(tenant.Options{})
	fake.Populate(tenant.Population{Accounts: distinct, AccountsOnly: true})
	var rows []string
	all := fake.Rows(tenant.Accounts)
	for _, uid := range fake.Keys(tenant.Accounts) {
		rows = append(rows, all[uid])
	}
	return newRing(rows)
}

var bound = regexp.MustCompile(`lastUpdatedTimestamp (>=|<) (\d+)`)

func (s site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query, from, to := r.FormValue("query"), 0, s.accounts
	for _, match := range bound.FindAllStringSubmatch(query, -1) {
		ms, _ := strconv.Atoi(match[2])
		if at := min(max(ms-epoch, 0), s.accounts); match[1] == ">=" {
			from = at
		} else {
			to = at
		}
	}
	_, _ = fmt.Sscanf(r.FormValue("cursorId"), "%d-%d", &from, &to)
	var results []byte
	next := ""
	switch {
	case strings.Contains(query, "IS NULL"):
		to = from
	case strings.Contains(query, "count(*)"):
		results = fmt.Appendf(nil, `{"count(*)":%d}`, to-from)
	case strings.Contains(query, "ORDER BY"):
		for i := from; i < min(to, from+5000); i++ {
			results = append(strconv.AppendInt(append(results, `{"lastUpdatedTimestamp":`...), int64(epoch+i), 10), "},"...)
		}
		results = bytes.TrimSuffix(results, []byte(","))
	default:
		results = s.rows(from, min(to-from, pageRows))
		if to-from >= pageRows {
			next = fmt.Sprintf("%d-%d", from+pageRows, to)
		}
	}
	head := fmt.Sprintf(`{"errorCode":0,"time":%q,"totalCount":%d,"nextCursorId":%q,"results":[`, time.Now().UTC().Format(time.RFC3339), to-from, next)
	send(w, []byte(head), results, []byte("]}"))
}

func (s site) pages(base string) (addresses []string) {
	for from := 0; from < s.accounts; from += pageRows {
		addresses = append(addresses, fmt.Sprintf("%s/accounts.search?cursorId=%d-%d", base, from, s.accounts))
	}
	return addresses
}

func send(w http.ResponseWriter, parts ...[]byte) {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	w.Header().Set("Content-Length", strconv.Itoa(size))
	for _, part := range parts {
		_, _ = w.Write(part) // the reader's own count shows a loss
	}
}

// cube is a BW system that sends the same package again and again. All else is left to the fake.
type cube struct {
	fake     *bw.System
	path     string
	results  []byte // up to the end of the rows
	zipped   []byte // the same, if it is to be sent that way
	packages int
}

func renderCube() cube {
	c := cube{fake: bw.Demo(1, packageRows)}
	c.path = c.fake.ODP(bw.DemoCube).Path()
	req, reply := httptest.NewRequest(http.MethodGet, c.path+"?$format=json&sap-client="+bw.DemoClient, nil), httptest.NewRecorder()
	req.SetBasicAuth(bw.DemoUser, bw.DemoPassword)
	c.fake.ServeHTTP(reply, req)
	c.results = []byte(`{"d":{"results":` + gjson.GetBytes(reply.Body.Bytes(), "d.results").Raw)
	return c
}

// zip returns one gzip member. Members that follow each other read as one stream.
func zip(text []byte) []byte {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = io.Copy(w, bytes.NewReader(text))
	w.Close()
	return zipped.Bytes()
}

func (c cube) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != c.path {
		c.fake.ServeHTTP(w, r)
		return
	}
	number, _ := strconv.Atoi(r.URL.Query().Get("$skiptoken"))
	end := fmt.Appendf(nil, `,"__next":"%s?$skiptoken=%d"}}`, c.path, number+1)
	if number+1 >= c.packages {
		end = []byte(`,"__delta":"?!deltatoken='D20260101000000_000001000'"}}`)
	}
	w.Header().Set("Preference-Applied", r.Header.Get("Prefer"))
	if c.zipped == nil {
		send(w, c.results, end)
		return
	}
	w.Header().Set("Content-Encoding", "gzip")
	send(w, c.zipped, zip(end))
}

func (c cube) pages(base string) (addresses []string) {
	for number := range c.packages {
		addresses = append(addresses, fmt.Sprintf("%s%s?%s=%d", base, c.path, url.QueryEscape("$skiptoken"), number))
	}
	return addresses
}
