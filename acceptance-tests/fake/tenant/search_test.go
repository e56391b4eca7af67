package tenant_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"airbyte-sap/acceptance-tests/fake/tenant"
)

const all = "SELECT * FROM accounts"

func (c *client) putFour() {
	c.Put(tenant.Accounts,
		`{"UID":"a","lastUpdatedTimestamp":30,"isActive":true,"profile":{"email":"a@example.com","age":7},"password":{"hash":"h"}}`,
		`{"UID":"b","lastUpdatedTimestamp":10,"isActive":false,"socialProviders":"site,google","created":"1999-05-01T00:00:00.000Z"}`,
		`{ "UID": "c", "lastUpdatedTimestamp": 20, "identities": [{"provider":"x","n":1.0},{"provider":"y"}], "nick":"O'\"N"}`,
		`{"UID":"d","profile":{"age":"9"}}`)
}

func TestWhere(t *testing.T) {
	c := newClient(t, tenant.Options{})
	c.putFour()
	for where, want := range map[string]string{
		`lastUpdatedTimestamp >= 10 and lastUpdatedTimestamp < 30`: "bc",
		`lastUpdatedTimestamp>10 AND (lastUpdatedTimestamp<=30)`:   "ac",
		`lastUpdatedTimestamp > 20 AND lastUpdatedTimestamp < 20`:  "",
		`lastUpdatedTimestamp < 99 AND isActive = true`:            "a",
		`lastUpdatedTimestamp != 10`:                               "acd",
		`lastUpdatedTimestamp IN (10, 30)`:                         "ab",
		`lastUpdatedTimestamp is null`:                             "d",
		`lastupdatedtimestamp IS NOT NULL`:                         "",
		`profile IS NULL`:                                          "bc",
		`UID IN ("a", 'd', "a", "z")`:                              "ad",
		`UID NOT IN ("a")`:                                         "bcd",
		`UID = "a" OR UID = "b" AND isActive = false`:              "ab",
		`(UID = "a" OR UID = "b") AND isActive = false`:            "b",
		`NOT UID = "a" AND NOT (lastUpdatedTimestamp > 10)`:        "bd",
		`profile.age > 6`:                                          "ad",
		`profile.email = "a@example.com"`:                          "a",
		`identities.provider = "y"`:                                "c",
		`socialProviders CONTAINS "google"`:                        "b",
		`created = "1999-05-01T00:00:00Z"`:                         "b",
		`nick = "O'\"N"`:                                           "c",
		`isActive = "true"`:                                        "",
	} {
		equal(t, where, c.search(all+" WHERE "+where+" ORDER BY UID").uids(), want)
	}
}

func TestSelect(t *testing.T) {
	c := newClient(t, tenant.Options{})
	c.putFour()
	for query, want := range map[string]string{
		`select profile.email, UID from ACCOUNTS where UID = "a"`:                     `[{"profile":{"email":"a@example.com"},"UID":"a"}]`,
		`SELECT profile.email, profile FROM typo WHERE UID = "d"`:                     `[{"profile":{"age":"9"}}]`,
		`SELECT identities.n, profile.age FROM accounts WHERE UID = "c"`:              `[{"identities":[{"n":1.0}]}]`,
		`SELECT count(*) FROM accounts WHERE lastUpdatedTimestamp > 10`:               `[{"count(*)":2}]`,
		`SELECT UID FROM accounts ORDER BY lastUpdatedTimestamp DESC START 1 LIMIT 2`: `[{"UID":"c"},{"UID":"b"}]`,
		`SELECT UID FROM emailAccounts`:                                               `[]`,
	} {
		equal(t, query, c.search(query).Get("results").Raw, want)
	}
	const one = `SELECT UID, isActive FROM accounts WHERE UID = "a"`
	c.Configure(func(o *tenant.Options) { o.LeakSecrets, o.DeniedFields = true, []string{"isActive"} })
	equal(t, "leaky", c.search(one).Get("results").Raw, `[{"UID":"a","password":{"hash":"h"}}]`)
	c.Configure(func(o *tenant.Options) { o.DeniedFieldsFail, o.OmitPassword, o.NoEscapes = true, true, true })
	equal(t, "denied field", c.search(one).code(), 403007)
	equal(t, "omitted", c.search(all).column("password"), nil)
	equal(t, "no escapes", c.search(all+` WHERE nick = "O'\"N"`).code(), 400006)

	c.Put(tenant.EmailAccounts, `{}`, `42`)
	equal(t, "odd rows", slices.Sorted(slices.Values(c.search("SELECT email FROM emailAccounts").column("@this"))), []string{"42", "{}"})

	c.Put(tenant.LiteAccounts, `{"UID":"b2"}`)
	equal(t, "lite", c.search(all+" ORDER BY UID", "accountTypes", "full,lite").uids(), "abb2cd")
}

