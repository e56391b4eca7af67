package wire_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"airbyte-sap/acceptance-tests/fake/wire"
)

// Every test runs under synctest, which fails if a goroutine is left behind.

func post(t *testing.T, transport *wire.Transport, body string) (*http.Response, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://sap.test/path?q=1", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	return transport.RoundTrip(req)
}

func fetch(t *testing.T, transport *wire.Transport, body string) (string, error) {
	t.Helper()
	resp, err := post(t, transport, body)
	if err != nil {
		return "", err
	}
	defer func() { _ = resp.Body.Close() }()
	got, err := io.ReadAll(resp.Body)
	return fmt.Sprintf("%d %s", resp.StatusCode, got), err
}

func TestFaults(t *testing.T) {
	for name, c := range map[string]struct {
		fault  wire.Fault
		want   string
		err    error
		served bool
		took   time.Duration
	}{
		"none":          {want: "200 abcdef", served: true},
		"latency":       {fault: wire.Fault{Latency: time.Second}, want: "200 abcdef", served: true, took: time.Second},
		"long latency":  {fault: wire.Fault{Latency: time.Hour}, err: context.DeadlineExceeded, took: time.Minute},
		"reset before":  {fault: wire.Fault{Kind: wire.ResetBefore}, err: syscall.ECONNRESET},
		"reset after":   {fault: wire.Fault{Kind: wire.ResetAfter}, err: syscall.ECONNRESET, served: true},
		"stall headers": {fault: wire.Fault{Kind: wire.StallHeaders}, err: context.DeadlineExceeded, took: time.Minute},
		"stall body":    {fault: wire.Fault{Kind: wire.StallBody, At: 2}, want: "200 ab", err: context.DeadlineExceeded, served: true, took: time.Minute},
		"reset body":    {fault: wire.Fault{Kind: wire.ResetBody, At: 2}, want: "200 ab", err: syscall.ECONNRESET, served: true},
		"past the end":  {fault: wire.Fault{Kind: wire.ResetBody, At: 6}, want: "200 abcdef", served: true},
		"cut":           {fault: wire.Fault{Kind: wire.CutBody, At: 5}, want: "200 abcde", served: true},
		"replace":       {fault: wire.Fault{Kind: wire.Replace, Reply: wire.Reply{Status: 502, Body: "<html>"}}, want: "502 <html>"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var served atomic.Bool
				transport := &wire.Transport{
					Faults: func(wire.Call) wire.Fault { return c.fault },
					Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
						served.Store(true)
						_, _ = io.Copy(w, r.Body)
					}),
				}
				start := time.Now()
				got, err := fetch(t, transport, "abcdef")
				if got != c.want || !errors.Is(err, c.err) || served.Load() != c.served || time.Since(start) != c.took {
					t.Errorf("got %q, %v, served %t, after %s; want %+v", got, err, served.Load(), time.Since(start), c)
				}
			})
		})
	}
}

func TestHandlers(t *testing.T) {
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		want    string
		err     error
	}{
		"silent": {handler: func(http.ResponseWriter, *http.Request) {}, want: "200 "},
		"sees a server's request": {want: "200 sap.test /path?q=1 true", handler: func(w http.ResponseWriter, r *http.Request) {
			_, _ = fmt.Fprint(w, r.Host, " ", r.URL, " ", r.TLS != nil)
		}},
		"aborts at once": {handler: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, err: syscall.ECONNRESET},
		"aborts later": {want: "200 ab", err: io.ErrUnexpectedEOF, handler: func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, "ab")
			panic(http.ErrAbortHandler)
		}},
		"writes less than declared": {want: "200 ab", err: io.ErrUnexpectedEOF, handler: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "3")
			_, _ = io.WriteString(w, "ab")
		}},
		"hangs at once": {handler: func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, err: context.DeadlineExceeded},
		"hangs later": {want: "200 ab", err: context.DeadlineExceeded, handler: func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, "ab")
			<-r.Context().Done()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if got, err := fetch(t, &wire.Transport{Handler: c.handler}, ""); got != c.want || !errors.Is(err, c.err) {
					t.Errorf("got %q, %v; want %q, %v", got, err, c.want, c.err)
				}
			})
		})
	}
}

func TestClosingTheBodyEndsAnEndlessHandler(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ended := false
		resp, err := post(t, &wire.Transport{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			for {
				if _, err := io.WriteString(w, "more"); err != nil {
					break
				}
			}
			<-r.Context().Done()
			ended = true
		})}, "")
		if err != nil {
			t.Fatal(err)
		}
		_ = resp.Body.Close()
		synctest.Wait()
		if !ended {
			t.Error("the handler still runs")
		}
	})
}

func TestSeenCountsEachRequestApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seen []int
		transport := &wire.Transport{Handler: wire.Reply{}, Faults: func(c wire.Call) wire.Fault {
			seen = append(seen, c.Seen)
			return wire.Fault{}
		}}
		for _, body := range []string{"a", "b", "a", "a", "b"} {
			if _, err := fetch(t, transport, body); err != nil {
				t.Fatal(err)
			}
		}
		if want := []int{0, 0, 1, 2, 1}; !slices.Equal(seen, want) {
			t.Errorf("seen %v, want %v", seen, want)
		}
	})
}
