package customerdatacloud_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"airbyte-sap/acceptance-tests/fake/tenant"
	"airbyte-sap/acceptance-tests/fake/wire"
	"airbyte-sap/acceptance-tests/platform"
	customerdatacloud "airbyte-sap/connectors/source-sap-customer-data-cloud"
	"airbyte-sap/protocol/source"
)

const (
	day     = 24 * time.Hour
	updated = "lastUpdatedTimestamp"

	configError    = "config_error"
	transientError = "transient_error"
	systemError    = "system_error"
)

var sources = map[string]tenant.Source{
	"accounts": tenant.Accounts, "email_accounts": tenant.EmailAccounts, "communications": tenant.Communications,
	"audit_log": tenant.AuditLog, "ds_wishlist": tenant.DataStore(tenant.DemoDataStoreType),
}

// settings is a config, or a part of one, as a user would type it.
type settings = map[string]any

func baseConfig() settings {
	return settings{
		"data_center": "EU1", "api_key": tenant.DemoAPIKey, "batch_size": 10, "data_store_types": []string{tenant.DemoDataStoreType},
		"credentials": settings{"auth_type": "application_key", "user_key": tenant.DemoUserKey, "secret": tenant.DemoSecret},
	}
}

// site is a fake tenant, the connector and a warehouse. No run may break the protocol or show a secret.
type site struct {
	*tenant.Tenant
	*testing.T
	wire      *wire.Transport
	config    settings
	connector platform.Connector
	conn      *platform.Connection
}

// onSite runs a test in virtual time, on a site with that many people. No socket is opened.
func onSite(t *testing.T, opts tenant.Options, people int, test func(s *site)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, opts, people)
		s.wire = &wire.Transport{Handler: s.Tenant}
		s.connector.Launcher = platform.InProcess(func(ctx context.Context, args []string, stdout, stderr io.Writer) int {
			return source.Run(ctx, customerdatacloud.Connector(s.wire), args, stdout, stderr)
		})
		test(s)
	})
}

// onSiteNamed is onSite as a subtest.
func onSiteNamed(t *testing.T, name string, opts tenant.Options, people int, test func(s *site)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { onSite(t, opts, people, test) })
}

func newSite(t *testing.T, opts tenant.Options, people int) *site {
	s := &site{Tenant: tenant.New(opts), T: t, config: baseConfig()}
	s.Populate(tenant.Population{Accounts: people})
	s.connector = platform.Connector{Config: s.config, SkipSchema: true}
	return s
}

// connect selects streams in their best mode, or without any all of them.
func (s *site) connect(streams ...string) *site {
	s.Helper()
	var selection []platform.Select
	for _, name := range streams {
		selection = append(selection, platform.Select{Stream: name})
	}
	return s.choose(selection...)
}

func (s *site) choose(selection ...platform.Select) *site {
	s.Helper()
	var err error
	if s.conn, err = s.connector.Connect(s.Context(), selection...); err != nil {
		s.Fatal(err)
	}
	return s
}

// later lets every change so far become older than both safety lags.
func (s *site) later() { time.Sleep(20 * time.Minute) }

func (s *site) hook(hook func(tenant.Request) tenant.Action) {
	s.Configure(func(o *tenant.Options) { o.Hook = hook })
}

// disturb answers the first requests that match with an action, and returns how many have matched.
func (s *site) disturb(times int64, match func(tenant.Request) bool, action tenant.Action) *atomic.Int64 {
	var matched atomic.Int64
	s.hook(func(r tenant.Request) tenant.Action {
		if match(r) && matched.Add(1) <= times {
			return action
		}
		return tenant.Action{}
	})
	s.Cleanup(func() {
		if matched.Load() == 0 {
			s.Error("no request was disturbed")
		}
	})
	return &matched
}

// during changes the site just before the first request that matches.
func (s *site) during(match func(tenant.Request) bool, change func()) {
	once := sync.OnceFunc(change)
	s.disturb(0, func(r tenant.Request) bool {
		matches := match(r)
		if matches {
			once()
		}
		return matches
	}, tenant.Action{})
}

const always = 1 << 62

func anyRequest(tenant.Request) bool    { return true }
func secondPage(r tenant.Request) bool  { return r.Page == 1 }
func opensCursor(r tenant.Request) bool { return r.Form.Has("openCursor") }
func asksForCuts(r tenant.Request) bool { return strings.Contains(r.Query, "ORDER BY") }

func calls(method string) func(tenant.Request) bool {
	return func(r tenant.Request) bool { return r.Method == method }
}

func (s *site) requests(match func(tenant.Request) bool) []tenant.Request {
	return slices.DeleteFunc(s.Requests(), func(r tenant.Request) bool { return !match(r) })
}

func (s *site) judged(r *platform.Result) *platform.Result {
	s.Helper()
	if err := r.Violated(); err != nil {
		s.Error(err)
	}
	for line := range bytes.Lines(slices.Concat(r.Stdout, r.Stderr)) {
		if bytes.Contains(line, []byte(tenant.Planted)) || bytes.Contains(line, []byte(tenant.DemoUserKey)) {
			s.Fatalf("a secret is in the output: %s", line)
		}
	}
	return r
}

// try runs a sync that may fail. The request log then holds that sync alone.
func (s *site) try() *platform.Result {
	s.Helper()
	s.ResetLog()
	return s.judged(s.conn.Sync(s.Context()))
}