func TestRefusals(t *testing.T) {
	c := newClient(t, tenant.Options{RefuseUnverifiedFilters: true})
	for _, query := range []string{
		"SELECT FROM accounts", "SELECT * FROM", "SELECT UID, FROM accounts", "SELECT *, UID FROM accounts", all + ";",
		all + " LIMIT 5 WHERE a = 1", all + " LIMIT 5 START 1", all + " OFFSET 1", all + " LIMIT -1", all + " START 5001",
		all + " WHERE", all + " WHERE a = b", all + " WHERE a <> 1", all + " WHERE a == 1", all + " WHERE a IN ()",
		all + " WHERE (a = 1", all + ` WHERE a = "x`, all + " WHERE a = 1e3", all + " WHERE a = NULL",
		all + ` WHERE lastUpdatedTimestamp > "5"`, all + ` WHERE NOT profile.email > "a"`, all + " ORDER BY emails.verified",
		"SELECT * FROM emailAccounts ORDER BY email", `SELECT * FROM communications WHERE timestamp > "2000-01-01T00:00:00Z"`,
	} {
		equal(t, query, c.search(query).code(), 400006)
	}
	for _, pairs := range [][]string{{"timeout", "60001"}, {"cursorId", "x"}, {"accountTypes", "some"}, {"format", "xml"}, {"openCursor", "1"}} {
		equal(t, pairs[0], c.search(all, pairs...).code(), 400006)
	}
	equal(t, "START with a cursor", c.open(all+" START 0").code(), 400006)
	equal(t, "no query", c.call("accounts.search").code(), 400002)
	equal(t, "unknown method", c.call("accounts.find").code(), 403007)
	equal(t, "GET", c.send("GET", "accounts.search?apiKey=x", "").code(), 400001)
	equal(t, "statuses", []int{c.search("x").status, c.search("x", "httpStatusCodes", "true").status}, []int{200, 400})
}

func TestLimits(t *testing.T) {
	c := newClient(t, tenant.Options{})
	for i := range 5100 {
		c.Put(tenant.Accounts, fmt.Sprintf(`{"UID":"%d"}`, i))
	}
	counts := func(a answer) string { return a.Get("[results.#,objectsCount,totalCount]").Raw }
	equal(t, "default", counts(c.search(all)), "[300,300,5100]")
	equal(t, "cursorless", counts(c.search(all+" LIMIT 20000")), "[5000,5000,5100]")
	equal(t, "cursor", counts(c.open(all+" LIMIT 20000")), "[1000,1000,5100]")
	equal(t, "communications", counts(c.search("SELECT * FROM communications")), "[0]")

	const ordered = "SELECT UID FROM accounts ORDER BY UID LIMIT 3"
	equal(t, "ordered", c.search(ordered).uids(), "012")
	c.Configure(func(o *tenant.Options) { o.IgnoreOrderBy = true })
	equal(t, "order ignored", c.search(ordered).uids() == "012", false)
}

