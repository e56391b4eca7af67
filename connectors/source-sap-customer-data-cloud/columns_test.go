package customerdatacloud_test

import (
	"fmt"
	"html"
	"net/url"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"airbyte-sap/acceptance-tests/fake/tenant"
	"airbyte-sap/acceptance-tests/fake/wire"
	"airbyte-sap/acceptance-tests/platform"
)

// recordOf syncs one row with these members beside its key.
func (s *site) recordOf(stream, members string) platform.Record {
	s.Helper()
	row := `{"UID":"a",` + members + `}`
	if stream == "audit_log" {
		row = event("a", s.Now().Add(-day), ","+members)
	}
	s.Put(sources[stream], row)
	records := s.connect(stream).sync().Records
	if len(records) != 1 {
		s.Fatalf("%d records, want one", len(records))
	}
	return records[0]
}

func TestDiscover(t *testing.T) {
	onSite(t, tenant.Options{}, 0, func(s *site) {
		var got []string
		for _, stream := range s.judged(s.connector.Discover(s.Context())).Streams {
			got = append(got, fmt.Sprint(stream.Name, " ", stream.SourceDefinedPrimaryKey, stream.DefaultCursorField,
				stream.Incremental(), gjson.GetBytes(stream.JSONSchema, "properties.subscriptions").Exists()))
		}
		same(s, "name, key, cursor, incremental, subscriptions", got, []string{
			"accounts [[UID]] [lastUpdatedTimestamp] true false",
			"email_accounts [[email]] [lastUpdatedTimestamp] true true",
			"communications [[UID] [topicId] [channelId]] [] false false",
			"audit_log [[callID]] [event_timestamp] true false",
			"consent_statements [[id]] [] false false",
			"schema_fields [[schema] [field]] [] false false",
			"ds_wishlist [[oid] [UID]] [] false false",
		})
	})
}

func TestContainersAreVerbatim(t *testing.T) {
	const own = `{"password":"mine","token":"mine","UIDSig":1.10,"card":12345678901234567890123,"note":"a\"b\\c\u00e9\n"}`
	for mode, want := range map[string]gjson.Type{"string": gjson.String, "json": gjson.JSON} {
		onSiteNamed(t, mode, tenant.Options{Pretty: true}, 0, func(s *site) {
			s.config["nested_fields"] = mode
			record := s.recordOf("accounts", `"data":`+own+`,"profile":`+own)
			for _, name := range []string{"data", "profile"} {
				same(s, name, record.Get(name).String(), own)
				same(s, "type of "+name, record.Get(name).Type, want)
			}
			s.Remove(tenant.Accounts, "a")
			s.Populate(tenant.Population{Accounts: 10})
			s.connect().syncWhole()
		})
	}
}

func TestOddValues(t *testing.T) {
	for _, c := range []struct {
		column, value, want string
		reported            bool
	}{
		{"lastLogin", `"0001-01-01T00:00:00Z"`, "null", false},
		{"lastLogin", `"0001-01-01T00:00:00.000Z"`, "null", false},
		{"lastLogin", `"2026-01-05T10:00:00"`, `"2026-01-05T10:00:00Z"`, false},
		{"lastLogin", `"2026-02-30T10:00:00Z"`, "null", true},
		{"lastLogin", `1767607200000`, "null", true},
		{"lastLoginTimestamp", `0`, "0", false},
		{"lastLoginTimestamp", `-62135596800000`, "null", false},
		{"registeredTimestamp", `"1767607200000"`, "1767607200000", false},
		{"registeredTimestamp", `1.7676072E12`, "1767607200000", false},
		{"registeredTimestamp", `"soon"`, "null", true},
		{updated, `null`, "0", false},
		{updated, `-62135596800000`, "0", false},
		{"isActive", `"True"`, "true", false},
		{"isActive", `"maybe"`, "null", true},
		{"phoneNumber", `4915112345`, `"4915112345"`, false},
		{"regSource", "\"a\xffb\"", "\"a\uFFFDb\"", false},
		{"customIdentifiers", `"text"`, `"text"`, false},
		{"profile", `[1]`, "null", true},
	} {
		onSiteNamed(t, c.column+" "+c.value, tenant.Options{}, 0, func(s *site) {
			s.config["nested_fields"] = "json"
			record := s.recordOf("accounts", fmt.Sprintf("%q:%s", c.column, c.value))
			same(s, "value", record.Get(c.column).Raw, c.want)
			var want []platform.Change
			if c.reported {
				want = []platform.Change{{Field: c.column, Change: "NULLED", Reason: "SOURCE_SERIALIZATION_ERROR"}}
			}
			same(s, "meta.changes", record.Meta.Changes, want)
		})
	}
}

