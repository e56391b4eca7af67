package customerdatacloud_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"airbyte-sap/acceptance-tests/fake/tenant"
)

var (
	authMethods = []tenant.Auth{tenant.AuthSecret, tenant.AuthOAuth, tenant.AuthJWT, tenant.AuthMTLS}
	tokenCalls  = calls("oauth2/token")
)

func TestEveryDataCenterWithEveryAuthMethod(t *testing.T) {
	namespaces := map[tenant.Auth][]string{
		tenant.AuthSecret: {"accounts", "audit", "ds"}, tenant.AuthOAuth: {"accounts", "audit", "ds", "oauth2"},
		tenant.AuthJWT: {"accounts", "audit", "ds"}, tenant.AuthMTLS: {"mtls"},
	}
	for center, domain := range map[string]string{
		"US1": "us1.gigya.com", "EU1": "eu1.gigya.com", "AU1": "au1.gigya.com",
		"EU2": "eu2.gigya.com", "CN1": "cn1.sapcdm.cn", "GLOBAL": "global.gigya.com",
	} {
		for _, auth := range authMethods {
			onSiteNamed(t, center+" "+string(auth), tenant.Options{DataCenter: center, RequireResource: true}, 12, func(s *site) {
				s.config["data_center"] = center
				if s.use(auth); auth == tenant.AuthMTLS && center == "CN1" {
					s.check("FAILED", "mutual TLS in CN1", "base_url")
					return
				}
				s.connect().syncWhole()
				used := map[string]bool{}
				for _, r := range s.Requests() {
					used[strings.TrimSuffix(r.Host, "."+domain)] = true
					if !tokenCalls(r) {
						same(s, "credentials of "+r.Method, r.Auth, auth)
					}
				}
				same(s, "hosts", slices.Sorted(maps.Keys(used)), namespaces[auth])
			})
		}
	}
}

func TestOAuthToken(t *testing.T) {
	oauth := func(name string, opts tenant.Options, test func(*site)) {
		opts.EchoInput = true
		onSiteNamed(t, name, opts, 40, func(s *site) { s.use(tenant.AuthOAuth); test(s) })
	}
	oauth("serves all streams", tenant.Options{}, func(s *site) {
		s.connect().syncWhole()
		same(s, "tokens", len(s.requests(tokenCalls)), 1)
	})
	oauth("is kept until a minute before it expires", tenant.Options{TokenLife: 2 * time.Minute, Latency: 10 * time.Second}, func(s *site) {
		s.config["batch_size"] = 2
		s.connect("communications").syncWhole()
		tokens := s.requests(tokenCalls)
		same(s, "tokens", len(tokens), 4)
		for i, token := range tokens[1:] {
			same(s, "age of the one before", token.Time.Sub(tokens[i].Time).Round(time.Second), time.Minute)
		}
	})
	oauth("is renewed when refused", tenant.Options{OmitExpiresIn: true}, func(s *site) {
		s.during(secondPage, s.RevokeTokens)
		s.wantNoRepeats(s.connect("communications").syncWhole())
		same(s, "tokens, cursors and second pages",
			[]int{len(s.requests(tokenCalls)), len(s.requests(opensCursor)), len(s.requests(secondPage))}, []int{2, 1, 2})
	})
	oauth("is renewed only once", tenant.Options{}, func(s *site) {
		tries := s.disturb(always, anyRequest, tenant.Action{Code: 403025})
		s.connect("accounts").syncFails(configError, "403025", "token_url")
		same(s, "tries", tries.Load(), 2)
	})
	oauth("comes from token_url", tenant.Options{TokenHost: "accounts"}, func(s *site) {
		s.check("FAILED", "credentials.token_url")
		s.use(tenant.AuthOAuth)["token_url"] = "https://accounts.eu1.gigya.com/oauth2/token"
		s.check("SUCCEEDED")
	})
}

func TestJWT(t *testing.T) {
	onSiteNamed(t, "each try is signed anew", tenant.Options{EchoInput: true}, 3, func(s *site) {
		s.use(tenant.AuthJWT)
		s.disturb(3, anyRequest, tenant.Action{Code: 500001})
		r := s.connect("accounts").syncWhole()
		tokens := map[string]bool{}
		for _, request := range s.Requests() {
			token := strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")
			tokens[token] = true
			same(s, "a token is in the output", strings.Contains(string(r.Stdout), token), false)
		}
		same(s, "distinct tokens", len(tokens), len(s.Requests()))
	})
	onSiteNamed(t, "our clock is an hour off", tenant.Options{}, 3, func(s *site) {
		s.use(tenant.AuthJWT)
		s.SetOffset(time.Hour)
		s.connect().syncWhole()
	})
}

// pasted is PEM text as it survives editors, web forms and environment variables.
var pasted = map[string]*strings.Replacer{
	"clean": strings.NewReplacer(), "CRLF": strings.NewReplacer("\n", "\r\n"),
	"literal n": strings.NewReplacer("\n", `\n`), "one line": strings.NewReplacer("\n", " "),
}

func TestPastedPrivateKey(t *testing.T) {
	for format, key := range map[string]string{"PKCS1": identity().PKCS1PEM, "PKCS8": identity().PKCS8PEM} {
		for name, paste := range pasted {
			onSiteNamed(t, format+" "+name, tenant.Options{}, 1, func(s *site) {
				s.use(tenant.AuthJWT)["private_key"] = paste.Replace(key)
				s.connect("communications").syncWhole()
			})
		}
	}
}

func TestWrongCredentials(t *testing.T) {
	const wrong = tenant.Planted + `<wrong> & "odd"`
	for _, c := range []struct {
		auth      tenant.Auth
		key, says string
	}{
		{tenant.AuthSecret, "user_key", "403005"},
		{tenant.AuthSecret, "secret", "Copy the secret again"},
		{tenant.AuthOAuth, "client_id", "invalid_client"},
		{tenant.AuthOAuth, "client_secret", "client_secret again"},
		{tenant.AuthJWT, "user_key", "403005"},
		{tenant.AuthJWT, "private_key", "credentials.private_key"},
		{tenant.AuthMTLS, "client_certificate", "credentials.client_certificate"},
		{tenant.AuthMTLS, "client_key", "client_key"},
	} {
		onSiteNamed(t, string(c.auth)+" "+c.key, tenant.Options{EchoInput: true}, 1, func(s *site) {
			s.connect("accounts").use(c.auth)[c.key] = wrong
			s.check("FAILED", c.says)
			s.syncFails(configError, c.says)
		})
	}
}
