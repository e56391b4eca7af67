package customerdatacloud_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"airbyte-sap/acceptance-tests/fake/tenant"
	"airbyte-sap/acceptance-tests/fake/wire"
	"airbyte-sap/acceptance-tests/platform"
)

var searched = []string{"accounts", "email_accounts", "communications", "audit_log", "ds_wishlist"}

// wantNoRepeats is for a first sync, whose records are all in the tables.
func (s *site) wantNoRepeats(r *platform.Result) {
	s.Helper()
	for _, configured := range s.conn.Catalog.Streams {
		name := configured.Stream.Name
		same(s, "records of "+name, len(r.RecordsOf(name)), len(s.conn.Rows(name)))
	}
}

func TestEveryReadingOfTheAPI(t *testing.T) {
	for name, opts := range map[string]tenant.Options{
		"ends without an id":    {},
		"ends with a blank id":  {End: tenant.EndBlank},
		"ends with a null id":   {End: tenant.EndNull},
		"ends with the same id": {End: tenant.EndSameID},
		"ends with no rows":     {TrailingEmptyPage: true},
		"ends with no results":  {TrailingEmptyPage: true, OmitEmptyResults: true},
		"short pages":           {ShortPages: true},
		"small pages":           {MaxPage: 3},
		"ORDER BY ignored":      {IgnoreOrderBy: true},
		"openCursor ignored":    {Cursors: tenant.CursorsIgnored},
		"nothing is counted":    {NoCounts: true},
		"all is counted":        {CommunicationCounts: true},
		"odd replies":           {EnvelopeLast: true, Pretty: true, Gzip: true, OmitAPIVersion: true},
		"secrets unasked":       {LeakSecrets: true},
		"strict queries":        {RefuseUnverifiedFilters: true, AuditRefusesWide: true, AuditWholeSeconds: true, NoEscapes: true},
		"audit spellings":       {AuditNumericErrCode: true, AuditCamelAPIKey: true, AuditSourceIP: true},
	} {
		onSiteNamed(t, name, opts, 120, func(s *site) { s.wantNoRepeats(s.connect(searched...).syncWhole()) })
	}
}

func TestRequests(t *testing.T) {
	onSite(t, tenant.Options{}, 60, func(s *site) {
		s.connect().sync()
		same(s, "some scroll has a second page", len(s.requests(secondPage)) > 0, true)
		for _, r := range s.Requests() {
			same(s, "httpStatusCodes of "+r.Method, r.Form.Get("httpStatusCodes"), "true")
			if r.Page > 0 && (r.Form.Has("query") || r.Form.Has("openCursor")) {
				s.Errorf("a later page repeats its query: %s", r.Query)
			}
			for _, word := range []string{"SELECT *", "password", "token", "Signature", "signature"} {
				if r.Method == "accounts.search" && strings.Contains(r.Query, word) {
					s.Errorf("%q is in %s", word, r.Query)
				}
			}
		}
	})
}

func TestInterruptedScrollIsReadAgain(t *testing.T) {
	for name, c := range map[string]struct {
		at     func(tenant.Request) bool
		action tenant.Action
	}{
		"first page has no id": {opensCursor, tenant.Action{EndScroll: true}},
		"first page is empty":  {opensCursor, tenant.Action{EmptyPage: true}},
		"first page is bare":   {opensCursor, tenant.Action{Bare: true}},
		"later page has no id": {secondPage, tenant.Action{EndScroll: true}},
		"later page is empty":  {secondPage, tenant.Action{EmptyPage: true}},
		"later page is bare":   {secondPage, tenant.Action{Bare: true}},
		"later page fails":     {secondPage, tenant.Action{Code: 500001}},
	} {
		onSiteNamed(t, name, tenant.Options{}, 120, func(s *site) {
			s.disturb(always, func(r tenant.Request) bool { return c.at(r) && r.Seen == 0 }, c.action)
			s.wantNoRepeats(s.connect(searched...).syncWhole())
		})
	}
}

func TestExpiredCursor(t *testing.T) {
	for _, code := range []int{400006, 403007, 404000, 500001} {
		onSiteNamed(t, fmt.Sprint(code), tenant.Options{ExpiredCursorCode: code}, 40, func(s *site) {
			s.disturb(2, func(r tenant.Request) bool { return secondPage(r) && r.Seen == 0 }, tenant.Action{ExpireCursor: true})
			s.wantNoRepeats(s.connect("accounts").syncWhole())
		})
	}
}

func TestBrokenBodyIsFetchedAgain(t *testing.T) {
	for name, fault := range map[string]wire.Fault{
		"cut in the envelope": {Kind: wire.CutBody, At: 30},
		"cut among the rows":  {Kind: wire.CutBody, At: 4000},
		"empty":               {Kind: wire.CutBody},
		"reset":               {Kind: wire.ResetBody, At: 4000},
		"silent":              {Kind: wire.StallBody, At: 4000},
		"lost":                {Kind: wire.ResetAfter},
		"not JSON":            {Kind: wire.Replace, Reply: wire.Reply{Body: "<html>Welcome</html>"}},
		"not SAP's":           {Kind: wire.Replace, Reply: wire.Reply{Body: `{"results":[],"totalCount":0}`}},
	} {
		onSiteNamed(t, name, tenant.Options{}, 40, func(s *site) {
			s.wire.Faults = func(c wire.Call) wire.Fault {
				if c.Seen == 0 && c.Request.URL.Path == "/accounts.search" {
					return fault
				}
				return wire.Fault{}
			}
			r := s.connect("accounts", "communications").syncWhole()
			s.wantNoRepeats(r)
			s.wantWords(warnings(r), "Trying again")
		})
	}
}

