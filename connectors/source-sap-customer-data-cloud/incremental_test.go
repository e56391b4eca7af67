package customerdatacloud_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"airbyte-sap/acceptance-tests/fake/tenant"
	"airbyte-sap/acceptance-tests/platform"
)

var incremental = []string{"accounts", "email_accounts", "audit_log"}

func TestSecondSyncBringsOnlyChanges(t *testing.T) {
	onSite(t, tenant.Options{}, 60, func(s *site) {
		s.connector.SkipSchema = false
		s.connect(incremental...).syncWhole()
		uid := s.Keys(tenant.Accounts)[0]
		s.Update(uid)
		s.UpdateEmailAccount("new@example.com")
		s.later()
		r := s.syncWhole()
		same(s, "accounts", column(r.RecordsOf("accounts"), "UID"), []string{uid})
		same(s, "email accounts", column(r.RecordsOf("email_accounts"), "email"), []string{"new@example.com"})
		same(s, "audit log", column(r.RecordsOf("audit_log"), "uid"), []string{uid})
		same(s, "requests for cuts", len(s.requests(asksForCuts)), 0)
		s.later()
		same(s, "records of a quiet sync", len(s.sync().Records), 0)
	})
}

func TestCapIsSAPsClockLessTheLag(t *testing.T) {
	for _, offset := range []time.Duration{-time.Hour, 0, time.Hour} {
		onSiteNamed(t, offset.String(), tenant.Options{}, 0, func(s *site) {
			s.SetOffset(offset)
			s.config["cursor_safety_lag_seconds"] = 45
			limit := s.Now().Add(-45 * time.Second)
			s.Put(tenant.Accounts, account("below", limit.Add(-time.Millisecond)), account("at", limit))
			same(s, "first sync", column(s.connect("accounts").sync().Records, "UID"), []string{"below"})
			same(s, "watermark", s.position("accounts", updated).Raw, fmt.Sprint(limit.UnixMilli()))
			s.later()
			same(s, "second sync", column(s.sync().Records, "UID"), []string{"at"})
		})
	}
}

func TestResumeFromEveryCheckpoint(t *testing.T) {
	for _, stream := range []string{"accounts", "audit_log"} {
		for _, unordered := range []bool{false, true} {
			onSiteNamed(t, fmt.Sprint(stream, " unordered ", unordered), tenant.Options{IgnoreOrderBy: unordered}, 80, func(s *site) {
				s.config["batch_size"] = 3
				// Lanes then finish out of order.
				s.hook(func(r tenant.Request) tenant.Action {
					return tenant.Action{Latency: time.Duration(r.Key%20) * time.Second}
				})
				whole := s.connect(stream).sync()
				same(s, "there are several checkpoints", len(whole.States) > 2, true)
				fewest := len(whole.Records)
				for kept := range len(whole.States) - 1 {
					s.connect(stream).conn.CommitUpTo(whole, kept+1, false)
					fewest = min(fewest, len(s.syncWhole().Records))
				}
				same(s, "a resumed sync skips what was saved", fewest < len(whole.Records), true)
			})
		}
	}
}

func TestUnfilterableSiteFailsEveryTime(t *testing.T) {
	onSite(t, tenant.Options{}, 0, func(s *site) {
		s.Put(tenant.Accounts, `{"UID":"a","lastUpdatedTimestamp":"hidden"}`) // in no range, and not null
		s.connect("accounts")
		for range 2 {
			s.syncFails(configError, updated, "permission group")
			s.later()
		}
		same(s, "watermark", s.position("accounts", updated).Int(), 0)
	})
}

func TestASiteWithoutTimestampsIsReadWholeEachTime(t *testing.T) {
	onSite(t, tenant.Options{}, 0, func(s *site) {
		s.Put(tenant.Accounts, `{"UID":"a"}`)
		s.wantWords(warnings(s.connect("accounts").sync()), "each sync reads them all", "permission group")
		s.Put(tenant.Accounts, `{"UID":"b"}`)
		s.later()
		same(s, "rows", column(s.sync().Records, "UID"), []string{"a", "b"})
	})
}

