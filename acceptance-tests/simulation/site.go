package simulation

import (
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"airbyte-sap/acceptance-tests/fake/tenant"
	"airbyte-sap/acceptance-tests/platform"
	customerdatacloud "airbyte-sap/connectors/source-sap-customer-data-cloud"
)

// site is the world of a Customer Data Cloud connection.
type site struct {
	*life
	tenant        *tenant.Tenant
	options       tenant.Options
	lag, auditLag time.Duration
	start         time.Time // start_date, or zero
	// Deletions are on record in each of these, but for the one that a deletion is made to miss.
	hasAudit, hasFeed bool
	detectsDeletions  bool

	// moved is when each UID last came or went, by the site's clock.
	moved   map[string]time.Time
	deleted []string
	serial  int
	// began is the start of the current sync, and firstAttempt that of the first since accounts had
	// state. Both are by the site's clock.
	began, firstAttempt time.Time
}

// CustomerDataCloud lives one life of that connector. Call it inside a testing/synctest bubble.
func CustomerDataCloud(seed uint64, report *Report) {
	s := &site{life: newLife(seed, report), moved: map[string]time.Time{}}
	s.world = s
	d := roll(seed, "site")
	s.lag, s.auditLag = pick(d, 30*time.Second, time.Minute), pick(d, time.Minute, 15*time.Minute)
	s.chooseOptions(d)
	s.tenant = tenant.New(s.options)
	s.chooseSettings(d)
	s.tenant.Populate(tenant.Population{Accounts: d.IntN(pick(d, 4, 16, 30)), Span: pick(d, time.Second, day, 200*day), Skewed: d.oneIn(3)})
	s.live()
}

// chooseOptions picks a reading of each point on which SAP's documents are silent. Delays stay
// within the safety lags, as the connector's promise does.
func (s *site) chooseOptions(d dice) {
	o := tenant.Options{
		Seed: s.seed, Hook: s.hook,
		TokenLife: pick(d, 0, 90*time.Second), RequireResource: d.oneIn(2), OmitExpiresIn: d.oneIn(3),
		IgnoreOrderBy: d.oneIn(3), NoEscapes: d.oneIn(3), RefuseUnverifiedFilters: d.oneIn(2),
		IndexDelay: pick(d, 0, time.Second, 29*time.Second), DelaysVary: d.oneIn(2),
		LiveCursors: d.oneIn(2), TotalShrinks: d.oneIn(2), MaxPage: pick(d, 0, 0, 3), ShortPages: d.oneIn(4),
		TrailingEmptyPage: d.oneIn(3), End: tenant.Ending(d.IntN(4)), ExpiredCursorCode: pick(d, 0, 400002, 403007, 500001),
		NoCounts: d.oneIn(5), CommunicationCounts: d.oneIn(2), OmitEmptyResults: d.oneIn(3), OmitAPIVersion: d.oneIn(3),
		EnvelopeLast: d.oneIn(3), Pretty: d.oneIn(8), Gzip: d.oneIn(6), EchoInput: d.oneIn(2), LeakSecrets: d.oneIn(2),
		RateLimit: pick(d, 0, 0, 0, 3), RateLimitAs429: d.oneIn(2), RetryAfter: pick(d, 0, 5*time.Second),
		AuditDelay: pick(d, 0, s.auditLag-time.Second), AuditRefusesWide: d.oneIn(2), AuditWholeSeconds: d.oneIn(2),
		AuditNumericErrCode: d.oneIn(2), AuditCamelAPIKey: d.oneIn(2), AuditSourceIP: d.oneIn(2), AuditAccountIn: tenant.AccountPlace(d.IntN(3)),
		FeedDelay: pick(d, 0, 29*time.Second), FeedInSeconds: d.oneIn(2), FeedBadSince: tenant.BadSince(d.IntN(3)),
		FeedPaging: tenant.FeedPaging(d.IntN(4)), FeedIgnoresQuery: d.oneIn(2), FeedKeepsAll: d.oneIn(2),
		FeedRenameOperation: pick(d, "", "move", "delete"), LoginKeepsLastUpdated: !d.oneIn(3),
	}
	// A reply with neither a list nor a count must fail the sync.
	o.OmitEmptyResults = o.OmitEmptyResults && !o.NoCounts
	// No client can get past the first page of a feed that only repeats it.
	s.hasAudit, s.hasFeed, s.detectsDeletions = true, o.FeedPaging != tenant.FeedCursorRepeats, !d.oneIn(10)
	switch {
	case d.oneIn(8):
		s.hasFeed, o.Denied = false, []string{"accounts.stream.create", "accounts.stream.read"}
	case d.oneIn(8) && s.hasFeed:
		s.hasAudit, o.Denied, o.FeedRenameOperation = false, []string{"audit.search"}, "move"
	}
	// Only the audit log names the new UID of such a rename.
	o.RenameKeepsLastUpdated = s.hasAudit && s.detectsDeletions && d.oneIn(2)
	s.options = o
	s.tell("SAP: %s", switches(o))
}

