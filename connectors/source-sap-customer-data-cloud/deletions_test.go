package customerdatacloud_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"airbyte-sap/acceptance-tests/fake/tenant"
	"airbyte-sap/acceptance-tests/fake/wire"
	"airbyte-sap/acceptance-tests/platform"
)

const (
	feedPosition  = "deletions_in_feed"
	auditPosition = "deletions_in_audit_log"
)

// synced runs a first sync of accounts, lets time pass, and returns the UIDs.
func (s *site) synced() []string {
	s.Helper()
	s.connect("accounts").syncWhole()
	s.later()
	return s.Keys(tenant.Accounts)
}

func confirms(r tenant.Request) bool { return strings.HasPrefix(r.Query, "SELECT UID FROM accounts") }

func TestTombstone(t *testing.T) {
	onSite(t, tenant.Options{}, 5, func(s *site) {
		gone := s.synced()[0]
		s.Delete(gone)
		s.later()
		r := s.syncWhole()
		limit := s.position("accounts", updated).Int()
		same(s, "records", column(r.Records, "UID"), []string{gone})
		same(s, "tombstone", string(r.Records[0].Data), fmt.Sprintf(`{"UID":%q,%q:%d,"_ab_cdc_deleted_at":%q}`,
			gone, updated, limit, time.UnixMilli(limit).UTC().Format(time.RFC3339Nano)))
		same(s, "the feed's position", s.position("accounts", feedPosition).Int(), limit)
		same(s, "the audit log's position", s.position("accounts", auditPosition).Int(), limit-(14*time.Minute).Milliseconds())
		s.later()
		same(s, "records of the next sync", len(s.sync().Records), 0)
	})
}

func TestDeletionInTheAuditLog(t *testing.T) {
	for name, opts := range map[string]tenant.Options{
		"in uid":          {AuditAccountIn: tenant.InUID},
		"in params":       {AuditAccountIn: tenant.InParams},
		"numeric errCode": {AuditNumericErrCode: true, AuditWholeSeconds: true},
		"late":            {AuditDelay: 14 * time.Minute},
	} {
		opts.Misses = tenant.MissFeed
		onSiteNamed(t, name, opts, 30, func(s *site) {
			for _, uid := range s.synced()[:25] {
				s.Delete(uid)
			}
			time.Sleep(5 * time.Minute)
			s.sync()
			s.later()
			s.syncWhole()
		})
	}
}

func TestDeletionInTheFeed(t *testing.T) {
	serverErrorFor := func(digits func(int) bool) func(*site) {
		return func(s *site) {
			s.disturb(always, func(r tenant.Request) bool { return r.Form.Has("since") && digits(len(r.Form.Get("since"))) }, tenant.Action{Code: 500001})
		}
	}
	for name, c := range map[string]struct {
		opts    tenant.Options
		arrange func(*site)
	}{
		"milliseconds, refused": {},
		"milliseconds, clamped": {opts: tenant.Options{FeedBadSince: tenant.SinceClamped}},
		"milliseconds, empty":   {opts: tenant.Options{FeedBadSince: tenant.SinceEmpty}},
		"seconds, refused":      {opts: tenant.Options{FeedInSeconds: true}},
		"seconds, clamped":      {opts: tenant.Options{FeedInSeconds: true, FeedBadSince: tenant.SinceClamped}},
		"seconds, empty":        {opts: tenant.Options{FeedInSeconds: true, FeedBadSince: tenant.SinceEmpty}},
		"seconds, clamped, on a busy site": {tenant.Options{FeedInSeconds: true, FeedBadSince: tenant.SinceClamped}, func(s *site) {
			s.during(calls("accounts.stream.read"), func() { s.Delete(s.Create("")) })
		}},
		"seconds, clamped, and a pause on a busy site": {tenant.Options{FeedInSeconds: true, FeedBadSince: tenant.SinceClamped, RetryAfter: time.Minute}, func(s *site) {
			s.disturb(1, func(r tenant.Request) bool {
				if r.Method != "accounts.stream.read" {
					return false
				}
				for len(s.Keys(tenant.Accounts)) < 150 {
					s.Create("")
				}
				return true
			}, tenant.Action{Code: 403048})
		}},
		"cursor expires once": {tenant.Options{FeedBadSince: tenant.SinceEmpty}, func(s *site) {
			s.disturb(1, calls("accounts.stream.read"), tenant.Action{ExpireCursor: true})
		}},
		"500001 for seconds":      {arrange: serverErrorFor(func(n int) bool { return n <= 10 })},
		"500001 for milliseconds": {tenant.Options{FeedInSeconds: true}, serverErrorFor(func(n int) bool { return n > 10 })},
	} {
		c.opts.Misses = tenant.MissAudit
		onSiteNamed(t, name, c.opts, 30, func(s *site) {
			for _, uid := range s.synced()[:25] {
				s.Delete(uid)
			}
			s.later()
			if c.arrange != nil {
				c.arrange(s)
			}
			s.sync()
			s.later()
			s.syncWhole() // of a quiet feed
		})
	}
}

