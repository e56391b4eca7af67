package transport_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"airbyte-sap/acceptance-tests/fake/wire"
	"airbyte-sap/connectors/internal/transport"
	"airbyte-sap/protocol/failure"
)

var limits = transport.Limits{Reply: time.Minute, Silence: 10 * time.Second, Bytes: 1 << 20}

func open(t *testing.T, o transport.Options, url string) (*http.Response, error) {
	t.Helper()
	network, err := transport.New(o)
	if err != nil {
		t.Fatal(err)
	}
	return network.Client(limits).Get(url)
}

func fetch(t *testing.T, o transport.Options, url string) (string, error) {
	t.Helper()
	resp, err := open(t, o, url)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}

func zipped(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Accept-Encoding") != "gzip" {
			return
		}
		w.Header().Set("Content-Encoding", "gzip")
		z := gzip.NewWriter(w)
		_, _ = io.WriteString(z, text)
		z.Close()
	}
}

func inProcess(h http.Handler, fault wire.Fault) transport.Options {
	return transport.Options{RoundTripper: &wire.Transport{Handler: h, Faults: func(wire.Call) wire.Fault { return fault }}}
}

const address = "http://127.0.0.1/"

func TestFaultsOnTheWay(t *testing.T) {
	for want, fault := range map[string]wire.Fault{
		"Cannot reach":         {Kind: wire.ResetBefore},
		"no reply within 1m0s": {Kind: wire.StallHeaders},
		"fell silent for 10s":  {Kind: wire.StallBody, At: 12},
		"broke off":            {Kind: wire.ResetBody, At: 12},
		"unexpected EOF":       {Kind: wire.CutBody, At: 12},
	} {
		synctest.Test(t, func(t *testing.T) {
			_, err := fetch(t, inProcess(zipped("some text"), fault), address)
			if !failure.Is(err, failure.KindTransient) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want a transient %q", err, want)
			}
			if errors.Is(err, transport.ErrNoReply) != (fault.Kind == wire.StallHeaders) {
				t.Errorf("ErrNoReply is wrong in %v", err)
			}
		})
	}
}

func TestTheSizeLimitCountsUnzippedBytes(t *testing.T) {
	if body, err := fetch(t, inProcess(zipped(strings.Repeat("a", 1<<20)), wire.Fault{}), address); err != nil || len(body) != 1<<20 {
		t.Errorf("at the limit: %d bytes, %v", len(body), err)
	}
	_, err := fetch(t, inProcess(zipped(strings.Repeat("a", 1<<20+1)), wire.Fault{}), address)
	if !failure.Is(err, failure.KindConfig) || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("past the limit: %v", err)
	}
}

func TestASlowReaderIsNotASilentServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		resp, err := open(t, inProcess(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ab") }), wire.Fault{}), address)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		for range 2 {
			time.Sleep(time.Hour)
			if _, err := io.ReadFull(resp.Body, make([]byte, 1)); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestABodyThatIsReadAhead(t *testing.T) {
	limits.Ahead = true
	defer func() { limits.Ahead = false }()
	t.Run("faults", TestFaultsOnTheWay)
	t.Run("size", TestTheSizeLimitCountsUnzippedBytes)
	t.Run("slow reader", TestASlowReaderIsNotASilentServer)
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		resp, err := open(t, inProcess(zipped("some text"), wire.Fault{Kind: wire.StallBody, At: 12}), address)
		if err != nil {
			t.Fatal(err)
		}
		if resp.Body.Close(); time.Since(began) > 0 {
			t.Error("Close waited for a silent server")
		}
	})
}

func TestARedirectIsNotFollowed(t *testing.T) {
	resp, err := open(t, inProcess(http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect), wire.Fault{}), address)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusTemporaryRedirect || resp.Request.URL.Path != "/" {
		t.Errorf("got %d from %s", resp.StatusCode, resp.Request.URL)
	}
}

