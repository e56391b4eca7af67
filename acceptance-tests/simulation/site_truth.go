package simulation

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"airbyte-sap/acceptance-tests/fake/tenant"
	"airbyte-sap/acceptance-tests/platform"
)

// siteTable joins a stream to the rows that it must mirror.
type siteTable struct {
	stream        string
	source        tenant.Source
	isIncremental bool
	key           []string
	// compared are the fields that tell one version of a row from another.
	compared []string
	// stamps hold the times of the row's last changes. start_date applies to the first.
	stamps []string
}

var siteTables = []siteTable{
	{"accounts", tenant.Accounts, true, []string{"UID"}, []string{"lastUpdated", "lastLoginTimestamp", "data", "profile"}, []string{"lastUpdated", "lastLogin"}},
	{"email_accounts", tenant.EmailAccounts, true, []string{"email"}, []string{"lastUpdated", "hasFullAccount", "data"}, []string{"lastUpdated"}},
	{"audit_log", tenant.AuditLog, true, []string{"callID"}, []string{"endpoint", "errCode"}, []string{`\@timestamp`}},
	{"communications", tenant.Communications, false, []string{"UID", "topicId", "channelId"}, []string{"status", "timestamp"}, []string{"timestamp"}},
	{"ds_" + tenant.DemoDataStoreType, tenant.DataStore(tenant.DemoDataStoreType), false, []string{"oid", "UID"}, []string{"data", "lastUpdated"}, []string{"lastUpdatedTime"}},
}

// joined spells a container alike whether it came as JSON or inside a string.
func joined(row string, fields []string) string {
	values := make([]string, len(fields))
	for i, field := range fields {
		value := gjson.Get(row, field)
		if values[i] = value.String(); strings.Contains(values[i], "\n") || strings.Contains(values[i], ": ") {
			values[i] = gjson.Get(values[i], "@ugly").Raw
		}
	}
	return strings.Join(values, "/")
}

func (s *site) verify() {
	for _, choice := range s.selection {
		isIncremental := choice.Mode == platform.IncrementalDedup
		if isIncremental && s.conn.State(choice.Stream) == nil {
			continue // a warning has just made the user ask for a refresh
		}
		s.verifyTable(siteTables[slices.IndexFunc(siteTables, func(t siteTable) bool { return t.stream == choice.Stream })], isIncremental)
	}
}

// verifyTable holds a table to all that happened at least a safety lag before the sync began.
func (s *site) verifyTable(t siteTable, isIncremental bool) {
	// The audit log's bounds are whole seconds.
	settled, audited := s.began.Add(-s.lag), s.began.Add(-max(s.lag, s.auditLag)-time.Second)
	if t.source == tenant.AuditLog {
		settled = audited
	}
	hasMovedLately := func(row string) bool {
		return t.key[0] == "UID" && !s.moved[gjson.Get(row, "UID").Str].Before(audited)
	}
	truth := s.tenant.Rows(t.source)
	maps.DeleteFunc(truth, func(_, row string) bool {
		at := gjson.Get(row, t.stamps[0])
		return t.isIncremental && at.Exists() && at.Time().Before(s.start)
	})
	stored := map[string][]string{}
	for _, r := range s.conn.Rows(t.stream) {
		row := string(r.Data)
		if r.Get("_ab_cdc_deleted_at").Exists() {
			continue
		}
		key := joined(row, t.key)
		stored[key] = append(stored[key], joined(row, t.compared))
		if _, exists := truth[key]; !exists && !hasMovedLately(row) && (s.detectsDeletions || !isIncremental) {
			s.problem("%s has the row %s, which SAP does not", t.stream, key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(truth)) {
		row := truth[key]
		hasChangedLately := slices.ContainsFunc(t.stamps, func(stamp string) bool { return !gjson.Get(row, stamp).Time().Before(settled) })
		// A full refresh may show an old version of a row that is changing, but must show one.
		wasThere := !isIncremental && s.start.IsZero() && gjson.Get(row, "createdTimestamp").Exists() && gjson.Get(row, "created").Time().Before(settled)
		switch want := joined(row, t.compared); {
		case hasMovedLately(row):
		case len(stored[key]) == 0 && (wasThere || !hasChangedLately):
			s.problem("%s lacks the row %s", t.stream, key)
		case !hasChangedLately && slices.ContainsFunc(stored[key], func(got string) bool { return got != want }):
			s.problem("%s has the row %s as %s, and SAP as %s", t.stream, key, stored[key], want)
		}
	}
}
