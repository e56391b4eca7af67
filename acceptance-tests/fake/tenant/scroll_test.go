package tenant_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"airbyte-sap/acceptance-tests/fake/tenant"
)

const byTwo = "SELECT UID FROM accounts ORDER BY UID LIMIT 2"

// pages scrolls to the end, and gives the UIDs of each page and then the last nextCursorId.
func (c *client) pages(a answer) []string {
	pages, sent := []string{a.uids()}, ""
	for id := a.Get("nextCursorId").Str; id != "" && id != sent; id = a.Get("nextCursorId").Str {
		a, sent = c.next(a), id
		pages = append(pages, a.uids())
	}
	if a.Get("nextCursorId").Str != "" {
		return append(pages, "same")
	}
	return append(pages, a.Get("nextCursorId").Raw)
}

func onSecondPage(action tenant.Action) func(tenant.Request) tenant.Action {
	return func(r tenant.Request) tenant.Action {
		if r.Page == 1 && r.Source == tenant.Accounts && r.Query == byTwo {
			return action
		}
		return tenant.Action{}
	}
}

func TestEndings(t *testing.T) {
	for name, tc := range map[string]struct {
		opts tenant.Options
		want []string
	}{
		"missing":  {want: []string{"ab", "cd", ""}},
		"blank":    {tenant.Options{End: tenant.EndBlank}, []string{"ab", "cd", `""`}},
		"null":     {tenant.Options{End: tenant.EndNull}, []string{"ab", "cd", "null"}},
		"same":     {tenant.Options{End: tenant.EndSameID}, []string{"ab", "cd", "same"}},
		"trailing": {tenant.Options{TrailingEmptyPage: true}, []string{"ab", "cd", "", ""}},
		"ignored":  {tenant.Options{Cursors: tenant.CursorsIgnored}, []string{"ab", ""}},
		"exempt":   {tenant.Options{Cursors: tenant.CursorsRefused, SecretOpensCursor: true}, []string{"ab", "cd", ""}},
		"early":    {tenant.Options{MaxPage: 1, Hook: onSecondPage(tenant.Action{EndScroll: true})}, []string{"a", "b", ""}},
		"emptied":  {tenant.Options{Hook: onSecondPage(tenant.Action{EmptyPage: true})}, []string{"ab", "", ""}},
		"bare":     {tenant.Options{Hook: onSecondPage(tenant.Action{Bare: true})}, []string{"ab", "", ""}},
	} {
		run(t, name, tc.opts, func(t *testing.T, c *client) {
			c.putFour()
			equal(t, "pages", c.pages(c.open(byTwo)), tc.want)
		})
	}
}

func TestShortPagesLoseNothing(t *testing.T) {
	c := newClient(t, tenant.Options{ShortPages: true})
	c.Populate(tenant.Population{Accounts: 50})
	var uids []string
	pages := 0
	for a := c.open(all + " LIMIT 10"); a.code() == 0; a = c.next(a) {
		uids = append(uids, a.column("UID")...)
		pages++
	}
	slices.Sort(uids)
	equal(t, "rows", uids, c.Keys(tenant.Accounts))
	equal(t, "more pages than full ones would take", pages > 5, true)
}

func TestChangesDuringAScroll(t *testing.T) {
	for want, opts := range map[string]tenant.Options{
		"cd 4": {},
		" 4":   {LiveCursors: true},
		" 2":   {LiveCursors: true, TotalShrinks: true},
	} {
		run(t, want, opts, func(t *testing.T, c *client) {
			c.putFour()
			first := c.open(byTwo)
			c.Delete("c")
			c.Update("d")
			for range 2 {
				a := c.next(first)
				equal(t, "second page", a.uids()+" "+a.Get("totalCount").Raw, want)
			}
		})
	}
}

func TestCursorRefusals(t *testing.T) {
	run(t, "expiry", tenant.Options{ExpiredCursorCode: 500001}, func(t *testing.T, c *client) {
		c.putFour()
		first := c.open(byTwo)
		id := first.Get("nextCursorId").Str
		equal(t, "another method", c.call("audit.search", "cursorId", id).code(), 500001)
		equal(t, "unescaped", c.call("accounts.search", "cursorId", strings.ReplaceAll(id, "+", " ")).code(), 500001)
		equal(t, "opened again", c.call("accounts.search", "cursorId", id, "openCursor", "true").code(), 400006)
		for range 2 {
			time.Sleep(300 * time.Second)
			equal(t, "in time", c.next(first).uids(), "cd")
		}
		time.Sleep(301 * time.Second)
		equal(t, "late", c.next(first).code(), 500001)
	})
	for want, opts := range map[int]tenant.Options{
		400006: {Hook: onSecondPage(tenant.Action{ExpireCursor: true})},
		503001: {Hook: onSecondPage(tenant.Action{Code: 503001})},
	} {
		run(t, "hook", opts, func(t *testing.T, c *client) {
			c.putFour()
			equal(t, "code", c.next(c.open(byTwo)).code(), want)
		})
	}
	equal(t, "refused", newClient(t, tenant.Options{Cursors: tenant.CursorsRefused}).open(all).code(), 403007)
}

func TestRepliesDoNotDependOnOrder(t *testing.T) {
	run(t, "two sites", tenant.Options{Seed: 5}, func(t *testing.T, c *client) {
		twin := newClient(t, tenant.Options{Seed: 5})
		c.Populate(tenant.Population{Accounts: 30})
		twin.Populate(tenant.Population{Accounts: 30})
		twin.open(byTwo)
		equal(t, "reply", c.open(all+" LIMIT 9").body, twin.open(all+" LIMIT 9").body)
	})
}
