package customerdatacloud_test

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"airbyte-sap/acceptance-tests/fake/tenant"
	"airbyte-sap/acceptance-tests/platform"
)

const loopbackName = "sap.localhost"

// realSite runs the built program, in real time, against servers on loopback.
func realSite(t *testing.T, env ...string) *site {
	t.Helper()
	binary, err := platform.Build(platform.CustomerDataCloud)
	if err != nil {
		t.Fatal(err)
	}
	binary.Env = append([]string{"HTTPS_PROXY=", "https_proxy=", "NO_PROXY=", "no_proxy="}, env...)
	s := newSite(t, tenant.Options{Gzip: true}, 30)
	s.connector.Launcher, s.config["max_searches_per_second"] = binary, 1000
	return s
}

func serve(t *testing.T, handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

// serveTLS sets base_url, and returns the server with the PEM text of its private CA.
func (s *site) serveTLS(handler http.Handler, clients tls.ClientAuthType) (*httptest.Server, string) {
	server := httptest.NewUnstartedServer(handler)
	key := identity().Key
	template := &x509.Certificate{
		DNSNames: []string{loopbackName}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true, NotAfter: time.Now().Add(day),
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		s.Fatal(err)
	}
	server.TLS = &tls.Config{ClientAuth: clients, Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	s.Cleanup(server.Close)
	s.config["base_url"] = server.URL
	return server, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
}

func TestProgramEndToEnd(t *testing.T) {
	s := realSite(t)
	s.config["base_url"] = serve(t, http.StripPrefix("/gigya", s.Tenant)).URL + "/gigya/"
	s.connector.SkipSchema = false
	s.use(tenant.AuthOAuth)
	s.check("SUCCEEDED")
	s.connect().syncWhole()
	s.DemoChange()
	s.Advance(time.Hour)
	r := s.syncWhole()
	same(s, "changed accounts, and tombstones among them", []int{len(r.RecordsOf("accounts")), len(buried(r))}, []int{5, 1})
}

func TestProgramWithMutualTLS(t *testing.T) {
	for name, paste := range pasted {
		t.Run(name, func(t *testing.T) {
			s := realSite(t)
			_, ca := s.serveTLS(s.Tenant, tls.RequireAnyClientCert)
			credentials := s.use(tenant.AuthMTLS)
			credentials["client_certificate"], credentials["client_key"] = paste.Replace(identity().CertificatePEM), paste.Replace(identity().PKCS1PEM)
			s.config["ca_certificate"] = paste.Replace(ca)
			s.connect("accounts").syncWhole()
			same(s, "credentials", s.Requests()[0].Auth, tenant.AuthMTLS)

			s.Configure(func(o *tenant.Options) { o.Identity = nil })
			s.check("FAILED", "client certificate is not trusted")
		})
	}
}

func TestProgramRefusesAnUntrustedServer(t *testing.T) {
	s := realSite(t)
	s.serveTLS(s.Tenant, tls.NoClientCert)
	for _, ca := range []string{"", identity().CertificatePEM} {
		s.config["ca_certificate"] = ca
		s.connect("accounts").syncFails(configError, "cannot be trusted", "ca_certificate")
		same(s, "requests", len(s.Requests()), 0)
	}
}

func TestProgramHonoursHTTPSProxy(t *testing.T) {
	// Go sends nothing for 127.0.0.1 or localhost through a proxy, so the address has another name for loopback.
	const named = loopbackName + ":443"
	var target string
	var tunnels atomic.Int64
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != named {
			t.Errorf("the proxy got %s %s", r.Method, r.Host)
			return
		}
		tunnels.Add(1)
		if err := tunnel(w, target); err != nil {
			t.Error(err)
		}
	}))
	s := realSite(t, "HTTPS_PROXY=http://"+proxy.Listener.Addr().String())
	server, ca := s.serveTLS(s.Tenant, tls.NoClientCert)
	target = server.Listener.Addr().String()
	proxy.Start()
	defer proxy.Close()
	s.config["base_url"], s.config["ca_certificate"] = "https://"+named, ca
	s.connect("accounts").syncWhole()
	same(s, "the proxy was used", tunnels.Load() > 0, true)
}

func tunnel(w http.ResponseWriter, target string) error {
	server, err := net.Dial("tcp", target)
	if err != nil {
		return err
	}
	defer server.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(client, server) }() // either end may hang up
	_, _ = io.Copy(server, client)
	return err
}

func TestProgramFollowsNoRedirect(t *testing.T) {
	for auth, says := range map[tenant.Auth]string{tenant.AuthSecret: "follows no redirect", tenant.AuthOAuth: "HTTP 307"} {
		s := realSite(t)
		s.use(auth)
		elsewhere := serve(t, s.Tenant)
		s.config["base_url"] = serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere.URL+r.URL.Path, http.StatusTemporaryRedirect)
		})).URL
		s.connect("accounts").syncFails(configError, says)
		same(s, "requests to where it points", len(s.Requests()), 0)
	}
}
