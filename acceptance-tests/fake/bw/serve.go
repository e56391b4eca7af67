package bw

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
)

// call is one request on its way through the system.
type call struct {
	*Request
	http      *http.Request
	options   Options
	header    http.Header // of the reply
	params    []parameter
	json      bool
	pageSize  int // zero asks for everything
	root      string
	resource  string // the path below root
	service   *service
	odp       *ODP
	continued *position // set by a $skiptoken that the system gave out
}

// reply is decided under the lock and written outside it, so body may use only data that never changes.
type reply struct {
	status      int
	header      http.Header
	contentType string
	delay       time.Duration
	body        func(*bufio.Writer)
}

// ServeHTTP answers one request.
func (s *System) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c, hook, fault := s.admit(w, r)
	defer func() {
		defer s.lock()()
		s.inFlight--
	}()
	if hook != nil {
		if injected := hook(*c.Request); injected != nil && (fault == nil || !injected.Late) {
			fault = injected
		}
	}
	answer := s.answer(c, fault)
	if answer.delay > 0 {
		timer := time.NewTimer(answer.delay)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-r.Context().Done():
			// Not a success, in case the client still sees it.
			answer = c.fail(HTTPError(http.StatusInternalServerError))
		}
	}
	w.Header().Set("Date", s.Now().Format(http.TimeFormat))
	answer.write(w, !c.options.NoGzip && strings.Contains(r.Header.Get("Accept-Encoding"), "gzip"))
}

// admit logs, classifies and authenticates a request. It returns the hook only past the logon.
func (s *System) admit(w http.ResponseWriter, r *http.Request) (*call, func(Request) *Fault, *Fault) {
	defer s.lock()()
	s.inFlight++
	s.stats.MaxConcurrent = max(s.stats.MaxConcurrent, s.inFlight)
	c := &call{http: r, options: s.options, header: w.Header(),
		Request: &Request{Time: s.now(), URL: r.URL.RequestURI(), Header: r.Header.Clone(), Kind: OtherRequest}}
	s.log = append(s.log, c.Request)
	malformed, unrouted := c.parse(), s.route(c)
	if rejection := s.logon(c); rejection != nil {
		return c, nil, rejection
	}
	if malformed != nil {
		return c, s.hook, malformed
	}
	return c, s.hook, unrouted
}

func (s *System) answer(c *call, fault *Fault) reply {
	defer s.lock()()
	var r reply
	if fault == nil {
		r, fault = s.dispatch(c)
	} else if fault.Late {
		r, _ = s.dispatch(c)
	}
	if fault != nil {
		delay := r.delay
		r, c.Rows = c.fail(fault), 0
		r.delay = delay
	}
	c.Status = r.status
	return r
}

func (s *System) dispatch(c *call) (reply, *Fault) {
	switch c.Kind {
	case CatalogRequest:
		return s.catalog(c)
	case MetadataRequest:
		if c.Query["$format"] == "json" {
			return reply{}, badRequest("$metadata has no JSON form")
		}
		return document(xmlType, c.service.metadata()), c.allow()
	case DataRequest:
		return c.odp.data(c)
	case DeltaLinksRequest:
		return c.odp.deltaLinks(c)
	case SubscribedRequest:
		return c.flag("SubscribedFlag", "ChangeTrackingDetails", c.odp.subscriptions[c.User] != nil), nil
	case TerminateRequest:
		s.stats.Terminations++
		return c.flag("ResultFlag", "SubscriptionTerminationDetails", c.odp.terminate(c.User)), nil
	default:
		return c.serviceDocument(), nil
	}
}

// Both are pooled because a simulation makes millions of small replies.
var (
	buffers     = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 32<<10) }}
	compressors = sync.Pool{New: func() any {
		z, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed)
		return z
	}}
)

// write ignores errors: they only mean that the client has left.
func (r reply) write(w http.ResponseWriter, compress bool) {
	for name, values := range r.header {
		w.Header()[http.CanonicalHeaderKey(name)] = values
	}
	if r.body == nil {
		w.WriteHeader(r.status)
		return
	}
	if w.Header().Get("Content-Type") == "" {
		w.Header().Set("Content-Type", r.contentType)
	}
	var out io.Writer = w
	if compress {
		w.Header().Set("Content-Encoding", "gzip")
		z := compressors.Get().(*gzip.Writer)
		defer compressors.Put(z)
		z.Reset(w)
		defer z.Close()
		out = z
	}
	w.WriteHeader(r.status)
	buffer := buffers.Get().(*bufio.Writer)
	defer buffers.Put(buffer)
	buffer.Reset(out)
	r.body(buffer)
	_ = buffer.Flush()
}
