package customerdatacloud_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"airbyte-sap/acceptance-tests/fake/tenant"
)

func TestAllStreamsShareOneEvenBudget(t *testing.T) {
	for _, auth := range []tenant.Auth{tenant.AuthSecret, tenant.AuthOAuth} {
		onSiteNamed(t, string(auth), tenant.Options{Latency: 100 * time.Millisecond}, 150, func(s *site) {
			s.use(auth)
			s.connect().syncWhole()
			same(s, "peak searches a second", s.PeakSearchesPerSecond(), 4)
			searches := s.requests(tenant.Request.IsSearch)
			for i, r := range searches[1:] {
				if gap := r.Time.Sub(searches[i].Time); gap < 249*time.Millisecond {
					s.Fatalf("search %d left %s after the one before", i+1, gap)
				}
			}
		})
	}
}

func TestWindowsFillTheLanesAndNoMore(t *testing.T) {
	for _, streams := range [][]string{{"accounts"}, {"audit_log"}, searched} {
		for _, lanes := range []int{1, 3} {
			onSiteNamed(t, fmt.Sprint(streams, lanes), tenant.Options{Latency: time.Second}, 0, func(s *site) {
				s.Populate(tenant.Population{Accounts: 200, Skewed: true})
				s.config["batch_size"], s.config["max_searches_per_second"], s.config["max_concurrent_searches"] = 2, 20, lanes
				s.connect(streams...).syncWhole()
				same(s, "peak concurrent searches", s.PeakConcurrentSearches(), lanes)
			})
		}
	}
}

func TestQuietSyncCostsFewSearches(t *testing.T) {
	onSite(t, tenant.Options{}, 200, func(s *site) {
		s.synced()
		s.sync()
		// A count and a scroll each for updates and logins, and one scroll of the audit log.
		same(s, "searches", len(s.requests(tenant.Request.IsSearch)), 5)
	})
}

func TestRateLimit(t *testing.T) {
	for _, bare := range []bool{false, true} {
		onSiteNamed(t, fmt.Sprint("as 429 ", bare), tenant.Options{RateLimit: 5, RateLimitAs429: bare}, 150, func(s *site) {
			s.config["max_searches_per_second"] = 20
			r := s.connect(searched...).syncWhole()
			s.wantNoRepeats(r)
			same(s, "RATE_LIMITED is reported", bytes.Contains(r.Stdout, []byte("RATE_LIMITED")), true)
			pauses := strings.Count(warnings(r), "All streams pause")
			same(s, fmt.Sprint(pauses, " pauses are few"), pauses > 0 && pauses < 6, true)
		})
	}
	onSiteNamed(t, "pauses all streams, and recovers slowly", tenant.Options{RetryAfter: 30 * time.Second}, 200, func(s *site) {
		s.config["batch_size"] = 1
		s.disturb(1, anyRequest, tenant.Action{Code: 403048})
		s.connect("communications", "email_accounts").syncWhole()
		all := s.Requests()
		gap := func(i int) time.Duration { return all[i].Time.Sub(all[i-1].Time).Round(10 * time.Millisecond) }
		same(s, "Retry-After is kept", gap(1) >= 30*time.Second, true)
		same(s, "gap after the pause", gap(5), 500*time.Millisecond)
		same(s, "gap after 20 seconds is between", gap(45) > 250*time.Millisecond && gap(45) < 500*time.Millisecond, true)
		same(s, "gap at the end", gap(len(all)-1), 250*time.Millisecond)
	})
}

func TestLongReadIsAnnouncedOnce(t *testing.T) {
	for rate, want := range map[float64]int{0.1: 1, 4: 0} {
		onSiteNamed(t, fmt.Sprint(rate), tenant.Options{}, 380, func(s *site) {
			s.config["batch_size"], s.config["max_searches_per_second"] = 1, rate
			r := s.connect("email_accounts", "communications").sync()
			same(s, "warnings", strings.Count(warnings(r), "because max_searches_per_second"), want)
		})
	}
}

func TestEstimate(t *testing.T) {
	onSite(t, tenant.Options{}, 60, func(s *site) {
		estimates := map[string]int{}
		for _, trace := range s.connect(searched...).sync().Traces {
			if trace.Estimate != nil {
				estimates[trace.Estimate.Name] = int(*trace.Estimate.Rows)
			}
		}
		for _, name := range searched {
			same(s, "estimate of "+name, estimates[name], len(s.Keys(sources[name])))
		}
	})
}
