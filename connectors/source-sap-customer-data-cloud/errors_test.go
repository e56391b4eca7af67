package customerdatacloud_test

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"
	"time"

	"airbyte-sap/acceptance-tests/fake/tenant"
	"airbyte-sap/acceptance-tests/fake/wire"
)

var callID = regexp.MustCompile(`callId [0-9a-f]{32}`)

var refusals = []struct {
	code        int
	failureType string
	tries       int64
	advice      string
}{
	{100001, transientError, 8, "again later"},
	{301001, configError, 1, "Set data_center"},
	{400001, configError, 1, "credentials"},
	{400002, systemError, 1, "SAP's details"},
	{400006, systemError, 1, "SAP's details"},
	{400093, configError, 1, "api_key"},
	{400096, configError, 1, "deselect"},
	{403002, configError, 2, "clock"},
	{403003, configError, 1, "private_key"},
	{403004, configError, 2, "proxy"},
	{403005, configError, 1, "application's key"},
	{403006, configError, 1, "HTTPS"},
	{403007, configError, 1, "Check data_center first"},
	{403010, configError, 1, "secret again"},
	{403025, configError, 2, "token"},
	{403036, configError, 1, "deselect"},
	{403048, transientError, 16, "Lower max_searches_per_second"},
	{500001, transientError, 8, "SAP support"},
	{500026, transientError, 8, "SAP support"},
	{500028, transientError, 8, "SAP support"},
	{500034, transientError, 8, "SAP support"},
	{503001, transientError, 8, "SAP support"},
	{504001, transientError, 8, "batch_size"},
	{504002, transientError, 8, "batch_size"},
}

func TestErrorCodes(t *testing.T) {
	for _, c := range refusals {
		// The body's code decides, under its own HTTP status or under 200.
		for _, status := range []int{0, http.StatusOK} {
			onSiteNamed(t, fmt.Sprint(c.code, " ", status), tenant.Options{EchoInput: true}, 0, func(s *site) {
				tries := s.disturb(always, anyRequest, tenant.Action{Code: c.code, HTTPStatus: status, Details: "What SAP adds."})
				message := s.connect("accounts").syncFails(c.failureType, fmt.Sprint(c.code), "What SAP adds.", "[secret]", c.advice).Errors[0].Message
				same(s, "a callId is in "+message, callID.MatchString(message), true)
				same(s, "tries", tries.Load(), c.tries)
			})
		}
	}
}

func TestRepliesThatAreNotSAPs(t *testing.T) {
	for status, want := range map[int][2]string{
		302: {configError, "no redirect"}, 403: {configError, "HTTPS_PROXY"}, 404: {configError, "base_url"},
		408: {transientError, "again later"}, 429: {transientError, "max_searches_per_second"}, 502: {transientError, "again later"},
	} {
		onSiteNamed(t, fmt.Sprint(status), tenant.Options{}, 0, func(s *site) {
			s.wire.Faults = func(wire.Call) wire.Fault {
				return wire.Fault{Kind: wire.Replace, Reply: wire.Reply{Status: status, Body: "<html>" + tenant.DemoSecret + "</html>"}}
			}
			s.connect("accounts").syncFails(want[0], fmt.Sprint("HTTP ", status), want[1])
		})
	}
}

func TestRefusalThatBreaksOffIsRetried(t *testing.T) {
	for name, kind := range map[string]wire.Kind{"cut": wire.CutBody, "reset": wire.ResetBody, "silent": wire.StallBody} {
		onSiteNamed(t, name, tenant.Options{}, 3, func(s *site) {
			refused := s.disturb(1, anyRequest, tenant.Action{Code: 403048})
			s.wire.Faults = func(wire.Call) wire.Fault {
				if refused.Load() == 0 {
					return wire.Fault{Kind: kind, At: 30}
				}
				return wire.Fault{}
			}
			s.connect("communications").syncWhole()
		})
	}
}