func TestIndexAgreesWithTruth(t *testing.T) {
	run(t, "history", tenant.Options{IndexDelay: 30 * time.Second, DelaysVary: true}, func(t *testing.T, c *client) {
		c.Populate(tenant.Population{Accounts: 40, Span: time.Hour, Skewed: true})
		rng := rand.New(rand.NewPCG(1, 2))
		for range 60 {
			uids := c.Keys(tenant.Accounts)
			for range 6 {
				uid := uids[rng.IntN(5)]
				[]func(){
					func() { c.Update(uid) }, func() { c.Login(uid) }, func() { c.Delete(uid) }, func() { c.Create(uid) },
					func() { c.Rename(uid, uid+"x") }, func() { c.Create("") },
				}[rng.IntN(6)]()
				c.Advance(time.Second)
				c.search(all + " LIMIT 1")
			}
			c.Advance(30 * time.Second)
			from := c.Now().Add(-time.Duration(rng.Int64N(int64(2 * time.Hour)))).UnixMilli()
			var want, got []string
			for _, raw := range c.Rows(tenant.Accounts) {
				if gjson.Get(raw, "lastUpdatedTimestamp").Int() >= from {
					want = append(want, raw)
				}
			}
			for _, r := range c.search(fmt.Sprint(all, " WHERE lastUpdatedTimestamp >= ", from)).Get("results").Array() {
				got = append(got, r.Raw)
			}
			slices.Sort(got)
			slices.Sort(want)
			equal(t, "rows", got, want)
		}
	})
}

func TestAuditBounds(t *testing.T) {
	between := func(from, to string) string {
		return "SELECT * FROM auditLog WHERE @timestamp >= '" + from + "' AND @timestamp < '" + to + "' ORDER BY @timestamp"
	}
	const june, july, now = "1999-06-30T00:00:00Z", "1999-07-01T00:00:00.000Z", "2000-01-01T00:00:00Z"
	for name, tc := range map[string]struct {
		opts        tenant.Options
		query, want string
	}{
		"six months":   {query: between(july, now), want: "august december"},
		"wider":        {query: between(june, now), want: "december"},
		"wide refused": {opts: tenant.Options{AuditRefusesWide: true}, query: between(june, now), want: "400006"},
		"fraction":     {opts: tenant.Options{AuditWholeSeconds: true}, query: between(july, now), want: "december"},
		"no time":      {query: between("1999-07-01", now), want: "december"},
		"one bound":    {query: "SELECT * FROM auditLog WHERE @timestamp >= '" + july + "'", want: "december"},
		"retention":    {query: between("1998-11-01T00:00:00Z", "1999-03-01T00:00:00Z"), want: "february"},
		"fields":       {query: "SELECT callID FROM auditLog", want: "400006"},
		"bare errCode": {query: "SELECT * FROM auditLog WHERE errCode = 0", want: "400006"},
		"errCode":      {query: "SELECT * FROM auditLog WHERE errCode = '0'", want: "december"},
	} {
		run(t, name, tc.opts, func(t *testing.T, c *client) {
			for id, month := range map[string]string{"expired": "1998-12", "february": "1999-02", "august": "1999-08", "december": "1999-12"} {
				c.Put(tenant.AuditLog, `{"callID":"`+id+`","errCode":0,"@timestamp":"`+month+`-15T00:00:00.000Z"}`)
			}
			a := c.call("audit.search", "query", tc.query)
			got := strings.Join(a.column("callID"), " ")
			if a.code() != 0 {
				got = a.Get("errorCode").Raw
			}
			equal(t, "found", got, tc.want)
		})
	}
}

func TestReplyShapes(t *testing.T) {
	opts := tenant.Options{Pretty: true, Gzip: true, OmitEmptyResults: true, NoCounts: true, OmitAPIVersion: true, EnvelopeLast: true, EchoInput: true}
	run(t, "odd", opts, func(t *testing.T, c *client) {
		c.SetOffset(time.Hour)
		a := c.search(all, "context", "x")
		equal(t, "members", a.Get("@keys").Raw, `["callId","errorCode","statusCode","statusReason","context","time"]`)
		equal(t, "time", a.Get("time").Str, "2000-01-01T01:00:00.000Z")
		equal(t, "CRLF", strings.Count(a.body, "\r\n"), 8)
		equal(t, "echo", strings.Contains(c.search("x").Get("errorDetails").Str, "secret=&#39;PLANTED+fake/secret&amp;=&#39;"), true)

		c.putFour()
		c.header.Set("Accept-Encoding", "gzip")
		packed, err := gzip.NewReader(strings.NewReader(c.search(all).body))
		must(t, err)
		body, err := io.ReadAll(packed)
		must(t, err)
		equal(t, "first member", gjson.GetBytes(body, "@keys.0").Str, "results")
	})
}