func TestPendingUndatedRowsComeEvenWhenTheWatermarkIsAtTheCap(t *testing.T) {
	onSite(t, tenant.Options{}, 0, func(s *site) {
		s.Put(tenant.Accounts, `{"UID":"undated"}`, account("old", s.Now().Add(-2*day)))
		s.connect("accounts").conn.SetState("accounts", fmt.Appendf(nil, `{"version":1,%q:%d,"undated_pending":true}`, updated, s.Now().UnixMilli()))
		same(s, "rows", column(s.sync().Records, "UID"), []string{"undated"})
		same(s, "still pending", s.position("accounts", "undated_pending").Exists(), false)
	})
}

func TestARefusedHintCostsNoRows(t *testing.T) {
	for name, code := range map[string]int{"refused": 400006, "timed out": 504001} {
		onSiteNamed(t, name, tenant.Options{}, 200, func(s *site) {
			s.config["batch_size"] = 4
			s.disturb(always, asksForCuts, tenant.Action{Code: code})
			s.wantWords(warnings(s.connect("accounts", "audit_log").syncWhole()), "would not sort")
		})
	}
}

func TestTheLongReadWarningAddsUpTheStreams(t *testing.T) {
	onSite(t, tenant.Options{}, 250, func(s *site) {
		s.config["batch_size"], s.config["max_searches_per_second"] = 1, 0.1
		same(s, "warnings", strings.Count(warnings(s.connect("accounts", "email_accounts").sync()), "will take at least"), 1)
	})
}

func TestCheckDoesNotBlamePermissionsForAnOutage(t *testing.T) {
	onSite(t, tenant.Options{}, 2, func(s *site) {
		s.disturb(always, calls("audit.search"), tenant.Action{Code: 503001})
		message := s.check("SUCCEEDED", "audit_log", "503001").Status.Message
		same(s, "permissions in "+message, strings.Contains(message, "permission"), false)
	})
}

func TestStartDate(t *testing.T) {
	start := time.Date(1999, 6, 1, 0, 0, 0, 0, time.UTC)
	for _, mode := range []platform.Mode{platform.IncrementalDedup, platform.FullRefreshOverwrite} {
		onSiteNamed(t, mode.Source, tenant.Options{}, 0, func(s *site) {
			s.config["start_date"] = "1999-06-01"
			s.Put(tenant.Accounts, account("before", start.Add(-time.Millisecond)), account("at", start), `{"UID":"undated"}`)
			s.Put(tenant.AuditLog, event("before", start.Add(-time.Millisecond), ""), event("at", start, ""))
			r := s.choose(platform.Select{Stream: "accounts", Mode: mode}, platform.Select{Stream: "audit_log", Mode: mode}).sync()
			same(s, "accounts", column(r.RecordsOf("accounts"), "UID"), []string{"at", "undated"})
			same(s, "audit log", column(r.RecordsOf("audit_log"), "callID"), []string{"at"})
		})
	}
	onSiteNamed(t, "still to come", tenant.Options{}, 2, func(s *site) {
		s.config["start_date"] = s.Now().Add(day).Format(time.RFC3339)
		same(s, "records before it", len(s.connect(incremental...).sync().Records), 0)
		s.Create("early")
		time.Sleep(2 * day)
		s.Create("late")
		s.later()
		r := s.sync()
		same(s, "accounts", column(r.RecordsOf("accounts"), "UID"), []string{"late"})
		same(s, "audit log", column(r.RecordsOf("audit_log"), "uid"), []string{"late"})
	})
}

