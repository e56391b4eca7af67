// Package wire joins an HTTP client to a handler in one process, with no sockets, and breaks the
// connection on demand. It blocks only on channels and timers, so it runs under testing/synctest.
package wire

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
)

// Transport is an http.RoundTripper that is safe for concurrent use. Set its fields before the
// first request. It adds no header and unpacks no gzip.
//
// Each request runs the handler on one goroutine. Closing the body or cancelling the request
// cancels the handler's context and fails its writes, so the goroutine ends with the request.
type Transport struct {
	Handler http.Handler
	// Faults, if set, picks what goes wrong with a request. It may be called concurrently.
	Faults func(Call) Fault
	// ClientCertificates are what the handler finds in Request.TLS of an https request.
	ClientCertificates []*x509.Certificate

	mu   sync.Mutex
	seen map[uint64]int
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	body, err := drain(req.Body)
	if err != nil {
		return nil, fmt.Errorf("read request body: %w", err)
	}
	ctx := req.Context()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	fault := t.pick(req, body)
	if err := wait(ctx, fault.Latency); err != nil {
		return nil, err
	}

	handler := t.Handler
	switch fault.Kind {
	case ResetBefore:
		return nil, errReset
	case StallHeaders:
		<-ctx.Done()
		return nil, context.Cause(ctx)
	case Replace:
		handler = fault.Reply
	default:
	}

	resp, err := t.exchange(handler, req, body)
	if err != nil {
		return nil, err
	}
	switch fault.Kind {
	case ResetAfter:
		// The reply is lost whether or not the handler finished it.
		_, _ = drain(resp.Body)
		return nil, errReset
	case CutBody:
		resp.ContentLength = -1
		resp.Header.Del("Content-Length")
		resp.Body = breakBody(ctx, resp.Body, fault)
	case StallBody, ResetBody:
		resp.Body = breakBody(ctx, resp.Body, fault)
	default:
	}
	return resp, nil
}

func (t *Transport) pick(req *http.Request, body []byte) Fault {
	if t.Faults == nil {
		return Fault{}
	}
	key := requestKey(req, body)
	t.mu.Lock()
	if t.seen == nil {
		t.seen = map[uint64]int{}
	}
	seen := t.seen[key]
	t.seen[key]++
	t.mu.Unlock()
	return t.Faults(Call{Request: req, Body: body, Key: key, Seen: seen})
}

// inbound is the request as a server would have parsed it.
func (t *Transport) inbound(ctx context.Context, req *http.Request, body []byte) *http.Request {
	in := req.Clone(ctx)
	in.Body = io.NopCloser(bytes.NewReader(body))
	in.ContentLength = int64(len(body))
	in.RequestURI = req.URL.RequestURI()
	in.RemoteAddr = "127.0.0.1:1"
	in.URL.Scheme, in.URL.Host, in.URL.User, in.URL.Fragment = "", "", nil, ""
	if in.Host == "" {
		in.Host = req.URL.Host
	}
	if req.URL.Scheme == "https" {
		in.TLS = &tls.ConnectionState{
			Version:           tls.VersionTLS13,
			HandshakeComplete: true,
			ServerName:        req.URL.Hostname(),
			PeerCertificates:  t.ClientCertificates,
		}
	}
	return in
}

func drain(body io.ReadCloser) ([]byte, error) {
	if body == nil {
		return nil, nil
	}
	defer func() { _ = body.Close() }()
	return io.ReadAll(body)
}

func wait(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