func (s *site) sync() *platform.Result {
	s.Helper()
	r := s.try()
	if err := r.Err(); err != nil {
		s.Fatal(err)
	}
	return r
}

// syncWhole syncs, and wants the tables to equal the site.
func (s *site) syncWhole() *platform.Result {
	s.Helper()
	r := s.sync()
	s.wantWhole()
	return r
}

// syncFails wants a sync to fail in one stream, with all these words.
func (s *site) syncFails(failureType string, words ...string) *platform.Result {
	s.Helper()
	r := s.try()
	if r.ExitCode == 0 || len(r.Errors) != 1 {
		s.Fatalf("exit code %d with errors %+v, want one error", r.ExitCode, r.Errors)
	}
	same(s, "failure type of "+r.Errors[0].Message, r.Errors[0].FailureType, failureType)
	s.wantWords(r.Errors[0].Message, words...)
	return r
}

func (s *site) check(status string, words ...string) *platform.Result {
	s.Helper()
	r := s.judged(s.connector.Check(s.Context()))
	same(s, "status with message "+r.Status.Message, r.Status.Status, status)
	s.wantWords(r.Status.Message, words...)
	return r
}

func (s *site) wantWords(text string, words ...string) {
	s.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			s.Errorf("%q is not in: %s", word, text)
		}
	}
}

func warnings(r *platform.Result) (all string) {
	for _, log := range r.Logs {
		if log.Level == "WARN" {
			all += log.Message + "\n"
		}
	}
	return all
}

func same[T any](s *site, what string, got, want T) {
	s.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.Errorf("%s (-want +got):\n%.3000s", what, diff)
	}
}

func (s *site) position(stream, name string) gjson.Result {
	return gjson.GetBytes(s.conn.State(stream), name)
}

// column lists one column of some records, sorted.
func column(records []platform.Record, name string) []string {
	var values []string
	for _, r := range records {
		values = append(values, r.Get(name).String())
	}
	slices.Sort(values)
	return values
}

// buried lists the UIDs of a sync's tombstones, sorted.
func buried(r *platform.Result) []string {
	return column(slices.DeleteFunc(r.RecordsOf("accounts"), func(r platform.Record) bool { return !r.Get("_ab_cdc_deleted_at").Exists() }), "UID")
}

// wantWhole compares every value of every selected table with the fake's truth.
func (s *site) wantWhole() {
	s.Helper()
	for _, configured := range s.conn.Catalog.Streams {
		name := configured.Stream.Name
		if sources[name] == "" {
			continue
		}
		difference := map[string]int{}
		for _, raw := range s.PublicRows(sources[name]) {
			difference[spell(raw)]++
		}
		for _, record := range s.conn.Rows(name) {
			difference[spell(string(record.Data))]--
		}
		maps.DeleteFunc(difference, func(_ string, n int) bool { return n == 0 })
		for row, n := range difference {
			s.Fatalf("%s differs from the site in %d rows. The site has %+d of: %s", name, len(difference), n, row)
		}
	}
}

var renamedColumns = map[string]string{"@timestamp": "event_timestamp", "apiKey": "apikey"}

// spell gives a row of SAP's and its record one text, whether containers are strings or not.
func spell(row string) string {
	var values []string
	for name, value := range gjson.Parse(row).All() {
		text := value.String()
		if renamed, ok := renamedColumns[name.Str]; ok {
			name.Str = renamed
		}
		if text != "" && text != "0001-01-01T00:00:00Z" && (name.Str != updated || text != "0") {
			values = append(values, name.Str+"="+text)
		}
	}
	slices.Sort(values)
	return strings.Join(values, " ")
}

// account is a row that last changed at a time.
func account(uid string, at time.Time) string {
	return fmt.Sprintf(`{"UID":%q,%q:%d}`, uid, updated, at.UnixMilli())
}

func event(id string, at time.Time, members string) string {
	return fmt.Sprintf(`{"callID":%q,"@timestamp":%q%s}`, id, at.UTC().Format("2006-01-02T15:04:05.000Z"), members)
}

var identity = sync.OnceValue(func() *tenant.Identity {
	id, err := tenant.NewIdentity()
	if err != nil {
		panic(err)
	}
	return id
})

// credentialsOf returns valid credentials for a site that trusts identity.
func credentialsOf(auth tenant.Auth) settings {
	return map[tenant.Auth]settings{
		tenant.AuthSecret: {"auth_type": "application_key", "user_key": tenant.DemoUserKey, "secret": tenant.DemoSecret},
		tenant.AuthOAuth:  {"auth_type": "oauth2", "client_id": tenant.DemoUserKey, "client_secret": tenant.DemoSecret},
		tenant.AuthJWT:    {"auth_type": "jwt", "user_key": tenant.DemoUserKey, "private_key": identity().PKCS1PEM},
		tenant.AuthMTLS:   {"auth_type": "mtls", "client_certificate": identity().CertificatePEM, "client_key": identity().PKCS8PEM},
	}[auth]
}

// use switches to a way to authenticate, and returns the credentials for the test to spoil.
func (s *site) use(auth tenant.Auth) settings {
	s.Configure(func(o *tenant.Options) { o.Identity = identity() })
	if auth == tenant.AuthMTLS && s.wire != nil {
		s.wire.ClientCertificates = append(s.wire.ClientCertificates, identity().Certificate)
	}
	credentials := credentialsOf(auth)
	s.config["credentials"] = credentials
	return credentials
}
