package tenant_test

import (
	"crypto/x509"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/tidwall/gjson"

	"airbyte-sap/acceptance-tests/fake/tenant"
	"airbyte-sap/acceptance-tests/fake/wire"
)

// client calls a site in process: no host name here is ever looked up or dialled.
type client struct {
	*tenant.Tenant
	t            testing.TB
	origin       string
	credentials  []string
	header       http.Header
	certificates []*x509.Certificate
}

type answer struct {
	gjson.Result
	status int
	header http.Header
	body   string
}

func newClient(t testing.TB, opts tenant.Options) *client {
	return &client{
		Tenant: tenant.New(opts), t: t, origin: "https://proxy.test", header: http.Header{},
		credentials: []string{"apiKey", tenant.DemoAPIKey, "userKey", tenant.DemoUserKey, "secret", tenant.DemoSecret},
	}
}

// run tests a new site in virtual time, which starts on 2000-01-01.
func run(t *testing.T, name string, opts tenant.Options, test func(*testing.T, *client)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(t, newClient(t, opts)) })
	})
}

func (c *client) call(method string, pairs ...string) answer {
	c.t.Helper()
	form := url.Values{}
	for pair := range slices.Chunk(slices.Concat(c.credentials, pairs), 2) {
		form.Set(pair[0], pair[1])
	}
	return c.send(http.MethodPost, method, form.Encode())
}

func (c *client) send(verb, path, body string) answer {
	c.t.Helper()
	req, err := http.NewRequestWithContext(c.t.Context(), verb, c.origin+"/"+path, strings.NewReader(body))
	must(c.t, err)
	req.Header = c.header.Clone()
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := (&wire.Transport{Handler: c.Tenant, ClientCertificates: c.certificates}).RoundTrip(req)
	must(c.t, err)
	defer resp.Body.Close()
	var got strings.Builder
	_, err = io.Copy(&got, resp.Body)
	must(c.t, err)
	return answer{gjson.Parse(got.String()), resp.StatusCode, resp.Header, got.String()}
}

func (c *client) search(query string, pairs ...string) answer {
	c.t.Helper()
	return c.call("accounts.search", append(pairs, "query", query)...)
}

func (c *client) open(query string) answer { return c.search(query, "openCursor", "true") }

func (c *client) next(a answer) answer {
	return c.call("accounts.search", "cursorId", a.Get("nextCursorId").Str)
}

func (a answer) code() int {
	if !gjson.Valid(a.body) || !a.Get("errorCode").Exists() {
		return -1
	}
	return int(a.Get("errorCode").Int())
}

// column is one field of every row, or the whole body of a failure.
func (a answer) column(path string) []string {
	if a.code() != 0 {
		return []string{a.body}
	}
	var values []string
	for _, v := range a.Get("results.#." + path).Array() {
		values = append(values, v.String())
	}
	return values
}

func (a answer) uids() string { return strings.Join(a.column("UID"), "") }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
