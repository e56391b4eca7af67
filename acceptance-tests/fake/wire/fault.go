package wire

import (
	"context"
	"hash/fnv"
	"io"
	"maps"
	"net"
	"net/http"
	"syscall"
	"time"
)

// Call is a request that is about to be sent.
type Call struct {
	Request *http.Request // its Body is spent
	Body    []byte
	// Key is a hash of the method, URL and body, the same in every run. Headers are left out,
	// because a retry may be signed anew.
	Key uint64
	// Seen counts earlier requests with this Key on this Transport.
	Seen int
}

// Kind is a way for a request to go wrong.
type Kind int

// A stall lasts until the client gives up. A body of at most Fault.At bytes arrives whole.
const (
	None         Kind = iota
	ResetBefore       // the server never sees the request
	ResetAfter        // the server handles it in full, and the reply is lost
	StallHeaders      // the server never sees it, and nothing comes back
	StallBody         // silence after At bytes
	ResetBody         // a reset after At bytes
	CutBody           // a clean EOF after At bytes
	Replace           // Reply answers, and the server never sees the request
)

// Fault is what happens to one request. The zero value is no fault.
type Fault struct {
	Kind    Kind
	At      int
	Reply   Reply
	Latency time.Duration // passes before the request is sent, whatever the Kind
}

// Reply is a fixed answer, such as a proxy's error page or a redirect.
type Reply struct {
	Status int // 200 if zero
	Header http.Header
	Body   string
}

func (r Reply) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	maps.Copy(w.Header(), r.Header)
	if r.Status != 0 {
		w.WriteHeader(r.Status)
	}
	_, _ = io.WriteString(w, r.Body)
}

var errReset error = &net.OpError{Op: "read", Net: "tcp", Err: syscall.ECONNRESET}

func requestKey(req *http.Request, body []byte) uint64 {
	h := fnv.New64a()
	_, _ = io.WriteString(h, req.Method+" "+req.URL.String()+"\n")
	_, _ = h.Write(body)
	return h.Sum64()
}

type brokenBody struct {
	body   io.ReadCloser
	kind   Kind
	left   int
	struck bool
	open   context.Context // ends when the client cancels or closes
	hangUp context.CancelCauseFunc
}

func breakBody(ctx context.Context, body io.ReadCloser, fault Fault) io.ReadCloser {
	open, hangUp := context.WithCancelCause(ctx)
	return &brokenBody{body: body, kind: fault.Kind, left: fault.At, open: open, hangUp: hangUp}
}

func (b *brokenBody) Read(p []byte) (int, error) {
	if b.left > 0 {
		n, err := b.body.Read(p[:min(len(p), b.left)])
		b.left -= n
		return n, err
	}
	if !b.struck {
		if _, err := io.ReadFull(b.body, make([]byte, 1)); err != nil {
			return 0, err
		}
		b.struck = true
	}
	switch b.kind {
	case StallBody:
		<-b.open.Done()
		return 0, context.Cause(b.open)
	case ResetBody:
		return 0, errReset
	default:
		return 0, io.EOF
	}
}

func (b *brokenBody) Close() error {
	b.hangUp(net.ErrClosed)
	return b.body.Close()
}