func TestRowWithoutItsKeyFailsTheStream(t *testing.T) {
	onSite(t, tenant.Options{DeniedFields: []string{"UID"}}, 3, func(s *site) {
		s.connect("accounts").syncFails(configError, "UID", "may read that field")
	})
}

func TestDeselectedFields(t *testing.T) {
	for mode, want := range map[platform.Mode]string{
		platform.IncrementalDedup: "UID, lastUpdatedTimestamp, profile", platform.FullRefreshOverwrite: "UID, profile",
	} {
		onSiteNamed(t, mode.Source, tenant.Options{LeakSecrets: true}, 2, func(s *site) {
			r := s.choose(platform.Select{Stream: "accounts", Mode: mode, Fields: []string{"UID", "profile"}}).sync()
			same(s, "columns", r.Records[0].Get("profile").Exists(), true) // the platform refuses any deselected one
			s.wantWords(s.requests(opensCursor)[0].Query, "SELECT "+want+" FROM accounts")
		})
	}
	onSiteNamed(t, "a refused field", tenant.Options{DeniedFields: []string{"data"}, DeniedFieldsFail: true}, 2, func(s *site) {
		s.connect("accounts").syncFails(configError, "field data")
		s.choose(platform.Select{Stream: "accounts", Fields: []string{"profile"}}).sync()
	})
	onSiteNamed(t, "not among the other fields", tenant.Options{}, 0, func(s *site) {
		s.Put(tenant.AuditLog, event("a", s.Now().Add(-day), `,"ip":"192.0.2.1","news":1`))
		r := s.choose(platform.Select{Stream: "audit_log", Fields: []string{"other_fields"}}).sync()
		same(s, "other_fields", column(r.Records, "other_fields"), []string{`{"news":1}`})
	})
}

func TestAuditSecrets(t *testing.T) {
	const x = `"` + tenant.Planted + `"`
	ours := fmt.Sprintf(`"%s %s %s"`, tenant.DemoSecret, url.QueryEscape(tenant.DemoSecret), html.EscapeString(tenant.DemoSecret))
	const hidden = "[secret] [secret] [secret]"
	for name, c := range map[string]struct{ members, column, want string }{
		"at any depth":         {`"params":{"a":[{"Password":` + x + `,"b":1.0}],"id_token":` + x + `}`, "params", `{"a":[{"b":1.0}]}`},
		"an escaped name":      {`"params":{"p\u0061ssword":` + x + `}`, "params", `{}`},
		"JSON in a string":     {`"params":{"a":"{\"secret\":\"PLANTED\",\"b\":2}"}`, "params", `{"a":"{\"b\":2}"}`},
		"cut JSON in a string": {`"params":{"a":"{\"secret\":\"PLANTED"}`, "params", `{"a":"[secret]"}`},
		"a header":             {`"httpReq":{"Authorization":` + x + `,"SDK":"js"}`, "httpReq", `{"SDK":"js"}`},
		"an unknown field":     {`"regToken":` + x + `,"news":1`, "other_fields", `{"news":1}`},
		"ours in errDetails":   {`"errDetails":` + ours, "errDetails", hidden},
		"ours in params":       {`"params":{"note":` + ours + `}`, "params", `{"note":"` + hidden + `"}`},
		"ours in httpReq":      {`"httpReq":{"body":` + ours + `}`, "httpReq", `{"body":"` + hidden + `"}`},
		"ours in other_fields": {`"note":` + ours, "other_fields", `{"note":"` + hidden + `"}`},
		"our userKey":          {`"userKey":"` + tenant.DemoUserKey + `"`, "userKey", "[secret]"},
		"a cookie":             {`"params":{"a":"lang=en; login_token=PLANTED#x"}`, "params", `{"a":"lang=en; login_token=[secret]"}`},
		"an escaped address":   {`"params":{"a":"?next=x%3Faccess_token%3DPLANTED&b=1"}`, "params", `{"a":"?next=x%3Faccess_token%3D[secret]&b=1"}`},
		"theirs in errDetails": {`"errDetails":"bad user=bob password=PLANTED"`, "errDetails", "bad user=bob password=[secret]"},
		"a mere mention":       {`"errDetails":"Invalid token: expired"`, "errDetails", "Invalid token: expired"},
		"params as a form":     {`"params":"password=PLANTED&UID=a"`, "params", "password=[secret]&UID=a"},
	} {
		onSiteNamed(t, name, tenant.Options{}, 0, func(s *site) { same(s, c.column, s.recordOf("audit_log", c.members).Get(c.column).Str, c.want) })
	}
}