func TestScrollThatNeverCompletesFails(t *testing.T) {
	for name, action := range map[string]tenant.Action{"empty": {EmptyPage: true}, "bare": {Bare: true}} {
		onSiteNamed(t, name, tenant.Options{}, 40, func(s *site) {
			tries := s.disturb(always, func(r tenant.Request) bool {
				return strings.Contains(r.Query, updated+" <") && !strings.Contains(r.Query, "count(*)")
			}, action)
			s.connect("accounts").syncFails(transientError, "did not deliver all rows", "callId")
			same(s, "watermark", s.position("accounts", updated).Int(), 0)
			same(s, "the tries are few", tries.Load() < 20, true)
		})
	}
}

func TestACountWithoutItsRowIsNoCount(t *testing.T) {
	onSite(t, tenant.Options{}, 40, func(s *site) {
		s.disturb(always, func(r tenant.Request) bool { return strings.Contains(r.Query, "count(*)") }, tenant.Action{Bare: true})
		s.connect("communications").syncFails(transientError, "lacks the count", "callId")
	})
}

func TestBareReplyWithoutAnyCount(t *testing.T) {
	onSite(t, tenant.Options{NoCounts: true}, 200, func(s *site) {
		s.disturb(1, secondPage, tenant.Action{Bare: true})
		s.connect("ds_wishlist").syncWhole()
	})
}

func TestChangesDuringAScroll(t *testing.T) {
	for name, opts := range map[string]tenant.Options{
		"snapshot": {}, "live": {LiveCursors: true}, "live, and the total shrinks": {LiveCursors: true, TotalShrinks: true},
	} {
		change := func(s *site, apply func(uid string) bool) {
			s.during(secondPage, func() {
				for _, uid := range s.Keys(tenant.Accounts)[:30] {
					apply(uid)
				}
			})
		}
		onSiteNamed(t, name+", deletions", opts, 120, func(s *site) {
			change(s, func(uid string) bool { return s.Delete(uid) })
			s.connect("accounts").syncWhole()
		})
		onSiteNamed(t, name+", updates", opts, 120, func(s *site) {
			change(s, s.Update)
			s.connect("accounts").sync()
			s.later()
			s.syncWhole()
		})
		onSiteNamed(t, name+", updates in a full refresh", opts, 120, func(s *site) {
			change(s, s.Update)
			s.choose(platform.Select{Stream: "accounts", Mode: platform.FullRefreshDedup}).sync()
			same(s, "UIDs", column(s.conn.Rows("accounts"), "UID"), s.Keys(tenant.Accounts))
		})
	}
}

// A scroll of more than 5,000 rows cannot be read again in one request.
func TestLargeScrollOnABusySite(t *testing.T) {
	const rows = 5200
	choice := func(i int64) string { return fmt.Sprintf(`{"UID":"u%d","topicId":"t","channelId":"c"}`, i) }
	large := func(name string, opts tenant.Options, test func(*site)) {
		onSiteNamed(t, name, opts, 0, func(s *site) {
			for i := range int64(rows) {
				s.Put(tenant.Communications, choice(i))
			}
			s.config["batch_size"] = 1000
			test(s.connect("communications"))
		})
	}
	for name, signUps := range map[string]int{"deletions": 0, "deletions and sign-ups": 5} {
		large(name, tenant.Options{LiveCursors: true}, func(s *site) {
			var gone, added atomic.Int64
			s.hook(func(r tenant.Request) tenant.Action {
				if r.Page > 0 {
					for range 3 {
						s.Remove(tenant.Communications, fmt.Sprintf("u%d/t/c", gone.Add(1)))
					}
					for range signUps {
						s.Put(tenant.Communications, choice(rows+added.Add(1)))
					}
				}
				return tenant.Action{}
			})
			read := map[string]bool{}
			for _, uid := range column(s.sync().Records, "UID") {
				read[uid] = true
			}
			for i := gone.Load() + 1; i < rows; i++ {
				if !read[fmt.Sprint("u", i)] {
					s.Fatalf("u%d is missing", i)
				}
			}
		})
	}
	large("one early end", tenant.Options{}, func(s *site) {
		s.disturb(1, secondPage, tenant.Action{EndScroll: true})
		s.syncWhole()
	})
	large("always an early end", tenant.Options{}, func(s *site) {
		s.disturb(always, secondPage, tenant.Action{EndScroll: true})
		s.syncFails(transientError, "2000 of 5200 rows")
	})
	large("no cursor", tenant.Options{Cursors: tenant.CursorsIgnored}, func(s *site) { s.syncFails(transientError, "cursors") })
}

func TestBulkImportInOneMillisecond(t *testing.T) {
	for _, unordered := range []bool{false, true} {
		onSiteNamed(t, fmt.Sprint("unordered ", unordered), tenant.Options{IgnoreOrderBy: unordered}, 20, func(s *site) {
			s.config["batch_size"] = 200
			for i := range 5300 {
				s.Put(tenant.Accounts, account(fmt.Sprint("imported-", i), s.Now().Add(-100*day)))
			}
			s.wantNoRepeats(s.connect("accounts").syncWhole())
		})
	}
}

func TestEachPageIsEmittedAsItArrives(t *testing.T) {
	onSite(t, tenant.Options{Latency: 10 * time.Second}, 40, func(s *site) {
		records := s.connect("communications").sync().Records
		same(s, "seconds from the first page to the fourth", (records[39].EmittedAt-records[0].EmittedAt)/1000 >= 30, true)
	})
}
