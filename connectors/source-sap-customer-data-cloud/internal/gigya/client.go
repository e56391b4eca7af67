// Package gigya is a client for the REST API of SAP Customer Data Cloud. It knows nothing of Airbyte.
package gigya

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"airbyte-sap/connectors/internal/rows"
	"airbyte-sap/connectors/internal/transport"
	"airbyte-sap/protocol/failure"
)

// SAP gives up on a search after searchTimeout at the most, so a longer silence is a fault.
const searchTimeout = 60 * time.Second

var limits = transport.Limits{Reply: searchTimeout + 30*time.Second, Silence: searchTimeout, Bytes: 512 << 20, TooLarge: "Lower batch_size, or deselect the largest columns."}

// Settings describe a site and how hard it may be searched.
type Settings struct {
	Hosts       Hosts
	APIKey      string
	Credentials Credentials
	Network     *transport.Network
	PerSecond   float64
	Concurrent  int
	PageSize    int
	Log         *slog.Logger
}

// Client calls one site. It is safe for concurrent use, and all its copies share one budget.
type Client struct {
	Settings
	http    *http.Client
	budget  *budget
	contact *contact
	limited func(until time.Time)
}

// New returns a client. It makes no request.
func New(s Settings) *Client {
	return &Client{
		Settings: s, http: s.Network.Client(limits), budget: newBudget(s.PerSecond, s.Concurrent),
		contact: &contact{}, limited: func(time.Time) {},
	}
}

// Observed returns a copy that reports to log, and calls limited when SAP's rate limit makes it wait.
func (c *Client) Observed(log *slog.Logger, limited func(until time.Time)) *Client {
	observed := *c
	observed.Log, observed.limited = log, limited
	return &observed
}

// contact is what the replies so far have shown.
type contact struct {
	ahead  atomic.Int64 // SAP's clock less ours
	worked atomic.Bool
}

// Now is SAP's time, as well as the replies so far tell it. A position must come from a reply itself.
func (c *Client) Now() time.Time { return time.Now().Add(time.Duration(c.contact.ahead.Load())) }

// request is one call of a method.
type request struct {
	method string
	form   url.Values
	// begin is called before each try.
	begin func()
	// member gets each member of the reply that the envelope does not have.
	member func(r *rows.Reader, name string) error
	// verify may find a reply incomplete that SAP calls a success.
	verify func(envelope) error
	// unrepeatable requests are not sent again once SAP may have acted on them.
	unrepeatable bool
}

// envelope is what all replies have in common.
type envelope struct {
	code                     *int64
	message, details, domain string
	callID, next             string
	total                    *int64
	time                     time.Time
}

func (e *envelope) field(name string) any {
	switch name {
	case "errorCode":
		return &e.code
	case "errorMessage":
		return &e.message
	case "errorDetails":
		return &e.details
	case "apiDomain":
		return &e.domain
	case "callId":
		return &e.callID
	case "nextCursorId":
		return &e.next
	case "totalCount":
		return &e.total
	case "time":
		return &e.time
	}
	return nil
}

const (
	patientRateLimits   = 15 // about ten minutes of waiting
	impatientRateLimits = 3
)

// call sends a request until SAP answers it, or until there is no point in going on.
func (c *Client) call(ctx context.Context, req request) (reply envelope, err error) {
	rateLimits, renewed := patientRateLimits, false
	if transport.IsImpatient(ctx) {
		rateLimits = impatientRateLimits
	}
	err = transport.Retry(ctx, c.Log, func() error {
		for {
			reply, err = c.try(ctx, req)
			refusal, _ := errors.AsType[*Error](err)
			switch {
			case refusal.isRateLimit() && rateLimits > 0:
				rateLimits, renewed = rateLimits-1, false
				c.limited(c.budget.slowDown(refusal.retryAfter, c.Log))
			case refusal.isStaleCredential() && !renewed:
				renewed = true
			case refusal.isStaleCredential() && c.contact.worked.Load(): // so the settings are right
				return transport.Final(failure.Transient("%w", refusal).Fix(askSupport))
			case refusal.isRateLimit() || req.unrepeatable:
				return transport.Final(err)
			default:
				renewed = false
				return err
			}
		}
	})
	return reply, err
}

func (c *Client) try(ctx context.Context, req request) (envelope, error) {
	if err := c.budget.enter(ctx); err != nil {
		return envelope{}, err
	}
	defer c.budget.leave()
	form := url.Values{"apiKey": {c.APIKey}, "httpStatusCodes": {"true"}}
	maps.Copy(form, req.form)
	var bearer string
	err := c.budget.pace(ctx, func() (err error) {
		bearer, err = c.Credentials.authorize(ctx, c, form)
		return err
	})
	if err != nil {
		return envelope{}, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, c.Hosts.url(req.method), strings.NewReader(form.Encode()))
	if err != nil {
		return envelope{}, err
	}
	post.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if bearer != "" {
		post.Header.Set("Authorization", "Bearer "+bearer)
	}
	resp, err := c.http.Do(post)
	if err != nil {
		return envelope{}, err
	}
	defer resp.Body.Close()
	reply, err := c.receive(req, resp)
	if refusal, _ := errors.AsType[*Error](err); refusal.isStaleCredential() {
		c.Credentials.discard(bearer)
	}
	return reply, err
}

// receive reads a reply. Its errorCode decides; the HTTP status speaks only when there is none.
func (c *Client) receive(req request, resp *http.Response) (envelope, error) {
	var reply envelope
	if req.begin != nil {
		req.begin()
	}
	err := rows.Read(resp.Body, func(r *rows.Reader, name string) error {
		if r.Null() {
			return nil
		}
		if into := reply.field(name); into != nil {
			return r.Decode(into)
		}
		return req.member(r, name)
	})
	if !reply.time.IsZero() {
		c.contact.ahead.Store(int64(time.Until(reply.time)))
	}
	switch status := resp.StatusCode; {
	case reply.code == nil && status >= 400 && status != http.StatusTooManyRequests && failure.Is(err, failure.KindTransient) && !errors.Is(err, rows.ErrForeign):
		// It may have been a refusal that passes, such as the rate limit's.
		err = failure.In(fmt.Sprintf("HTTP %d", status), err)
	case reply.code != nil && *reply.code != 0, reply.code == nil && status != http.StatusOK:
		return reply, newError(req.method, reply, resp)
	case err == nil && reply.code == nil:
		err = failure.Transient("The reply has no errorCode, so it is not SAP's").Fix(checkProxy)
	case err == nil:
		c.budget.succeeded()
		c.contact.worked.Store(true)
		if req.verify != nil {
			err = req.verify(reply)
		}
	}
	return reply, failure.In(reply.source(req.method), err)
}

// source names a reply as SAP's support needs it.
func (e *envelope) source(method string) string {
	if e.callID == "" {
		return method
	}
	return method + " (callId " + e.callID + ")"
}
