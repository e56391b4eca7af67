package tenant_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"airbyte-sap/acceptance-tests/fake/tenant"
)

func (c *client) audited(fields string) []string {
	return c.call("audit.search", "query", "SELECT * FROM auditLog ORDER BY @timestamp").column(fields)
}

// feed reads three pages, and gives the changes of each.
func (c *client) feed(pairs ...string) string {
	a := c.call("accounts.stream.create", pairs...)
	if a.code() != 0 {
		return a.Get("errorCode").Raw
	}
	var pages []string
	id := a.Get("cursorId").Str
	for range 3 {
		a = c.call("accounts.stream.read", "cursorId", id, "limit", "2")
		page := strings.Join(a.column("uid"), "")
		if next := a.Get("nextCursorId").Str; next != "" {
			id, page = next, page+"+"
		}
		pages = append(pages, page)
	}
	return strings.Join(pages, "|")
}

func TestDelays(t *testing.T) {
	opts := tenant.Options{IndexDelay: time.Second, AuditDelay: time.Minute, FeedDelay: time.Second, AuditAccountIn: tenant.InUID}
	run(t, "delete", opts, func(t *testing.T, c *client) {
		c.putFour()
		c.Delete("a")
		equal(t, "truth", c.Keys(tenant.Accounts), []string{"b", "c", "d"})
		equal(t, "at once", c.search(byTwo).uids()+c.feed(), "ab+|+|+")
		time.Sleep(time.Second)
		equal(t, "after a second", c.search(byTwo).uids()+c.feed(), "bca+|+|+")
		equal(t, "audit", c.audited("uid"), nil)
		c.Advance(time.Minute)
		equal(t, "audit after a minute", c.audited("[uid,params.UID,errCode]"), []string{`["a","0"]`})
	})
}

func TestTraces(t *testing.T) {
	opts := tenant.Options{
		AuditAccountIn: tenant.InParams, AuditNumericErrCode: true, AuditCamelAPIKey: true, AuditSourceIP: true,
		LoginKeepsLastUpdated: true, RenameKeepsLastUpdated: true, FeedRenameOperation: "move",
	}
	run(t, "odd", opts, func(t *testing.T, c *client) {
		c.putFour()
		c.FailDelete("a")
		c.Advance(time.Second)
		equal(t, "renamed", []bool{c.Rename("b", "a"), c.Rename("b", "e"), c.Update("b")}, []bool{false, true, false})
		c.Delete("c", tenant.MissAudit)
		c.Delete("d", tenant.MissAudit, tenant.MissFeed)
		equal(t, "audit", c.audited("[uid,params.UID,params.siteUID,errCode,apiKey,apikey,ip]"),
			[]string{`["a",403007,"4_FakeSite"]`, `["b","e",0,"4_FakeSite"]`})
		equal(t, "feed", c.feed(), "be+|c+|+")

		c.Login("a")
		const stamps = "[UID,lastUpdatedTimestamp,lastLoginTimestamp]"
		equal(t, "stamps kept", c.search(all+" ORDER BY UID").column(stamps), []string{`["a",30,946684801000]`, `["e",10]`})
		c.Configure(func(o *tenant.Options) { *o = tenant.Options{} })
		c.Login("a")
		c.Rename("e", "f")
		equal(t, "stamps moved", c.search(all).column("lastUpdatedTimestamp"), []string{"946684801000", "946684801000"})
	})
}

func TestLifeOfAPerson(t *testing.T) {
	c := newClient(t, tenant.Options{})
	uid := c.Create("")
	c.Update(uid)
	c.Set(uid, "regSource", `"shop"`)
	c.SetCommunication(uid, "sales", "SMS", "OptIn")
	equal(t, "account", c.search(all).column("[data.revision,regSource]"), []string{`[1,"shop"]`})
	equal(t, "choice", c.Keys(tenant.Communications), []string{uid + "/sales/SMS"})
	c.Delete(uid)
	equal(t, "gone", c.search(all).uids()+c.search("SELECT * FROM communications").uids(), "")
	c.UpdateEmailAccount(c.Keys(tenant.EmailAccounts)[0])
	equal(t, "lite", c.search("SELECT * FROM emailAccounts").column("[hasFullAccount,data.revision]"), []string{"[false,1]"})
	c.Create(uid)
	equal(t, "re-created", c.search(all).column("data.revision"), []string{"0"})
}

