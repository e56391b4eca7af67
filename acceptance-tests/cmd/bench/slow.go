package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"airbyte-sap/acceptance-tests/fake/bw"
	"airbyte-sap/acceptance-tests/fake/tenant"
	"airbyte-sap/acceptance-tests/platform"
)

const latency = 200 * time.Millisecond

// slow runs against the real fakes, with SAP's time for each page put in.
func (b bench) slow() error {
	fmt.Printf("SAP takes %s for each request\n\n| Read | One at a time, seconds | Side by side, seconds | Gain |\n|---|--:|--:|--:|\n", latency)
	for _, pages := range []int{150, 2000} {
		if err := b.lanes(pages); err != nil {
			return err
		}
	}
	return b.workers()
}

func gain(title string, serial, parallel time.Duration) {
	fmt.Printf("| %s | %.1f | %.1f | %.2f |\n", title, serial.Seconds(), parallel.Seconds(), serial.Seconds()/parallel.Seconds())
}

// evenly makes each request take the latency, with the fake's own work inside it and not on top.
func evenly(fake http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ready, reply := time.After(latency), httptest.NewRecorder()
		fake.ServeHTTP(reply, r)
		<-ready
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w) // the reader's own count shows a loss
	})
}

// lanes compares with the best that one cursor could do: a request for each page, and no other.
func (b bench) lanes(pages int) error {
	const batch = 100
	fake := tenant.New(tenant.Options{TrailingEmptyPage: true})
	fake.Populate(tenant.Population{Accounts: pages * batch, AccountsOnly: true, Skewed: true})
	fake.Advance(time.Hour) // past the safety lag
	server := httptest.NewServer(evenly(fake))
	defer server.Close()
	config := siteConfig(server.URL, fmt.Sprintf(`"batch_size":%d,"max_searches_per_second":20,"max_concurrent_searches":4`, batch))
	j, err := b.connector(platform.CustomerDataCloud, config, "accounts", pages*batch)
	if err != nil {
		return err
	}
	m, err := j.run()
	gain(fmt.Sprintf("A skewed site of %d pages, in %d searches", pages, len(fake.Requests())), time.Duration(pages)*latency, m.elapsed)
	return err
}

func (b bench) workers() error {
	const providers, packages, size = 4, 25, 100
	fake := bw.New(bw.Options{PackageDelay: latency})
	for i := range providers {
		fields := []bw.Field{bw.Char("PLANT", 4), bw.Date("CALDAY"), bw.KeyFigure("AMOUNT", 2)}
		fake.AddProvider(bw.Service{Name: fmt.Sprintf("ZCUBE%d_SRV", i)}, bw.Provider{Name: fmt.Sprintf("ZCUBE%d", i), Fields: fields}).Generate(1, packages*size)
	}
	server := httptest.NewServer(fake)
	defer server.Close()
	elapsed := map[bool]time.Duration{}
	for _, parallel := range []bool{false, true} {
		j, err := b.connector(platform.BW, systemConfig(server.URL, fmt.Sprintf(`"package_size":%d,"parallel_fetch":%t`, size, parallel)), "", providers*packages*size)
		if err != nil {
			return err
		}
		m, err := j.run()
		if err != nil {
			return err
		}
		elapsed[parallel] = m.elapsed
	}
	gain(fmt.Sprintf("%d InfoProviders of %d packages", providers, packages), elapsed[false], elapsed[true])
	return nil
}
