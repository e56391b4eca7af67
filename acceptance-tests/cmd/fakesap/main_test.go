package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

func TestLoopback(t *testing.T) {
	for address, want := range map[string]string{
		"127.0.0.1:0": "127.0.0.1:0", "localhost:80": "127.0.0.1:80", "[::1]:80": "[::1]:80",
		":80": "", "0.0.0.0:80": "", "192.0.2.1:80": "", "example.com:80": "", "127.0.0.1": "",
	} {
		if got, err := loopback(address); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v; want %q", address, got, err, want)
		}
	}
}

func TestServesWhatItsConfigsName(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	from, to := io.Pipe()
	done := make(chan error, 1)
	go func() {
		err := run(ctx, []string{"-listen", "127.0.0.1:0", "-accounts", "12", "-rows", "20", "-configs", dir}, to, t.Output())
		to.CloseWithError(err)
		done <- err
	}()
	line, err := bufio.NewReader(from).ReadString('\n')
	must(t, err)

	site, warehouse := config(t, dir, "customer-data-cloud.json"), config(t, dir, "bw.json")
	search := func() gjson.Result {
		return gjson.Parse(fetch(t, http.MethodPost, site.Get("base_url").Str+"/accounts.search", nil, url.Values{
			"apiKey": {site.Get("api_key").Str}, "userKey": {site.Get("credentials.user_key").Str},
			"secret": {site.Get("credentials.secret").Str}, "query": {"SELECT UID FROM accounts"},
		}))
	}
	before := search()
	report := fetch(t, http.MethodPost, strings.TrimSpace(line)+"/fake/change", nil, nil)
	after := search()
	if before.Get("totalCount").Int() != 12 || after.Get("results").Raw == before.Get("results").Raw ||
		after.Get("time").Time().Sub(before.Get("time").Time()) < 20*time.Minute {
		t.Errorf("before the change: %s\nafter it: %s", before.Raw, after.Raw)
	}
	if !strings.Contains(report, "Customer Data Cloud: deleted account") || !strings.Contains(report, "\nBW: ") {
		t.Errorf("report: %s", report)
	}
	user := url.UserPassword(warehouse.Get("username").Str, warehouse.Get("password").Str)
	const catalog = "/sap/opu/odata/IWFND/CATALOGSERVICE;v=2/ServiceCollection?$format=json&sap-client="
	if got := fetch(t, http.MethodGet, warehouse.Get("base_url").Str+catalog+warehouse.Get("client").Str, user, nil); !strings.Contains(got, "ZSALES_CUBE_SRV") {
		t.Errorf("catalog: %s", got)
	}
	stop()
	must(t, <-done)
}

func config(t *testing.T, dir, name string) gjson.Result {
	t.Helper()
	raw, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil || !gjson.ValidBytes(raw) {
		t.Fatalf("%s: %v: %s", name, err, raw)
	}
	return gjson.ParseBytes(raw)
}

func fetch(t *testing.T, verb, address string, user *url.Userinfo, form url.Values) string {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), verb, address, strings.NewReader(form.Encode()))
	must(t, err)
	req.URL.User = user
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := http.DefaultClient.Do(req)
	must(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	must(t, err)
	return string(body)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