// deleteAfterBacklog puts a deletion on the third page of the feed, and nowhere else.
func (s *site) deleteAfterBacklog() {
	s.Configure(func(o *tenant.Options) { o.FeedKeepsAll = true })
	uids := s.synced()
	for i := range 2100 {
		s.Login(uids[1+i%7])
	}
	s.Delete(uids[0], tenant.MissAudit)
	s.later()
}

func TestFeedPaging(t *testing.T) {
	for name, opts := range map[string]tenant.Options{
		"always an id":        {},
		"no id on the last":   {FeedPaging: tenant.FeedNextIDIfMore},
		"cursor moves itself": {FeedPaging: tenant.FeedCursorMoves},
		"short pages":         {ShortPages: true, OmitEmptyResults: true},
	} {
		onSiteNamed(t, name+", with a reply lost", opts, 8, func(s *site) {
			s.deleteAfterBacklog()
			var reads atomic.Int64
			s.wire.Faults = func(c wire.Call) wire.Fault {
				if c.Request.URL.Path == "/accounts.stream.read" && reads.Add(1) == 3 {
					return wire.Fault{Kind: wire.ResetAfter}
				}
				return wire.Fault{}
			}
			s.wantWords(warnings(s.syncWhole()), "Trying again")
		})
	}
	onSiteNamed(t, "no way past the first page", tenant.Options{FeedPaging: tenant.FeedCursorRepeats}, 8, func(s *site) {
		s.deleteAfterBacklog()
		before := s.position("accounts", feedPosition).Int()
		s.wantWords(warnings(s.sync()), "change feed could not be read")
		same(s, "position", s.position("accounts", feedPosition).Int(), before)
	})
}

func TestFeedThatIsNeverEmptyEnds(t *testing.T) {
	for _, inSeconds := range []bool{false, true} {
		opts := tenant.Options{FeedInSeconds: inSeconds, FeedBadSince: tenant.SinceClamped, Misses: tenant.MissAudit}
		onSiteNamed(t, fmt.Sprint("in seconds ", inSeconds), opts, 30, func(s *site) {
			uids := s.synced()
			for _, uid := range uids[:25] {
				s.Delete(uid)
			}
			s.later()
			const patience = 300
			var reads atomic.Int64
			s.hook(func(r tenant.Request) tenant.Action {
				if r.Method == "accounts.stream.read" && reads.Add(1) < patience {
					s.Login(uids[29])
				}
				return tenant.Action{}
			})
			same(s, "tombstones", buried(s.sync()), uids[:25])
			same(s, "the sync ends while the logins go on", reads.Load() < patience, true)
		})
	}
}

