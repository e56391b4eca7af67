package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"airbyte-sap/acceptance-tests/fake/bw"
	"airbyte-sap/acceptance-tests/fake/tenant"
	"airbyte-sap/acceptance-tests/platform"
)

func save(t *testing.T, config string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.json")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func serve(t *testing.T, fake http.Handler) string {
	server := httptest.NewServer(fake)
	t.Cleanup(server.Close)
	return server.URL
}

// accept runs the program on a real connector, and checks its exit code and a line of its report.
func accept(t *testing.T, connector, config string, wantCode int, wantText string, args ...string) string {
	t.Helper()
	binary, err := platform.Build(connector)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	code := run(t.Context(), append([]string{"--connector", binary.Path, "--config", save(t, config)}, args...), &out, &out)
	if code != wantCode || !strings.Contains(strings.Join(strings.Fields(out.String()), " "), wantText) {
		t.Errorf("exit code %d, want %d and %q in:\n%s", code, wantCode, wantText, &out)
	}
	return out.String()
}

func bwConfig(url, password string) string {
	return fmt.Sprintf(`{"base_url":%q,"username":%q,"password":%q,"client":%q,"extracts":[{"infoprovider":"0D_NW_C01"},{"infoprovider":"0MATERIAL"}]}`,
		url, bw.DemoUser, password, bw.DemoClient)
}

func TestSubscribesOnlyWhenTold(t *testing.T) {
	system := bw.Demo(1, 50)
	config := bwConfig(serve(t, system), bw.DemoPassword)
	subscribed := func(set string) bool { return len(system.ODP(set).Tokens(bw.DemoUser)) > 0 }

	accept(t, platform.BW, config, 0, "7 passed, 0 failed, 2 skipped")
	if subscribed(bw.DemoCube) || subscribed(bw.DemoMaterials) {
		t.Error("it subscribed unasked")
	}
	accept(t, platform.BW, config, 0, "PASS incremental 0D_NW_C01 50 records, then 0", "--subscribe", "0D_NW_C01")
	if !subscribed(bw.DemoCube) || subscribed(bw.DemoMaterials) {
		t.Error("want a subscription to the cube alone")
	}
}

func TestSendsAWrongPasswordOnce(t *testing.T) {
	system := bw.Demo(1, 50)
	system.Configure(func(o *bw.Options) { o.LockAfter, o.EchoRequest = 2, true })
	url := serve(t, system)
	if out := accept(t, platform.BW, bwConfig(url, "wrong-password"), 1, "FAIL connection"); strings.Contains(out, "wrong-password") {
		t.Errorf("the report shows the password:\n%s", out)
	}
	accept(t, platform.BW, bwConfig(url, bw.DemoPassword), 0, "PASS connection", "--streams", "0MATERIAL")
}

func TestConfigSavedByWindows(t *testing.T) {
	config, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(fmt.Sprintf(
		`{"data_center":"eu1","api_key":%q,"base_url":%q,"max_searches_per_second":1000,`+"\r\n"+
			`"credentials":{"auth_type":"application_key","user_key":%q,"secret":%q}}`,
		tenant.DemoAPIKey, serve(t, tenant.Demo(1, 50)), tenant.DemoUserKey, tenant.DemoSecret))
	if err != nil {
		t.Fatal(err)
	}
	accept(t, platform.CustomerDataCloud, config, 0, "6 passed, 0 failed, 0 skipped", "--streams", " accounts, ")
}

func TestWrongUsage(t *testing.T) {
	for want, args := range map[string][]string{
		"Usage:":        {"--config", "x"},
		"absent":        {"--connector", filepath.Join(t.TempDir(), "absent"), "--config", "x"},
		"see line 2":    {"--connector", os.Args[0], "--config", save(t, "{\n\"password\": hunter2}")},
		"a JSON object": {"--connector", os.Args[0], "--config", save(t, `"hunter2"`)},
	} {
		var out strings.Builder
		if code := run(t.Context(), args, &out, &out); code != 2 || !strings.Contains(out.String(), want) || strings.Contains(out.String(), "hunter2") {
			t.Errorf("exit code %d, want 2 and %q in: %s", code, want, &out)
		}
	}
}