func TestLoad(t *testing.T) {
	run(t, "limit", tenant.Options{RateLimit: 3, Latency: time.Second / 2, RetryAfter: 2 * time.Second}, func(t *testing.T, c *client) {
		var wg sync.WaitGroup
		for range 3 {
			wg.Go(func() { equal(t, "within", c.search(all).code(), 0) })
		}
		wg.Wait()
		equal(t, "over", c.search(all).code(), 403048)
		c.Configure(func(o *tenant.Options) { o.RateLimitAs429 = true })
		a := c.search(all)
		equal(t, "bare", fmt.Sprint(a.status, a.body, a.header["Retry-After"]), "429[2]")
		time.Sleep(time.Second / 2)
		equal(t, "a second later", c.search(all, "timeout", "100").code(), 504001)
		equal(t, "peaks", []int{c.PeakSearchesPerSecond(), c.PeakConcurrentSearches(), len(c.Requests())}, []int{5, 3, 6})
		c.ResetLog()
		equal(t, "reset", c.PeakSearchesPerSecond()+c.PeakConcurrentSearches()+len(c.Requests()), 0)
	})
}

func TestOtherMethods(t *testing.T) {
	c := newClient(t, tenant.Options{})
	c.SetObject("Trips", "o1", "", `{"n":1}`)
	c.SetObject("Trips", "o1", "", `{"n":2}`)
	c.SetObject("Trips", "o1", "a", `{"n":3}`)
	c.Put(tenant.DataStore("empty"))
	equal(t, "types", c.call("ds.getTypes").Get("types").Raw, `["Trips","empty"]`)
	equal(t, "objects", c.call("ds.search", "query", "SELECT * FROM trips ORDER BY data.n").column("data.n"), []string{"2", "3"})
	c.Remove(tenant.DataStore("Trips"), "o1/a")
	equal(t, "keys", c.Keys(tenant.DataStore("Trips")), []string{"o1/"})
	equal(t, "unknown type", c.call("ds.search", "query", "SELECT * FROM nope").code(), 400006)
	c.Configure(func(o *tenant.Options) { o.UnknownTypeIsEmpty = true })
	equal(t, "unknown type, empty", c.call("ds.search", "query", "SELECT * FROM nope").code(), 0)

	equal(t, "valid", c.call("accounts.getSchema").code()+c.call("accounts.getConsentsStatements").code(), 0)
	c.SetSchema(`{"dataSchema":{},"profileSchema":{}}`)
	c.SetConsents(`{}`)
	equal(t, "include", c.call("accounts.getSchema", "include", "dataSchema").Get("{dataSchema,profileSchema}").Raw, `{"dataSchema":{}}`)
	equal(t, "consents", c.call("accounts.getConsentsStatements").Get("preferences").Raw, `{}`)
}

func BenchmarkLargeSite(b *testing.B) {
	c := newClient(b, tenant.Options{})
	c.Populate(tenant.Population{Accounts: 200_000, AccountsOnly: true, Skewed: true})
	const from = " FROM accounts WHERE lastUpdatedTimestamp >= %d AND lastUpdatedTimestamp < %d ORDER BY lastUpdatedTimestamp LIMIT %d"
	cuts := fmt.Sprintf("SELECT lastUpdatedTimestamp"+from, 0, c.Now().UnixMilli(), 5000)
	window := fmt.Sprintf("SELECT UID, created, createdTimestamp, lastUpdated, lastUpdatedTimestamp, lastLogin, isActive, profile, data, preferences, emails, loginIDs, identities"+from,
		0, c.search(cuts).Get("results.4999.lastUpdatedTimestamp").Int(), 500)
	id := c.open(window).Get("nextCursorId").Str
	for name, request := range map[string]func(){
		"cuts": func() { c.search(cuts) },
		"open": func() { c.open(window) },
		"page": func() { c.call("accounts.search", "cursorId", id) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				request()
			}
		})
	}
}

func BenchmarkSmallLife(b *testing.B) {
	for b.Loop() {
		c := newClient(b, tenant.Options{})
		c.Populate(tenant.Population{Accounts: 30})
		for range 10 {
			c.Update(c.Create(""))
			c.next(c.open(all + " WHERE lastUpdatedTimestamp > 0 LIMIT 10"))
		}
	}
}