func TestTLSIsVerified(t *testing.T) {
	server := httptest.NewUnstartedServer(zipped("hello"))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	if _, err := fetch(t, transport.Options{}, server.URL); !failure.Is(err, failure.KindConfig) || !strings.Contains(err.Error(), "ca_certificate") {
		t.Errorf("an unknown CA gave %v", err)
	}
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	for _, lineEnd := range []string{"\n", "\r\n", `\n`, `\r\n`, " ", "\n    "} {
		if body, err := fetch(t, transport.Options{CA: strings.ReplaceAll(ca, "\n", lineEnd)}, server.URL); body != "hello" {
			t.Errorf("a CA with the line end %q gave %v", lineEnd, err)
		}
	}
	if _, err := transport.New(transport.Options{CA: "/etc/ssl/ca.pem"}); !failure.Is(err, failure.KindConfig) {
		t.Errorf("a path for a CA gave %v", err)
	}
}

func TestHTTPSToAPlainPortIsNamed(t *testing.T) {
	server := httptest.NewServer(zipped(""))
	defer server.Close()
	_, err := fetch(t, transport.Options{}, strings.Replace(server.URL, "http", "https", 1))
	if !failure.Is(err, failure.KindConfig) || !strings.Contains(err.Error(), "HTTPS port") {
		t.Errorf("got %v", err)
	}
}

func TestRetryIsBounded(t *testing.T) {
	transient := failure.Transient("Down").Fix("Wait.")
	for name, c := range map[string]struct {
		impatient bool
		err       error
		tries     int
	}{
		"success":   {false, nil, 1},
		"transient": {false, transient, 8},
		"impatient": {true, transient, 3},
		"final":     {false, transport.Final(transient), 1},
		"config":    {false, failure.Config("No").Fix("Mend it."), 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, tries, began := context.Background(), 0, time.Now()
			if c.impatient {
				ctx = transport.Impatient(ctx)
			}
			var logged bytes.Buffer
			err := transport.Retry(ctx, slog.New(slog.NewTextHandler(&logged, nil)), func() error {
				tries++
				return c.err
			})
			if tries != c.tries || (err == nil) != (c.err == nil) || strings.Count(logged.String(), "Trying again") != tries-1 || time.Since(began) > 2*time.Minute {
				t.Errorf("%s: %d tries in %s gave %v", name, tries, time.Since(began), err)
			}
		})
	}
}

func TestJitterSpreadsWithinAQuarter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		low, high := time.Hour, time.Duration(0)
		for range 200 {
			time.Sleep(time.Microsecond)
			d := transport.Jitter(time.Second)
			low, high = min(low, d), max(high, d)
		}
		if low < 750*time.Millisecond || high > 1250*time.Millisecond || high-low < 400*time.Millisecond {
			t.Errorf("from %s to %s", low, high)
		}
	})
}

func TestRetryAfter(t *testing.T) {
	for value, want := range map[string]time.Duration{"": 0, "7": 7 * time.Second, "-7": 0, "soon": 0, "Thu, 01 Jan 2015 00:01:00 GMT": time.Minute} {
		if got := transport.RetryAfter(http.Header{"Retry-After": {value}, "Date": {"Thu, 01 Jan 2015 00:00:00 GMT"}}); got != want {
			t.Errorf("%q is %s", value, got)
		}
	}
}

func TestParseURL(t *testing.T) {
	for typed, want := range map[string]struct {
		url     string
		exposed bool
	}{
		"BW.example.com:44300":         {"https://bw.example.com:44300", false},
		"HTTP://localhost:8000/x#y":    {"http://localhost:8000/x", false},
		"http://[::1]:8000":            {"http://[::1]:8000", false},
		"http://127.0.0.1.example.com": {"http://127.0.0.1.example.com", true},
	} {
		if u, err := transport.ParseURL("base_url", typed); err != nil || u.String() != want.url || transport.Exposed(u) != want.exposed {
			t.Errorf("%s gave %v, %v", typed, u, err)
		}
	}
	for _, typed := range []string{"ftp://example.com", "https://", "https://me:hunter2@example.com", "me:hunter2@example.com", "https://me:12/hunter2@example.com", "https://me:hunter2 @x"} {
		if _, err := transport.ParseURL("base_url", typed); !failure.Is(err, failure.KindConfig) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", typed, err)
		}
	}
}