var identity = sync.OnceValue(func() *tenant.Identity {
	id, err := tenant.NewIdentity()
	if err != nil {
		panic(err)
	}
	return id
})

func (s *site) chooseSettings(d dice) {
	s.setup = setup{connector: customerdatacloud.Connector, server: s.tenant, lanes: pick(d, 1, 2, 4), perSecond: pick(d, 1, 4, 20)}
	s.config = map[string]any{
		"data_center": tenant.DemoDataCenter, "api_key": tenant.DemoAPIKey, "base_url": "https://" + host,
		"batch_size": pick(d, 1, 2, 2, 3, 7, 500), "max_concurrent_searches": s.lanes, "max_searches_per_second": s.perSecond,
		"cursor_safety_lag_seconds": s.lag.Seconds(), "audit_safety_lag_seconds": s.auditLag.Seconds(),
		"nested_fields": pick(d, "string", "json"), "detect_deletions": s.detectsDeletions, "data_store_types": []string{tenant.DemoDataStoreType},
	}
	if d.oneIn(8) {
		s.start = time.Now().Add(-d.between(2*time.Hour, 100*day)).Truncate(time.Second)
		s.config["start_date"] = s.start.UTC().Format(time.RFC3339)
	}
	skew := pick(d, 0, time.Hour, -time.Hour)
	credentials := map[string]string{"auth_type": "application_key", "user_key": tenant.DemoUserKey, "secret": tenant.DemoSecret}
	switch n := d.IntN(100); { // RSA is rare because it is slow
	case n == 0:
		credentials = map[string]string{"auth_type": "jwt", "user_key": tenant.DemoUserKey, "private_key": identity().PKCS1PEM}
		skew /= 120 // SAP refuses a JWT from a clock that is minutes off
	case n < 5:
		credentials = map[string]string{"auth_type": "mtls", "client_certificate": identity().CertificatePEM, "client_key": identity().PKCS8PEM}
		s.certificates = []*x509.Certificate{identity().Certificate}
	case n < 45:
		credentials = map[string]string{"auth_type": "oauth2", "client_id": tenant.DemoUserKey, "client_secret": tenant.DemoSecret}
	}
	s.tenant.Configure(func(o *tenant.Options) { o.Identity = identity() })
	s.tenant.SetOffset(skew)

	for i, t := range siteTables {
		if i == 0 && d.oneIn(8) || i > 0 && !d.oneIn(4) || t.source == tenant.AuditLog && !s.hasAudit {
			continue
		}
		mode := platform.FullRefreshOverwrite
		if t.isIncremental && !d.oneIn(5) {
			mode = platform.IncrementalDedup
		}
		s.selection = append(s.selection, platform.Select{Stream: t.stream, Mode: mode})
	}
	if s.selection == nil {
		s.selection = []platform.Select{{Stream: "accounts", Mode: platform.IncrementalDedup}}
	}
	s.tell("Settings: %v, with %s. SAP's clock is %s ahead. Streams: %v", s.config, credentials["auth_type"], skew, s.selection)
	s.config["credentials"] = credentials
}

func (s *site) hook(req tenant.Request) tenant.Action {
	action, _ := strike(s.run, req.Key, req.Seen, func(d dice) []fault[tenant.Action] {
		menu := []fault[tenant.Action]{
			{"retryable code", tenant.Action{Code: pick(d, 100001, 500001, 500026, 500028, 500034, 503001, 504001, 504002)}},
			{"rate limit", tenant.Action{Code: 403048}},
			{"slow search", tenant.Action{Latency: d.between(10*time.Second, 80*time.Second)}},
			{"expired cursor", tenant.Action{ExpireCursor: true}},
		}
		// SAP refusing the new token too would rightly need a person.
		if req.Auth == tenant.AuthOAuth && req.Seen == 0 {
			menu = append(menu, fault[tenant.Action]{"expired token", tenant.Action{Code: 403025}})
		}
		// Without any count, an end that comes early is like every other.
		if req.Method == "accounts.search" || req.IsSearch() && !s.options.NoCounts {
			menu = append(menu,
				fault[tenant.Action]{"early end", tenant.Action{EndScroll: true}},
				fault[tenant.Action]{"empty page", tenant.Action{EmptyPage: true}},
				fault[tenant.Action]{"bare reply", tenant.Action{Bare: true}})
		}
		return menu
	})
	return action
}

