package simulation_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"airbyte-sap/acceptance-tests/fake/bw"
	"airbyte-sap/acceptance-tests/fake/tenant"
	"airbyte-sap/acceptance-tests/platform"
)

// connect joins a connector's real binary to a fake on loopback.
func connect(t *testing.T, name string, fake http.Handler, config map[string]any, stream string) *platform.Connection {
	t.Helper()
	binary, err := platform.Build(name)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(fake)
	t.Cleanup(server.Close)
	config["base_url"] = server.URL
	conn, err := platform.Connector{Launcher: binary, Config: config, SkipSchema: true}.Connect(t.Context(), platform.Select{Stream: stream})
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

const pageSize = 10

func connectSite(t *testing.T, accounts int) (*tenant.Tenant, *platform.Connection) {
	t.Helper()
	site := tenant.New(tenant.Options{Seed: 1})
	site.Populate(tenant.Population{Accounts: accounts, AccountsOnly: true, Skewed: true})
	return site, connect(t, platform.CustomerDataCloud, site, map[string]any{
		"data_center": tenant.DemoDataCenter, "api_key": tenant.DemoAPIKey, "batch_size": pageSize, "max_searches_per_second": 1000,
		"credentials": map[string]string{"auth_type": "application_key", "user_key": tenant.DemoUserKey, "secret": tenant.DemoSecret},
	}, "accounts")
}

// interrupted runs a read that is interrupted after a number of records, and must not pass for complete.
func interrupted(t *testing.T, conn *platform.Connection, how platform.Interrupt, records int) *platform.Result {
	t.Helper()
	result := conn.Read(t.Context(), platform.Faults{Interrupt: how, After: func(m platform.Message) bool {
		if m.Record != nil {
			records--
		}
		return m.Record != nil && records == 0
	}})
	if err := result.Violated(); err != nil || records > 0 || result.ExitCode == 0 {
		t.Fatalf("exit code %d, %d records before the interrupt was due: %v", result.ExitCode, records, err)
	}
	return result
}

func wantAllAccounts(t *testing.T, site *tenant.Tenant, conn *platform.Connection) {
	t.Helper()
	var got []string
	for _, r := range conn.Rows("accounts") {
		got = append(got, r.Get("UID").Str)
	}
	slices.Sort(got)
	if diff := cmp.Diff(site.Keys(tenant.Accounts), got); diff != "" {
		t.Errorf("accounts (-SAP +table):\n%s", diff)
	}
}

func TestSignalsAgainAndAgainEndWhole(t *testing.T) {
	const accounts = 8000
	site, conn := connectSite(t, accounts)
	for _, how := range slices.Repeat([]platform.Interrupt{platform.Kill, platform.Terminate}, 3) {
		result := interrupted(t, conn, how, 800)
		conn.CommitUpTo(result, len(result.States), false)
	}
	last := conn.Sync(t.Context())
	if err := last.Err(); err != nil {
		t.Fatal(err)
	}
	if len(last.Records) > accounts*9/10 {
		t.Errorf("the last run read %d of %d accounts, so the others saved next to nothing", len(last.Records), accounts)
	}
	wantAllAccounts(t, site, conn)
}

func TestKillAfter100PagesSavesAThird(t *testing.T) {
	const read = 100 * pageSize
	site, conn := connectSite(t, 3*read)
	result := interrupted(t, conn, platform.Kill, read)
	conn.CommitUpTo(result, len(result.States), false)

	watermark, saved := gjson.GetBytes(conn.State("accounts"), "lastUpdatedTimestamp").Int(), 0
	for row := range maps.Values(site.Rows(tenant.Accounts)) {
		if gjson.Get(row, "lastUpdatedTimestamp").Int() < watermark {
			saved++
		}
	}
	t.Logf("%d of %d rows need not be read again", saved, read)
	if saved < read/3 {
		t.Error("that is less than a third")
	}
	if err := conn.Sync(t.Context()).Err(); err != nil {
		t.Fatal(err)
	}
	wantAllAccounts(t, site, conn)
}

// connectCube has more rows than a pipe holds, so that the connector cannot finish unread.
func connectCube(t *testing.T) (*bw.System, *bw.ODP, *platform.Connection) {
	t.Helper()
	system := bw.New(bw.Options{ReadOnce: true})
	cube := system.AddProvider(bw.Service{Name: "Z_ODP_SALES_SRV"}, bw.Provider{
		Name: "ZSALES", Fields: []bw.Field{bw.Char("DOCUMENT", 10), bw.KeyFigure("QUANTITY", 0)},
	})
	post(cube, 5000)
	return system, cube, connect(t, platform.BW, system, map[string]any{
		"username": bw.DemoUser, "password": bw.DemoPassword, "client": bw.DemoClient, "package_size": 500,
		"extracts": []map[string]string{{"infoprovider": "ZSALES"}},
	}, "ZSALES")
}

func post(cube *bw.ODP, rows int) {
	for i := range rows {
		cube.Insert(bw.Row{"DOCUMENT": strconv.Itoa(i), "QUANTITY": strconv.Itoa(1 + i)})
	}
}

func TestClosedStdoutFailsTheRun(t *testing.T) {
	_, accounts := connectSite(t, 1000)
	_, _, cube := connectCube(t)
	for _, conn := range []*platform.Connection{accounts, cube} {
		if result := interrupted(t, conn, platform.CloseStdout, 1); result.ExitCode != 1 || len(result.Stderr) == 0 {
			t.Errorf("exit code %d and stderr %q, want 1 and the reason", result.ExitCode, result.Stderr)
		}
	}
}

func TestBWRestartsAFailedExtraction(t *testing.T) {
	system, cube, conn := connectCube(t)
	var isRefusing atomic.Bool
	system.SetHook(func(r bw.Request) *bw.Fault {
		if r.Package == 3 && isRefusing.Swap(false) {
			return bw.PackageGone()
		}
		return nil
	})
	for _, extraction := range []string{"init", "delta"} {
		for _, how := range []platform.Interrupt{platform.Kill, platform.Terminate} {
			conn.Commit(interrupted(t, conn, how, 700))
		}
		isRefusing.Store(true)
		if refused := conn.Sync(t.Context()); len(refused.Errors) != 1 || refused.Errors[0].FailureType != "transient_error" {
			t.Fatalf("%s with a package gone: %v, want one transient error", extraction, refused.Err())
		}
		if err := conn.Sync(t.Context()).Err(); err != nil {
			t.Fatalf("%s: %v", extraction, err)
		}
		var sum int64
		for _, r := range conn.Rows("ZSALES") {
			sum += r.Get("QUANTITY").Int()
		}
		if got, want := strconv.FormatInt(sum, 10), cube.Sum("QUANTITY"); got != want {
			t.Fatalf("after the %s the sum is %s, want %s", extraction, got, want)
		}
		post(cube, 5000)
	}
}
