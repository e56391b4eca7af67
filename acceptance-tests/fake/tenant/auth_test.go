package tenant_test

import (
	"cmp"
	"crypto/x509"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"airbyte-sap/acceptance-tests/fake/tenant"
)

func TestKeyAndPermissions(t *testing.T) {
	c := newClient(t, tenant.Options{
		Denied:      []string{"audit.search", string(tenant.EmailAccounts)},
		Unavailable: map[string]int{string(tenant.Communications): 400096},
	})
	for field, want := range map[string]int{"apiKey": 400093, "userKey": 403005, "secret": 403010, "unknown": 0} {
		equal(t, "wrong "+field, c.search(all, field, "x").code(), want)
	}
	equal(t, "method", c.call("audit.search", "query", "SELECT * FROM auditLog").code(), 403007)
	equal(t, "source", c.search("SELECT * FROM emailaccounts").code(), 403007)
	equal(t, "unavailable", c.search("SELECT * FROM communications").code(), 400096)

	c.putFour()
	first := c.open(byTwo)
	c.credentials = c.credentials[:2]
	equal(t, "page without credentials", c.next(first).code(), 403007)
}

func TestHosts(t *testing.T) {
	for _, tc := range []struct {
		opts   tenant.Options
		origin string
		want   int
	}{
		{origin: "https://ds.eu1.gigya.com:443"},
		{origin: "http://ds.eu1.gigya.com", want: 403006},
		{origin: "https://ds.us1.gigya.com", want: 301001},
		{origin: "https://mtls.eu1.gigya.com", want: 403005},
		{origin: "https://accounts.eu1.gigya.com", want: 403007},
		{tenant.Options{AccountsHostServesAll: true}, "https://accounts.eu1.gigya.com", 0},
		{tenant.Options{WrongDataCenterCode: 403007}, "https://ds.us1.gigya.com", 403007},
		{tenant.Options{DataCenter: "CN1"}, "https://ds.cn1.sapcdm.cn", 0},
		{tenant.Options{DataCenter: "CN1"}, "https://ds.cn1.gigya.com", 301001},
	} {
		c := newClient(t, tc.opts)
		c.origin = tc.origin
		a := c.call("ds.getTypes")
		equal(t, tc.origin, a.code(), tc.want)
		equal(t, "names the right domain", a.Get("apiDomain").Exists(), tc.want == 301001)
	}
}

func TestOAuth(t *testing.T) {
	run(t, "token", tenant.Options{RequireResource: true, TokenHost: "oauth2"}, func(t *testing.T, c *client) {
		issuer := *c
		issuer.header, issuer.origin = c.header.Clone(), "https://oauth2.eu1.gigya.com"
		issuer.credentials = []string{
			"grant_type", "client_credentials", "client_id", tenant.DemoUserKey, "client_secret", tenant.DemoSecret, "resource", "https://api.gigya.com",
		}
		for field, want := range map[string]string{"grant_type": "unsupported_grant_type", "client_secret": "invalid_client", "resource": "invalid_target"} {
			equal(t, field, issuer.call("oauth2/token", field, "").Get("error").Str, want)
		}
		renew := func() { c.header.Set("Authorization", "Bearer "+issuer.call("oauth2/token").Get("access_token").Str) }
		renew()
		equal(t, "with a secret too", c.search(all).code(), 400001)
		c.credentials = c.credentials[:2]
		time.Sleep(599 * time.Second)
		equal(t, "valid", c.search(all).code(), 0)
		time.Sleep(time.Second)
		equal(t, "expired", c.search(all).code(), 403025)
		renew()
		equal(t, "renewed", c.search(all).code(), 0)
		c.RevokeTokens()
		equal(t, "revoked", c.search(all).code(), 403025)
		issuer.origin = "https://accounts.eu1.gigya.com"
		equal(t, "other host", issuer.call("oauth2/token").status, 404)
	})
}

func TestKeyPairs(t *testing.T) {
	trusted, err := tenant.NewIdentity()
	must(t, err)
	stranger, err := tenant.NewIdentity()
	must(t, err)

	run(t, "JWT", tenant.Options{Identity: trusted}, func(t *testing.T, c *client) {
		c.credentials = c.credentials[:2]
		for _, tc := range []struct {
			pem, kid, jti string
			skew          time.Duration
			want          int
		}{
			{pem: trusted.PKCS1PEM, jti: "1"},
			{pem: trusted.PKCS8PEM, jti: "2", skew: time.Minute},
			{pem: trusted.PKCS1PEM, jti: "1", want: 403004},
			{pem: trusted.PKCS1PEM, want: 400001},
			{pem: trusted.PKCS1PEM, jti: "3", skew: -3 * time.Minute, want: 403002},
			{pem: trusted.PKCS1PEM, jti: "4", kid: "other", want: 403005},
			{pem: stranger.PKCS1PEM, jti: "5", want: 403003},
		} {
			key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(tc.pem))
			must(t, err)
			token := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.MapClaims{"iat": time.Now().Add(tc.skew).Unix(), "jti": tc.jti})
			token.Header["kid"] = cmp.Or(tc.kid, tenant.DemoUserKey)
			signed, err := token.SignedString(key)
			must(t, err)
			c.header.Set("Authorization", "Bearer "+signed)
			equal(t, "jti "+tc.jti, c.search(all).code(), tc.want)
		}
	})

	run(t, "mutual TLS", tenant.Options{Identity: trusted}, func(t *testing.T, c *client) {
		c.credentials, c.certificates = c.credentials[:2], []*x509.Certificate{trusted.Certificate}
		c.origin = "https://ds.eu1.gigya.com"
		equal(t, "usual host", c.call("ds.getTypes").code(), 403005)
		c.origin = "https://mtls.eu1.gigya.com"
		equal(t, "trusted", c.call("ds.getTypes").code(), 0)
		c.certificates[0] = stranger.Certificate
		equal(t, "stranger", c.call("ds.getTypes").code(), 403005)
	})
}
