// Package odata is a client for SAP Gateway's OData V2 services over ODP: the service catalog,
// $metadata, packages of rows and the delta queue. It knows nothing of Airbyte.
package odata

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"airbyte-sap/connectors/internal/transport"
	"airbyte-sap/protocol/failure"
)

const nameASmallService = "Set service in each extract, to a service that was generated for that InfoProvider alone."

// The most bytes of a reply, after gzip.
const (
	maxMetadataBytes = 16 << 20
	maxListBytes     = 512 << 20
	maxPackageBytes  = 16 << 30
)

// Settings describe a system, its user, and how long to wait for it.
type Settings struct {
	// Base is the address before /sap/.
	Base               *url.URL
	Username, Password string
	Client, Language   string
	Network            *transport.Network
	// Workers is the most requests in flight.
	Workers                                          int
	RequestTimeout, ExtractionTimeout, CheckInterval time.Duration
	Log                                              *slog.Logger
	// Conceal learns the session cookies, which are as good as the password.
	Conceal func(secret string)
}

// Client calls one system as one user. It is safe for concurrent use, and so are its copies.
type Client struct {
	Settings
	*session
	limited func(until time.Time)
}

type session struct {
	jar   http.CookieJar // spares SAP a logon for each package
	slots chan struct{}
	logon *logon
	// date is the last Date header less our own time then.
	date atomic.Int64
}

// New returns a client. It makes no request.
func New(s Settings) *Client {
	jar, _ := cookiejar.New(nil) // it has no way to fail
	return &Client{
		Settings: s, limited: func(time.Time) {},
		session: &session{jar: jar, slots: make(chan struct{}, s.Workers), logon: newLogon()},
	}
}

// Observed returns a copy that reports to log, and calls limited when a rate limit makes it wait.
func (c *Client) Observed(log *slog.Logger, limited func(until time.Time)) *Client {
	observed := *c
	observed.Log, observed.limited = log, limited
	return &observed
}

// Now is the time on SAP's clock, to the second, once any reply has come.
func (c *Client) Now() time.Time { return time.Now().Add(time.Duration(c.date.Load())).UTC() }

// request is a GET with its limits.
type request struct {
	link   link
	prefer string
	limits transport.Limits
}

func (c *Client) quickRequest(l link, maxBytes int64) request {
	return request{link: l, limits: transport.Limits{Reply: c.RequestTimeout, Silence: c.RequestTimeout, Bytes: maxBytes, TooLarge: nameASmallService}}
}

// reply is an answer of 200 or 202 that is not a web page.
type reply struct {
	status int
	header http.Header
	body   io.Reader
}

// get sends a request once, and holds a worker's slot until read has finished with the reply.
func (c *Client) get(ctx context.Context, r request, read func(reply) error) error {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	report, err := c.logon.enter(ctx)
	if err != nil {
		return err
	}
	answer, closer, err := c.send(ctx, r)
	report(err)
	if err != nil {
		return err
	}
	defer closer.Close()
	return read(answer)
}

func (c *Client) send(ctx context.Context, r request) (reply, io.Closer, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.address(r.link), nil)
	if err != nil {
		return reply{}, nil, failure.System("SAP gave a link that is no address: %w", err).Fix("Report this with the log.")
	}
	req.SetBasicAuth(c.Username, c.Password)
	if r.prefer != "" {
		req.Header.Set("Prefer", r.prefer)
	}
	client := c.Network.Client(r.limits)
	client.Jar = c.jar
	resp, err := client.Do(req)
	if err != nil {
		return reply{}, nil, err
	}
	if date, err := http.ParseTime(resp.Header.Get("Date")); err == nil && resp.StatusCode == http.StatusOK { // an error may be a proxy's
		c.date.Store(int64(time.Until(date)))
	}
	body := bufio.NewReader(resp.Body)
	if err := c.refusal(r.link, resp, body); err != nil {
		resp.Body.Close()
		// Only an error's text can quote them.
		for _, cookie := range slices.Concat(req.Cookies(), resp.Cookies()) {
			if cookie.Name == "MYSAPSSO2" || strings.HasPrefix(cookie.Name, "SAP_SESSIONID") {
				c.Conceal(cookie.Value)
			}
		}
		return reply{}, nil, err
	}
	return reply{resp.StatusCode, resp.Header, body}, resp.Body, nil
}

// refusal returns the error that a reply stands for, or nil.
func (c *Client) refusal(l link, resp *http.Response, body *bufio.Reader) error {
	switch status := resp.StatusCode; {
	case status >= 300 && status < 400 && c.logon.isProven(): // one service with a logon of its own
		return failure.Config("%s answers with a redirect (HTTP %d), which the connector does not follow", l.path, status).Fix(noRedirects)
	case status == http.StatusUnauthorized, status >= 300 && status < 400, resp.Header.Get("Sap-Err-Id") == "ICFLOGONREQUIRED":
		return c.rejection(status)
	case status == http.StatusAccepted:
		return nil
	case status != http.StatusOK:
		return newError(l, resp, body)
	}
	start, err := body.Peek(len("<!DOCTYPE HTML "))
	if strings.Contains(resp.Header.Get("Content-Type")+http.DetectContentType(start), "text/html") {
		return c.rejection(resp.StatusCode)
	}
	if len(start) == 0 && failure.Is(err, failure.KindTransient) {
		return err
	}
	return nil
}