func TestWrongDataCenter(t *testing.T) {
	for code, says := range map[int]string{301001: "us1.gigya.com", 403007: "data_center first", 400093: "data_center", 403005: "data_center"} {
		onSiteNamed(t, fmt.Sprint(code), tenant.Options{DataCenter: "US1", WrongDataCenterCode: code}, 1, func(s *site) {
			s.check("FAILED", says)
			s.connect("accounts").syncFails(configError, says)
			same(s, "requests, with none to where SAP points", len(s.Requests()), 1)
		})
	}
}

func TestOneStreamsFailureLeavesTheOthers(t *testing.T) {
	onSite(t, tenant.Options{Denied: []string{"communications"}}, 30, func(s *site) {
		r := s.connect("communications", "accounts").syncFails(configError, "Stream communications", "403007")
		same(s, "accounts", column(r.Records, "UID"), s.Keys(tenant.Accounts))
	})
}

func TestCheck(t *testing.T) {
	for name, c := range map[string]struct {
		opts   tenant.Options
		status string
		says   []string
	}{
		"cursors refused":  {tenant.Options{Cursors: tenant.CursorsRefused}, "FAILED", []string{"may not use a cursor", "5,000", "application key"}},
		"cursors ignored":  {tenant.Options{Cursors: tenant.CursorsIgnored}, "FAILED", []string{"may not use a cursor", "5,000"}},
		"fields hidden":    {tenant.Options{DeniedFields: []string{"UID"}}, "FAILED", []string{"UID", "read access"}},
		"fields refused":   {tenant.Options{DeniedFields: []string{"UID"}, DeniedFieldsFail: true, Denied: []string{"emailAccounts", "audit.search", "ds.search"}}, "FAILED", []string{"read the fields"}},
		"another site":     {tenant.Options{APIKey: "4_Other"}, "FAILED", []string{"api_key"}},
		"no search":        {tenant.Options{Denied: []string{"accounts.search", "audit.search", "ds.search"}}, "FAILED", []string{"403007", "permission group"}},
		"some denied":      {tenant.Options{Denied: []string{"communications", "accounts.getSchema"}}, "SUCCEEDED", []string{"Stream communications", "Stream schema_fields"}},
		"accounts denied":  {tenant.Options{Denied: []string{"accounts"}}, "SUCCEEDED", []string{"Stream accounts"}},
		"product not sold": {tenant.Options{Unavailable: map[string]int{"ds.search": 403036, "accounts.getConsentsStatements": 400096}}, "SUCCEEDED", []string{"Stream ds_wishlist", "Stream consent_statements"}},
	} {
		onSiteNamed(t, name, c.opts, 5, func(s *site) { s.check(c.status, c.says...) })
	}
	onSiteNamed(t, "follows a real cursor", tenant.Options{}, 5, func(s *site) {
		same(s, "message", s.check("SUCCEEDED").Status.Message, "")
		same(s, "second pages of accounts", len(s.requests(func(r tenant.Request) bool { return secondPage(r) && r.Source == tenant.Accounts })), 1)
	})
	onSiteNamed(t, "an empty site", tenant.Options{}, 0, func(s *site) { s.check("SUCCEEDED") })
	onSiteNamed(t, "only the secret opens cursors", tenant.Options{Cursors: tenant.CursorsRefused, SecretOpensCursor: true}, 5, func(s *site) {
		s.check("SUCCEEDED")
		s.use(tenant.AuthOAuth)
		s.check("FAILED", "application_key")
	})
	for _, code := range []int{500001, 403048} {
		onSiteNamed(t, fmt.Sprint("gives up soon on ", code), tenant.Options{}, 0, func(s *site) {
			s.disturb(always, anyRequest, tenant.Action{Code: code})
			start := time.Now()
			s.check("FAILED", fmt.Sprint(code))
			same(s, "within 20 seconds", time.Since(start) < 20*time.Second, true)
		})
	}
}