func TestLivingPeopleAreNeverBuried(t *testing.T) {
	recreate := func(s *site, uid string) { s.Delete(uid); s.Create(uid) }
	for name, act := range map[string]func(s *site, uid string){
		"refused deletion": func(s *site, uid string) { s.FailDelete(uid) },
		"created again":    recreate,
		"the search gives a bare reply": func(s *site, uid string) {
			recreate(s, uid)
			s.disturb(1, confirms, tenant.Action{Bare: true})
		},
		"the search loses its page": func(s *site, uid string) {
			recreate(s, uid)
			s.disturb(1, confirms, tenant.Action{EmptyPage: true})
		},
	} {
		onSiteNamed(t, name, tenant.Options{FeedKeepsAll: true}, 5, func(s *site) {
			act(s, s.synced()[0])
			s.later()
			same(s, "tombstones", buried(s.syncWhole()), nil)
		})
	}
}

func TestIndexDelayAroundADeletion(t *testing.T) {
	opts := tenant.Options{IndexDelay: 30 * time.Second, FeedKeepsAll: true}
	onSiteNamed(t, "search still shows the account", opts, 5, func(s *site) {
		s.Delete(s.synced()[0])
		same(s, "early tombstones", buried(s.sync()), nil)
		s.later()
		s.syncWhole()
	})
	onSiteNamed(t, "search does not show it again yet", opts, 5, func(s *site) {
		uid := s.synced()[0]
		s.conn.SoftDelete = true // so that the new row must win by its cursor
		s.Delete(uid)
		s.later()
		s.Create(uid)
		same(s, "tombstones", buried(s.sync()), []string{uid})
		s.later()
		s.syncWhole()
	})
}

func TestDeletionDuringAFirstSyncOfSeveralAttempts(t *testing.T) {
	onSite(t, tenant.Options{}, 200, func(s *site) {
		s.config["max_concurrent_searches"] = 1 // so that each window has its checkpoint
		first := s.connect("accounts").conn.Read(s.Context(), platform.Faults{})
		s.conn.CommitUpTo(first, 2, true)
		s.Delete(first.Records[0].Get("UID").Str)
		time.Sleep(3 * day)
		s.during(secondPage, func() { s.Delete(first.Records[1].Get("UID").Str) })
		s.syncWhole()
	})
}

func TestAwkwardUIDs(t *testing.T) {
	spelled := []string{`a"b`, `o'neill`, `x") OR UID IS NOT NULL OR UID IN ("`, "a+b/c=&d", "ünï 名", "100%", "007", " padded "}
	for _, noEscapes := range []bool{false, true} {
		onSiteNamed(t, fmt.Sprint("no escapes ", noEscapes), tenant.Options{NoEscapes: noEscapes, FeedKeepsAll: true}, 2, func(s *site) {
			unspelled := []string{`back\slash`, `both"'`, "line\nbreak"}
			all := slices.Concat(spelled, unspelled)
			s.synced()
			for _, uid := range all {
				s.Delete(s.Create(uid))
				s.Create(uid)
			}
			s.later()
			same(s, "tombstones of the living", buried(s.syncWhole()), nil)
			for _, uid := range all {
				s.Delete(uid)
			}
			s.later()
			r := s.sync()
			same(s, "tombstones", buried(r), slices.Sorted(slices.Values(spelled)))
			for _, uid := range unspelled {
				s.wantWords(warnings(r), fmt.Sprintf("%q may have been deleted", uid))
			}
		})
	}
}

func TestSuspectsAreCheckedInBatches(t *testing.T) {
	onSite(t, tenant.Options{}, 250, func(s *site) {
		s.config["batch_size"] = 500
		for _, uid := range s.synced() {
			s.Delete(uid)
		}
		s.later()
		same(s, "tombstones", len(buried(s.syncWhole())), 250)
		same(s, "searches", len(s.requests(confirms)), 3)
	})
}

