package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"

	"airbyte-sap/protocol/failure"
)

// ErrNoReply is in the error of a request that outlasted Limits.Reply.
var ErrNoReply = errors.New("no reply")

const checkNetwork = "If this lasts, check the address, and that the firewall or HTTPS_PROXY lets the connector reach it."

// guard puts a request under its limits.
type guard struct {
	network *Network
	limits  Limits
}

func (g guard) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(req.Context())
	req = req.Clone(ctx)
	req.Header.Set("Accept-Encoding", "gzip")
	req.Header.Set("User-Agent", g.network.userAgent)

	timer := time.AfterFunc(g.limits.Reply, func() { cancel(fmt.Errorf("%w within %s", ErrNoReply, g.limits.Reply)) })
	resp, err := g.network.base.RoundTrip(req)
	timer.Stop()
	if err != nil {
		err = explain(req.URL.Host, reason(ctx, err))
		cancel(nil)
		return nil, err
	}
	w := &watched{body: resp.Body, ctx: ctx, cancel: cancel, silence: g.limits.Silence}
	w.timer = time.AfterFunc(w.silence, func() { cancel(fmt.Errorf("it fell silent for %s", w.silence)) })
	w.timer.Stop()
	b := &body{
		wire: w, host: req.URL.Host, limit: g.limits.Bytes, advice: g.limits.TooLarge,
		zipped: strings.EqualFold(resp.Header.Get("Content-Encoding"), "gzip"),
	}
	if resp.Body = b; g.limits.Ahead {
		resp.Body = readAhead(b)
	}
	return resp, nil
}

// reason prefers why a request was cancelled to the bare news that it was.
func reason(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func explain(host string, err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failure.Config("The certificate of %s cannot be trusted: %w", host, err).
			Fix("Use the host name that the certificate is for. If a private CA issued it, paste that CA's certificate into ca_certificate.")
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return failure.Config("%s does not speak HTTPS on that port", host).Fix("Put the HTTPS port in base_url.")
	}
	if e, ok := errors.AsType[*net.OpError](err); ok && e.Op == "remote error" && strings.Contains(e.Err.Error(), "certificate") {
		return failure.Config("%s did not accept the connector's side of the TLS handshake: %w", host, err).
			Fix("It wants a client certificate that it knows: check that yours is registered and has not expired.")
	}
	return failure.Transient("Cannot reach %s: %w", host, err).Fix(checkNetwork)
}

// watched is a body whose clock runs only during Read, so that a slow destination is not
// mistaken for a silent server.
type watched struct {
	body    io.ReadCloser
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	silence time.Duration
}

func (w *watched) Read(p []byte) (int, error) {
	if w.ctx.Err() != nil {
		return 0, context.Cause(w.ctx)
	}
	w.timer.Reset(w.silence)
	n, err := w.body.Read(p)
	w.timer.Stop()
	if err != nil && err != io.EOF { //nolint:errorlint // only the bare io.EOF is a clean end
		err = reason(w.ctx, err)
	}
	return n, err
}

var unzippers = sync.Pool{New: func() any { return new(gzip.Reader) }}

// body unzips a reply and counts its bytes.
type body struct {
	wire         *watched
	host, advice string
	zipped       bool
	unzip        *gzip.Reader
	read, limit  int64
	err          error
}

func (b *body) Read(p []byte) (n int, err error) {
	if b.err != nil {
		return 0, b.err
	}
	if b.zipped && b.unzip == nil {
		b.unzip = unzippers.Get().(*gzip.Reader)
		err = b.unzip.Reset(b.wire)
	}
	switch {
	case err != nil:
	case b.zipped:
		n, err = b.unzip.Read(p)
	default:
		n, err = b.wire.Read(p)
	}
	b.read += int64(n)
	switch b.err = err; {
	case b.read > b.limit:
		n, b.err = 0, failure.Config("A reply from %s is larger than the limit of %d MiB", b.host, b.limit>>20).
			Fix("%s", b.advice)
	case err != nil && err != io.EOF: //nolint:errorlint // only the bare io.EOF is a clean end
		b.err = failure.Transient("The reply from %s broke off: %w", b.host, err).Fix(checkNetwork)
	}
	return n, b.err
}

func (b *body) Close() error {
	if b.unzip != nil {
		unzippers.Put(b.unzip)
	}
	b.unzip, b.err = nil, http.ErrBodyReadAfterClose
	defer b.wire.cancel(nil)
	return b.wire.body.Close()
}
