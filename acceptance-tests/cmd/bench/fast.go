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

func siteConfig(address, settings string) string {
	return fmt.Sprintf(`{"data_center":%q,"api_key":%q,"credentials":{"user_key":%q,"secret":%q},"base_url":%q,"detect_deletions":false,%s}`,
		tenant.DemoDataCenter, tenant.DemoAPIKey, tenant.DemoUserKey, tenant.DemoSecret, address, settings)
}

func systemConfig(address, settings string) string {
	return fmt.Sprintf(`{"base_url":%q,"username":%q,"password":%q,"client":%q,%s}`, address, bw.DemoUser, bw.DemoPassword, bw.DemoClient, settings)
}

type pager interface {
	http.Handler
	pages(base string) []string
}

// subject is one connector with a server of any size.
type subject struct {
	title, connector, stream string
	rowBytes                 int
	server                   func(rows int) pager
	config                   func(address string) string
}

func accountsSubject(accounts ring) subject {
	return subject{
		title: "Accounts", connector: platform.CustomerDataCloud, stream: "accounts", rowBytes: len(accounts.text) / len(accounts.offsets),
		server: func(rows int) pager { return site{accounts, rows} },
		config: func(address string) string { return siteConfig(address, `"max_searches_per_second":1000`) },
	}
}

func cubeSubject(sales cube) subject {
	return subject{
		title: "BW cube", connector: platform.BW, stream: "0D_NW_C01", rowBytes: len(sales.results) / packageRows,
		server: func(rows int) pager {
			sales.packages = rows / packageRows
			return sales
		},
		config: func(address string) string { return systemConfig(address, `"extracts":[{"infoprovider":"0D_NW_C01"}]`) },
	}
}

func (b bench) fast() error {
	b.rows = max(b.rows/packageRows, 1) * packageRows
	if err := b.compare(accountsSubject(renderAccounts()), nil); err != nil {
		return err
	}
	sales := renderCube()
	zipped := sales
	zipped.zipped, zipped.packages = zip(sales.results), b.rows/packageRows
	return b.compare(cubeSubject(sales), zipped)
}

// compare measures a connector beside the yardsticks, and against a server that zips, if there is one.
func (b bench) compare(s subject, zipped http.Handler) error {
	plain := s.server(b.rows)
	var reads []job
	var address string
	for _, handler := range []http.Handler{s.server(10 * b.rows), zipped, plain} {
		if handler == nil {
			continue
		}
		server := httptest.NewServer(handler)
		defer server.Close()
		read, err := b.connector(s.connector, s.config(server.URL), s.stream, b.rows)
		if err != nil {
			return err
		}
		reads, address = append(reads, read), server.URL
	}
	tenfold, ours := reads[0], reads[len(reads)-1]
	slowed := ours
	tenfold.lines, slowed.pause = 10*b.rows, 20*time.Millisecond
	titles := []string{"(1) plain copy", "(2) through maps", "connector", "connector, ten times the rows", "connector, slow destination"}
	jobs := []job{baseline("copy", plain.pages(address), 0), baseline("maps", plain.pages(address), b.rows), ours, tenfold, slowed}
	if zipped != nil {
		titles, jobs = append(titles, "connector, gzipped replies"), append(jobs, reads[1])
	}
	m, err := medians(b.runs, jobs...)
	if err != nil {
		return err
	}
	fmt.Printf("%s: %d rows of %d bytes, median of %d runs\n\n", s.title, b.rows, s.rowBytes, b.runs)
	fmt.Print("| Run | Rows a second | Seconds | CPU seconds | Peak MiB |\n|---|--:|--:|--:|--:|\n")
	for i, j := range jobs {
		report(titles[i], max(j.lines, b.rows), m[i])
	}
	fmt.Printf("\n%.1f times the rows a second of (2), in %.1f times the time of (1)\n\n",
		m[1].elapsed.Seconds()/m[2].elapsed.Seconds(), m[2].elapsed.Seconds()/m[0].elapsed.Seconds())
	return nil
}

func report(title string, rows int, m measurement) {
	fmt.Printf("| %s | %.0f | %.2f | %.2f | %.1f |\n", title, float64(rows)/m.elapsed.Seconds(), m.elapsed.Seconds(), m.cpu.Seconds(), m.peakMiB)
}
