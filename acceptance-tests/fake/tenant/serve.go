package tenant

import (
	"context"
	"mime"
	"net/http"
	"slices"
	"strings"
	"time"
)

const tokenMethod = "oauth2/token"

// methods run under the lock.
var methods = map[string]func(*Tenant, *call) reply{
	"accounts.search":                (*Tenant).search,
	"audit.search":                   (*Tenant).search,
	"ds.search":                      (*Tenant).search,
	"ds.getTypes":                    (*Tenant).getTypes,
	"accounts.getSchema":             (*Tenant).getSchema,
	"accounts.getConsentsStatements": (*Tenant).getConsents,
	"accounts.stream.create":         (*Tenant).createStream,
	"accounts.stream.read":           (*Tenant).readStream,
}

// call is a request on its way through the site.
type call struct {
	Request
	http     *http.Request
	isForm   bool
	opts     *Options
	query    *query
	queryErr error
	limited  bool
	action   Action
}

// id is the same in every run, however requests interleave.
func (c *call) id() uint64 { return hash(c.opts.Seed, c.Key, c.Seen) }

func (t *Tenant) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := t.admit(r)
	if c.Method == tokenMethod {
		t.serveToken(w, c)
		return
	}
	out := t.answer(c)
	if r.Context().Err() != nil {
		panic(http.ErrAbortHandler)
	}
	out.write(w, c, t.Now())
}

// admit reads a request and logs it.
func (t *Tenant) admit(r *http.Request) *call {
	kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	parsed := r.ParseForm() == nil
	c := &call{
		http:   r,
		isForm: parsed && r.Method == http.MethodPost && kind == "application/x-www-form-urlencoded" && r.URL.RawQuery == "",
		Request: Request{
			Method: strings.TrimPrefix(r.URL.Path, "/"), Host: r.Host, Form: r.Form, Header: r.Header, Auth: authOf(r),
		},
	}
	c.Key = hash(c.Method, c.Form.Encode())

	t.mu.Lock()
	defer t.mu.Unlock()
	c.opts, c.Time = t.opts, time.Now()
	if c.IsSearch() {
		t.describe(c)
	}
	c.limited = t.traffic.record(&c.Request, c.opts.RateLimit)
	return c
}

// describe finds what a search reads, from its query or its cursor.
func (t *Tenant) describe(c *call) {
	id, page := parseCursorID(c.Form.Get("cursorId"))
	if c.Page = page; t.scrolls[id] != nil {
		c.Query, c.Source = t.scrolls[id].query, t.scrolls[id].source
		return
	}
	c.Query = c.Form.Get("query")
	if c.query, c.queryErr = parseQuery(c.Query, !c.opts.NoEscapes); c.queryErr == nil {
		c.Source = t.sourceOf(c.Method, c.query.from)
	}
}

func (t *Tenant) answer(c *call) reply {
	if c.IsSearch() {
		defer t.searchDone()
	}
	if c.limited {
		if c.opts.RateLimitAs429 {
			return reply{status: http.StatusTooManyRequests}
		}
		return failure(codeRateLimit, "")
	}
	if c.opts.Hook != nil {
		c.action = c.opts.Hook(c.Request)
	}
	latency := c.action.Latency
	if c.IsSearch() {
		latency += c.opts.Latency
		if timeout, ok := c.timeout(); ok && latency > timeout {
			sleep(c.http.Context(), timeout)
			return failure(codeTimeout, "")
		}
	}
	// The data is read first, so that it can be stale by the time that it arrives.
	defer sleep(c.http.Context(), latency)
	if a := c.action; a.Code != 0 || a.HTTPStatus != 0 || a.Bare {
		return reply{code: a.Code, details: a.Details, status: a.HTTPStatus}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.dispatch(c)
}

func (t *Tenant) dispatch(c *call) reply {
	if !c.isForm {
		return failure(codeBadRequest, "Parameters must come as a POST form")
	}
	if refusal := checkHost(c); refusal.code != 0 {
		return refusal
	}
	if refusal := t.authenticate(c); refusal.code != 0 {
		return refusal
	}
	for _, name := range []string{c.Method, string(c.Source)} {
		if code := c.opts.Unavailable[name]; code != 0 {
			return failure(code, "")
		}
		if slices.Contains(c.opts.Denied, name) {
			return failure(codeDenied, "The application has no permission for "+name)
		}
	}
	if format := c.Form.Get("format"); format != "" && format != "json" {
		return failure(codeBadValue, "format must be json")
	}
	if methods[c.Method] == nil {
		return failure(codeDenied, "Invalid namespace or method")
	}
	return methods[c.Method](t, c)
}

func sleep(ctx context.Context, d time.Duration) {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
}