func TestRename(t *testing.T) {
	for name, opts := range map[string]tenant.Options{
		"in the audit log":                 {},
		"in the audit log, timestamp kept": {RenameKeepsLastUpdated: true, AuditAccountIn: tenant.InUID},
		"only in the feed":                 {Misses: tenant.MissAudit, FeedRenameOperation: "move"},
		"only in the feed, timestamp kept": {Misses: tenant.MissAudit, FeedRenameOperation: "move", RenameKeepsLastUpdated: true},
	} {
		onSiteNamed(t, name, opts, 5, func(s *site) {
			for _, uid := range s.synced() {
				s.Rename(uid, "new-"+uid)
			}
			s.later()
			s.syncWhole()
		})
	}
}

func TestDeniedSourceOfDeletions(t *testing.T) {
	const noFeed, noAudit, neither = "Allow accounts.stream.create and accounts.stream.read", "Allow audit.search", "No deletion is detected"
	for name, c := range map[string]struct {
		opts        tenant.Options
		says, stays []string
	}{
		"feed":         {tenant.Options{Denied: []string{"accounts.stream.create"}}, []string{noFeed}, []string{feedPosition}},
		"feed reads":   {tenant.Options{Denied: []string{"accounts.stream.read"}}, []string{noFeed}, []string{feedPosition}},
		"audit":        {tenant.Options{Denied: []string{"audit.search"}}, []string{noAudit}, []string{auditPosition}},
		"audit unsold": {tenant.Options{Unavailable: map[string]int{"audit.search": 403036}}, []string{noAudit}, []string{auditPosition}},
		"both": {
			tenant.Options{Denied: []string{"audit.search", "accounts.stream.create"}},
			[]string{noFeed, noAudit, neither}, []string{feedPosition, auditPosition},
		},
	} {
		onSiteNamed(t, name, c.opts, 5, func(s *site) {
			s.check("SUCCEEDED", c.says...)
			uids := s.synced()
			before := map[string]int64{feedPosition: s.position("accounts", feedPosition).Int(), auditPosition: s.position("accounts", auditPosition).Int()}
			s.Delete(uids[0], tenant.MissAudit)
			s.Delete(uids[1], tenant.MissFeed)
			s.later()
			r := s.sync()
			s.wantWords(warnings(r), c.says...)
			same(s, "tombstones", len(buried(r)), 2-len(c.stays))
			for name, position := range before {
				same(s, name+" stays", s.position("accounts", name).Int() == position, slices.Contains(c.stays, name))
			}
			s.Configure(func(o *tenant.Options) { o.Denied, o.Unavailable = nil, nil })
			s.later()
			s.syncWhole()
		})
	}
}

func TestGapLongerThanSAPKeepsASource(t *testing.T) {
	for gap, want := range map[time.Duration]int{29 * day: 0, 31 * day: 1, 400 * day: 2} {
		onSiteNamed(t, gap.String(), tenant.Options{}, 5, func(s *site) {
			uids := s.synced()
			time.Sleep(gap)
			s.Delete(uids[0], tenant.MissAudit)
			s.Delete(uids[1], tenant.MissFeed)
			s.later()
			same(s, "calls for a refresh", strings.Count(warnings(s.syncWhole()), "refresh the stream"), want)
		})
	}
}

func TestNoDeletionsAreSought(t *testing.T) {
	for name, arrange := range map[string]func(*site){
		"switched off":   func(s *site) { s.config["detect_deletions"] = false; s.connect("accounts") },
		"full refresh":   func(s *site) { s.choose(platform.Select{Stream: "accounts", Mode: platform.FullRefreshOverwrite}) },
		"email accounts": func(s *site) { s.connect("email_accounts") },
	} {
		onSiteNamed(t, name, tenant.Options{}, 5, func(s *site) {
			arrange(s)
			s.sync()
			s.Delete(s.Keys(tenant.Accounts)[0])
			s.later()
			same(s, "tombstones", buried(s.sync()), nil)
			same(s, "searches of accounts among all calls", len(s.requests(calls("accounts.search"))), len(s.Requests()))
		})
	}
}