func TestFutureStateGivesNoRowsAndOneState(t *testing.T) {
	const millis, text = `{"lastUpdatedTimestamp":7258118400000,"version":1}`, `{"event_timestamp":"2200-01-01T00:00:00Z","version":1}`
	for stream, state := range map[string]string{"accounts": millis, "email_accounts": millis, "audit_log": text} {
		onSiteNamed(t, stream, tenant.Options{}, 10, func(s *site) {
			s.connect(stream).conn.SetState(stream, []byte(state))
			r := s.sync()
			same(s, "records and states", []int{len(r.Records), len(r.States)}, []int{0, 1})
			same(s, "state", string(s.conn.State(stream)), state)
			s.wantWords(warnings(r), "ahead of SAP's clock")
		})
	}
}

func TestUnusableStateIsRefused(t *testing.T) {
	for _, c := range []struct{ stream, state, says string }{
		{"accounts", `{"version":2,"lastUpdatedTimestamp":1}`, "version 2"},
		{"accounts", `{"version":1,"site":"0123456789abcdef","lastUpdatedTimestamp":1}`, "another site"},
		{"accounts", `{"version":1}`, "no lastUpdatedTimestamp"},
		{"accounts", `{"version":1,"lastUpdatedTimestamp":"yesterday"}`, "corrupt"},
		{"accounts", `{"version":1,"lastUpdatedTimestamp":-1}`, "negative"},
		{"accounts", `{"version":1,"lastUpdatedTimestamp":1,"cursorId":"x"}`, "corrupt"},
		{"email_accounts", `{"version":1,"event_timestamp":"1999-01-01T00:00:00Z"}`, "no lastUpdatedTimestamp"},
		{"audit_log", `{"version":1,"lastUpdatedTimestamp":1}`, "no event_timestamp"},
		{"audit_log", `{"version":1,"event_timestamp":"soon"}`, "corrupt"},
	} {
		onSiteNamed(t, c.stream+" "+c.says, tenant.Options{}, 3, func(s *site) {
			s.connect(c.stream).conn.SetState(c.stream, []byte(c.state))
			same(s, "records", len(s.syncFails(configError, c.says, "refresh the stream").Records), 0)
		})
	}
}

func TestStateOfAnotherAPIKeyIsRefused(t *testing.T) {
	onSite(t, tenant.Options{}, 3, func(s *site) {
		s.synced()
		s.Configure(func(o *tenant.Options) { o.APIKey = "4_Other" })
		s.config["api_key"] = "4_Other"
		s.syncFails(configError, "another site")
	})
}

// Each file was saved a day before virtual time begins, and must open in every later release.
func TestSavedStatesOpen(t *testing.T) {
	for file, want := range map[string][]string{
		"accounts.json":                       {"changed", "deleted", "logged-in"},
		"accounts-watermark-only.json":        {"changed", "deleted", "logged-in"},
		"email_accounts.json":                 {"changed"},
		"email_accounts-undated-pending.json": {"changed"},
		"audit_log.json":                      {"changed"},
		"communications.json":                 {"changed", "old"},
	} {
		onSiteNamed(t, file, tenant.Options{}, 0, func(s *site) {
			state, err := os.ReadFile(filepath.Join("testdata", "state-v1", file))
			if err != nil {
				s.Fatal(err)
			}
			stream := gjson.GetBytes(state, "0.stream.stream_descriptor.name").Str
			old, recent := s.Now().Add(-2*day), s.Now().Add(-time.Hour)
			for id, at := range map[string]time.Time{"old": old, "changed": recent} {
				s.Put(tenant.Accounts, account(id, at))
				s.Put(tenant.EmailAccounts, strings.Replace(account(id, at), "UID", "email", 1))
				s.Put(tenant.AuditLog, event(id, at, ""))
				s.SetCommunication(id, "news", "SMS", "OptIn")
			}
			s.Put(tenant.Accounts, fmt.Sprintf(`{"UID":"logged-in",%q:%d,"lastLoginTimestamp":%d}`, updated, old.UnixMilli(), recent.UnixMilli()))
			s.Delete(s.Create("deleted"))
			catalog := s.connect(stream).conn.Catalog
			r := s.judged(s.connector.Read(s.Context(), catalog, state, platform.Faults{}))
			if err := r.Err(); err != nil {
				s.Fatal(err)
			}
			same(s, "rows", column(r.Records, catalog.Streams[0].Key()[0][0]), want)
		})
	}
}