func (s *site) pause(d dice) {
	time.Sleep(d.between(time.Second, pick(d, time.Minute, time.Hour, 3*day)))
	if d.oneIn(100) {
		time.Sleep(31 * day)
	}
}

var missedBy = map[tenant.Miss]string{tenant.MissAudit: ", missed by the audit log", tenant.MissFeed: ", missed by the feed"}

func (s *site) change(d dice) {
	uids := s.tenant.Keys(tenant.Accounts)
	if len(uids) == 0 || d.oneIn(8) {
		for range pick(d, 1, 1, 7) { // in one millisecond, as an import does
			s.move("create", s.tenant.Create(""))
		}
		return
	}
	uid := pick(d, uids...)
	s.serial++
	switch kind := pick(d, "update", "update", "login", "login", "delete", "delete", "failed delete", "rename", "re-create", "other rows"); kind {
	case "update":
		s.tenant.Update(uid)
		s.event(kind, uid)
	case "login":
		s.tenant.Login(uid)
		s.event(kind, uid)
	case "delete":
		var miss tenant.Miss
		if s.hasAudit && s.hasFeed {
			miss = pick(d, 0, tenant.MissAudit, tenant.MissFeed)
		}
		s.tenant.Delete(uid, miss)
		s.deleted = append(s.deleted, uid)
		s.move(kind+missedBy[miss], uid)
	case "failed delete":
		s.tenant.FailDelete(uid)
		s.event(kind, uid)
	case "rename":
		to := fmt.Sprintf("renamed+%d/=", s.serial)
		s.tenant.Rename(uid, to)
		s.move("rename from", uid)
		s.move("rename to", to)
	case "re-create":
		if len(s.deleted) > 0 {
			uid, s.deleted = s.deleted[len(s.deleted)-1], s.deleted[:len(s.deleted)-1]
			s.move(kind, s.tenant.Create(uid))
		}
	default:
		s.tenant.UpdateEmailAccount(fmt.Sprintf("person%d@example.com", d.IntN(20)))
		s.tenant.SetCommunication(uid, "sales", "SMS", pick(d, "OptIn", "OptOut"))
		s.tenant.SetObject(tenant.DemoDataStoreType, fmt.Sprint("list", d.IntN(4)), "", fmt.Sprintf(`{"revision":%d}`, s.serial))
		s.event(kind, uid)
	}
}

func (s *site) move(kind, uid string) {
	s.moved[uid] = s.tenant.Now()
	s.event(kind, uid)
}

func (s *site) beginSync() {
	s.began = s.tenant.Now()
	s.tenant.ResetLog()
	// Without state the connector cannot know of earlier attempts. It looks a day back for deletions,
	// and a user who comes back later than that is told by the docs to refresh.
	switch {
	case s.selection[0].Stream != "accounts" || s.selection[0].Mode != platform.IncrementalDedup:
	case gjson.GetBytes(s.conn.State("accounts"), "version").Exists():
		s.firstAttempt = time.Time{}
	case s.firstAttempt.IsZero():
		s.firstAttempt = s.began
	case s.began.Sub(s.firstAttempt) > 23*time.Hour:
		s.firstAttempt = s.began
		s.conn.Refresh("accounts")
		s.event("refresh after a day without state", "accounts")
	}
}

// endSync follows the warning that deletions have passed out of SAP's reach.
func (s *site) endSync(r *platform.Result) {
	if !slices.ContainsFunc(r.Logs, func(l platform.Log) bool { return strings.HasPrefix(l.Level, "WARN") && advisesRefresh(l.Message) }) {
		return
	}
	if time.Since(s.born) < 28*day {
		s.problem("a warning asks for a refresh that nothing in the life calls for")
	}
	s.conn.Refresh("accounts")
	s.firstAttempt = time.Time{}
	s.event("advice followed", "accounts")
}

// remedy is false because nothing that happens to a site needs a person.
func (s *site) remedy(_, _ string) bool { return false }