func TestConsentStatements(t *testing.T) {
	for consents, want := range map[string][]string{
		`{}`: nil,
		`{"terms.a":{"isActive":true,"langs":["en"],"news":1},"b":{}}`: {
			`{"id":"terms.a","isActive":true,"langs":"[\"en\"]","other_fields":"{\"news\":1}"}`, `{"id":"b"}`,
		},
	} {
		onSiteNamed(t, fmt.Sprint(len(want)), tenant.Options{}, 0, func(s *site) {
			s.SetConsents(consents)
			var got []string
			for _, record := range s.connect("consent_statements").sync().Records {
				got = append(got, string(record.Data))
			}
			same(s, "records", got, want)
		})
	}
}

func TestConsentsUnderTheirOtherName(t *testing.T) {
	onSite(t, tenant.Options{Denied: []string{"accounts.getConsentsStatements"}}, 0, func(s *site) {
		s.connect("consent_statements").syncFails(configError, "accounts.getConsentsStatements", "403007")
		s.wire.Faults = func(c wire.Call) wire.Fault {
			if c.Request.URL.Path != "/accounts.getConsentStatements" {
				return wire.Fault{}
			}
			return wire.Fault{Kind: wire.Replace, Reply: wire.Reply{Body: `{"errorCode":0,"preferences":{"terms":{}}}`}}
		}
		same(s, "ids", column(s.sync().Records, "id"), []string{"terms"})
	})
}

func TestCatalogThatTheSourceCannotServe(t *testing.T) {
	onSite(t, tenant.Options{}, 1, func(s *site) {
		s.connect("communications").conn.Catalog.Streams[0].SyncMode = "incremental"
		s.syncFails(configError, "Choose full refresh")
		s.connect("ds_wishlist")
		delete(s.config, "data_store_types")
		s.syncFails(configError, "no such stream", "data_store_types")
	})
}

func TestSchemaFields(t *testing.T) {
	onSite(t, tenant.Options{}, 0, func(s *site) {
		s.SetSchema(`{"dataSchema":{"dynamicSchema":true,"fields":{"a.token":{"type":"long","required":true,"arrayOp":{"x":1}}}},"internalSchema":{"fields":{}},
			"subscriptionsSchema":{"fields":{"nested":{"email":{"type":"subscription"}},"flat":{"type":"subscription"}}}}`)
		var got []string
		for _, record := range s.connect("schema_fields").sync().Records {
			got = append(got, spell(string(record.Data)))
		}
		same(s, "records", got, []string{
			`field=a.token other_fields={"arrayOp":{"x":1}} required=true schema=data type=long`,
			"field=nested.email schema=subscriptions type=subscription",
			"field=flat schema=subscriptions type=subscription",
		})
	})
}

func TestDataStoreTypes(t *testing.T) {
	onSiteNamed(t, "misspelled", tenant.Options{UnknownTypeIsEmpty: true}, 5, func(s *site) {
		s.config["data_store_types"] = []string{"wishlists"}
		s.check("FAILED", `"wishlists"`, "types are: wishlist.")
		s.connect("ds_wishlists").syncFails(configError, "data_store_types")
	})
	onSiteNamed(t, "in another case, and twice", tenant.Options{}, 10, func(s *site) {
		s.config["data_store_types"] = []string{" WishList ", "wishlist"}
		r := s.connect().sync()
		same(s, "objects", []int{len(r.RecordsOf("ds_WishList")), len(r.RecordsOf("ds_wishlist"))}, []int{2, 0})
	})
	onSiteNamed(t, "not listable", tenant.Options{Denied: []string{"ds.getTypes"}}, 10, func(s *site) {
		s.wantWords(warnings(s.connect("ds_wishlist").syncWhole()), "ds.getTypes")
	})
	onSiteNamed(t, "one oid for several owners", tenant.Options{}, 0, func(s *site) {
		for owner := range strings.SplitSeq("a,b,", ",") {
			s.SetObject(tenant.DemoDataStoreType, "o", owner, `{"token":"mine"}`)
		}
		s.choose(platform.Select{Stream: "ds_wishlist", Mode: platform.FullRefreshDedup}).syncWhole()
	})
}

func TestAnOversizedColumnIsNamedAndCanBeDeselected(t *testing.T) {
	onSite(t, tenant.Options{}, 0, func(s *site) {
		s.Put(tenant.AuditLog, event("a", s.Now().Add(-day), `,"params":"`+strings.Repeat("x", 5<<20)+`"`))
		s.connect("audit_log").syncFails(configError, "Column params", "4 MiB")
		same(s, "records", len(s.choose(platform.Select{Stream: "audit_log", Fields: []string{"other_fields"}}).sync().Records), 1)
	})
}