func TestStateHoldsOnlyPositions(t *testing.T) {
	onSite(t, tenant.Options{}, 30, func(s *site) {
		s.connect(incremental...).sync()
		for _, stream := range incremental {
			saved, err := os.ReadFile(filepath.Join("testdata", "state-v1", stream+".json"))
			if err != nil {
				s.Fatal(err)
			}
			want := gjson.GetBytes(saved, "0.stream.stream_state")
			same(s, "keys of "+stream, s.position(stream, "@keys").Raw, want.Get("@keys").Raw)
			same(s, "site of "+stream, s.position(stream, "site").Str, want.Get("site").Str)
		}
	})
}

var auditBounds = regexp.MustCompile(`^SELECT \* FROM auditLog WHERE @timestamp >= '([^'.]+)' AND @timestamp < '([^'.]+)'`)

func TestAuditWindowsAbut(t *testing.T) {
	onSite(t, tenant.Options{}, 300, func(s *site) {
		time.Sleep(1234 * time.Millisecond)
		s.config["batch_size"] = 4
		next := s.Now().AddDate(-1, 0, 0).Format(time.RFC3339)
		s.connect("audit_log")
		for range 2 {
			s.syncWhole()
			var windows [][]string
			for _, r := range s.Requests() {
				bounds := auditBounds.FindStringSubmatch(r.Query)
				if bounds == nil || r.Host != "audit.eu1.gigya.com" {
					s.Fatalf("%s got %s", r.Host, r.Query)
				}
				from, _ := time.Parse(time.RFC3339, bounds[1])
				to, _ := time.Parse(time.RFC3339, bounds[2])
				same(s, r.Query+" spans at most 180 days", to.Sub(from) <= 180*day, true)
				if opensCursor(r) {
					windows = append(windows, bounds[1:])
				}
			}
			slices.SortFunc(windows, slices.Compare)
			for _, window := range windows {
				same(s, "start of a window", window[0], next)
				next = window[1]
			}
			same(s, "position", s.position("audit_log", "event_timestamp").Str, next)
			s.Create("")
			s.later()
		}
	})
}

func TestAuditLog(t *testing.T) {
	onSiteNamed(t, "late rows", tenant.Options{AuditDelay: 14 * time.Minute}, 0, func(s *site) {
		s.connect("audit_log")
		for range 8 {
			s.Create("")
			time.Sleep(5 * time.Minute)
			s.sync()
		}
		s.later()
		s.syncWhole()
	})
	onSiteNamed(t, "one callID in one millisecond", tenant.Options{}, 0, func(s *site) {
		for i := range 70 {
			s.Put(tenant.AuditLog, event("same", s.Now().Add(-day), fmt.Sprintf(`,"uid":"u%d"`, i)))
		}
		s.choose(platform.Select{Stream: "audit_log", Mode: platform.IncrementalAppend}).syncWhole()
	})
	onSiteNamed(t, "a full refresh has no lag", tenant.Options{}, 4, func(s *site) {
		s.Create("")
		s.choose(platform.Select{Stream: "audit_log", Mode: platform.FullRefreshOverwrite}).syncWhole()
	})
	onSiteNamed(t, "position past retention", tenant.Options{}, 4, func(s *site) {
		same(s, "warnings", warnings(s.connect("audit_log").sync()), "")
		time.Sleep(400 * day)
		s.Create("")
		s.later()
		s.wantWords(warnings(s.syncWhole()), "older than the 12 months")
	})
}