func TestFeed(t *testing.T) {
	const ms, seconds, deletes = "946684800000", "946684800", "select * from changelog where type in ('delete')"
	for name, tc := range map[string]struct {
		opts               tenant.Options
		since, query, want string
	}{
		"latest only":     {since: ms, want: "bc+|a+|+"},
		"every change":    {opts: tenant.Options{FeedKeepsAll: true}, since: ms, want: "ab+|ca+|+"},
		"later":           {since: "946684800001", want: "a+|+|+"},
		"query":           {since: ms, query: deletes, want: "b+|+|+"},
		"query ignored":   {opts: tenant.Options{FeedIgnoresQuery: true}, since: ms, query: deletes, want: "bc+|a+|+"},
		"seconds":         {opts: tenant.Options{FeedInSeconds: true}, since: seconds, want: "bc+|a+|+"},
		"refused":         {since: seconds, want: "400006"},
		"clamped back":    {opts: tenant.Options{FeedBadSince: tenant.SinceClamped}, since: seconds, want: "bc+|a+|+"},
		"clamped to now":  {opts: tenant.Options{FeedBadSince: tenant.SinceClamped, FeedInSeconds: true}, since: ms, want: "+|+|+"},
		"empty":           {opts: tenant.Options{FeedBadSince: tenant.SinceEmpty}, since: seconds, want: "+|+|+"},
		"next id if more": {opts: tenant.Options{FeedPaging: tenant.FeedNextIDIfMore}, since: ms, want: "bc+|a|a"},
		"cursor moves":    {opts: tenant.Options{FeedPaging: tenant.FeedCursorMoves}, since: ms, want: "bc|a|"},
		"cursor repeats":  {opts: tenant.Options{FeedPaging: tenant.FeedCursorRepeats}, since: ms, want: "bc|bc|bc"},
	} {
		run(t, name, tc.opts, func(t *testing.T, c *client) {
			c.putFour()
			c.Update("a")
			c.Delete("b")
			c.Login("c")
			c.Advance(time.Second)
			c.Update("a")
			c.Advance(time.Hour)
			pairs := []string{"since", tc.since}
			if tc.query != "" {
				pairs = append(pairs, "query", tc.query)
			}
			equal(t, "pages", c.feed(pairs...), tc.want)
		})
	}
}

func TestGeneratedRows(t *testing.T) {
	site := tenant.Demo(1, 100)
	equal(t, "changes", strings.Count(site.DemoChange(), "\n"), 5)
	for source, hasSecrets := range map[tenant.Source]bool{
		tenant.Accounts: true, tenant.EmailAccounts: true, tenant.AuditLog: true,
		tenant.Communications: false, tenant.DataStore(tenant.DemoDataStoreType): false,
	} {
		rows, public := site.Rows(source), site.PublicRows(source)
		equal(t, fmt.Sprint(source, " has rows"), len(rows) >= 20, true)
		equal(t, fmt.Sprint(source, " has secrets"), strings.Contains(fmt.Sprint(rows), tenant.Planted), hasSecrets)
		for key, raw := range rows {
			if !gjson.Valid(raw) || !gjson.Valid(public[key]) || strings.Contains(public[key], tenant.Planted) {
				t.Errorf("%s: bad row %s, or public row %s", source, raw, public[key])
			}
		}
	}
	accounts := fmt.Sprint(site.Rows(tenant.Accounts))
	size := len(accounts) / 100
	if size < 1300 || size > 1700 || !strings.Contains(accounts, "0001-01-01") || strings.Count(accounts, "lastUpdatedTimestamp") == 100 {
		t.Errorf("want about 1500 bytes an account (got %d), some that never logged in and some with no timestamp", size)
	}
}