func TestDeletionsWaitForTheirColumn(t *testing.T) {
	onSite(t, tenant.Options{}, 5, func(s *site) {
		s.Delete(s.synced()[0])
		s.later()
		stream := &s.conn.Catalog.Streams[0].Stream
		schema := stream.JSONSchema
		stream.JSONSchema = []byte(strings.Replace(string(schema), "_ab_cdc_deleted_at", "another", 1))
		r := s.sync()
		same(s, "records", len(r.Records), 0)
		s.wantWords(warnings(r), "Refresh the connection's schema")
		stream.JSONSchema = schema
		s.later()
		s.syncWhole()
	})
}

func TestFailureWhileSeekingDeletionsKeepsThePositions(t *testing.T) {
	for name, fails := range map[string]func(tenant.Request) bool{
		"feed": calls("accounts.stream.read"), "audit log": calls("audit.search"), "search": confirms,
	} {
		onSiteNamed(t, name, tenant.Options{}, 5, func(s *site) {
			uids := s.synced()
			s.Delete(uids[0], tenant.MissAudit)
			s.Delete(uids[1], tenant.MissFeed)
			s.later()
			s.disturb(always, fails, tenant.Action{Code: 503001})
			s.syncFails(transientError, "Looking for deleted accounts", "503001")
			s.hook(nil)
			s.later()
			s.syncWhole()
		})
	}
}

func TestLogins(t *testing.T) {
	for _, silent := range []bool{false, true} {
		onSiteNamed(t, fmt.Sprint("silent ", silent), tenant.Options{LoginKeepsLastUpdated: silent, IndexDelay: 30 * time.Second}, 130, func(s *site) {
			uids := s.synced()
			for i, uid := range uids[:120] {
				time.Sleep(time.Second)
				if s.Login(uid); i%10 == 0 {
					s.Update(uid)
				}
			}
			s.later()
			s.Login(uids[120])
			same(s, "each account once, and none inside the lag", column(s.sync().Records, "UID"), uids[:120])
			s.later()
			same(s, "the next sync", column(s.syncWhole().Records, "UID"), uids[120:121])
		})
	}
}

func TestSeededHistory(t *testing.T) {
	for seed := range uint64(8) {
		rng := rand.New(rand.NewPCG(seed, 5))
		coin := func() bool { return rng.IntN(2) == 0 }
		opts := tenant.Options{
			Seed: seed, IndexDelay: 30 * time.Second, AuditDelay: 5 * time.Minute, FeedDelay: 20 * time.Second, DelaysVary: true,
			LoginKeepsLastUpdated: coin(), RenameKeepsLastUpdated: coin(), FeedInSeconds: coin(), FeedKeepsAll: coin(),
			IgnoreOrderBy: coin(), ShortPages: coin(), LiveCursors: coin(), FeedBadSince: tenant.BadSince(rng.IntN(3)),
		}
		onSiteNamed(t, fmt.Sprint("seed ", seed), opts, 40, func(s *site) {
			s.connect("accounts", "email_accounts", "audit_log")
			everyone := s.Keys(tenant.Accounts)
			for step := range 300 {
				switch uid := everyone[rng.IntN(len(everyone))]; rng.IntN(8) {
				case 0:
					everyone = append(everyone, s.Create(""))
				case 1:
					s.Update(uid)
				case 2, 3:
					s.Login(uid)
				case 4:
					s.Delete(uid, []tenant.Miss{0, tenant.MissAudit, tenant.MissFeed}[rng.IntN(3)])
				case 5:
					everyone = append(everyone, fmt.Sprint("renamed-", step))
					s.Rename(uid, everyone[len(everyone)-1])
				case 6:
					s.Create(uid) // again, if it was deleted
				case 7:
					s.FailDelete(uid)
				}
				time.Sleep(time.Duration(1+rng.IntN(20_000)) * time.Millisecond)
				if step%20 == 0 {
					s.sync()
				}
			}
			s.later()
			s.syncWhole()
		})
	}
}
