package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
)

// exchange starts the handler and returns as soon as it has sent its headers.
func (t *Transport) exchange(handler http.Handler, req *http.Request, body []byte) (*http.Response, error) {
	client := req.Context()
	// A server sees the client hang up, but none of its context's values or deadline.
	server, hangUp := context.WithCancel(context.Background())
	from, to := io.Pipe()
	stop := context.AfterFunc(client, func() {
		to.CloseWithError(context.Cause(client))
		hangUp()
	})
	w := &responseWriter{header: http.Header{}, body: to, head: make(chan *http.Response, 1)}
	in := t.inbound(server, req, body)
	go func() {
		defer hangUp()
		defer stop()
		w.serve(handler, in)
	}()

	select {
	case resp := <-w.head:
		if client.Err() != nil {
			return nil, context.Cause(client)
		}
		if resp == nil {
			return nil, errReset
		}
		resp.Request, resp.TLS = req, in.TLS
		resp.Body = &responseBody{client: client, pipe: from, hangUp: hangUp}
		return resp, nil
	case <-client.Done():
		return nil, context.Cause(client)
	}
}

type responseWriter struct {
	header  http.Header
	body    *io.PipeWriter
	head    chan *http.Response // closed if the handler aborts first
	started bool
	owed    int64 // what is left of a declared Content-Length
}

func (w *responseWriter) serve(handler http.Handler, req *http.Request) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		// Any other panic is a bug in the fake, and must not pass for a network fault.
		if err, ok := cause.(error); !ok || !errors.Is(err, http.ErrAbortHandler) {
			panic(cause)
		}
		w.body.CloseWithError(io.ErrUnexpectedEOF)
		close(w.head)
	}()
	handler.ServeHTTP(w, req)
	w.WriteHeader(http.StatusOK)
	if w.owed > 0 && req.Method != http.MethodHead {
		w.body.CloseWithError(io.ErrUnexpectedEOF)
		return
	}
	w.body.CloseWithError(io.EOF)
}

func (w *responseWriter) Header() http.Header { return w.header }

func (w *responseWriter) Flush() { w.WriteHeader(http.StatusOK) }

func (w *responseWriter) WriteHeader(status int) {
	if w.started {
		return
	}
	w.started = true
	length, err := strconv.ParseInt(w.header.Get("Content-Length"), 10, 64)
	if err != nil {
		length = -1
	}
	w.owed = length
	w.head <- &http.Response{
		Status:        fmt.Sprintf("%d %s", status, http.StatusText(status)),
		StatusCode:    status,
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        w.header.Clone(),
		ContentLength: length,
	}
}

func (w *responseWriter) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	if len(p) == 0 {
		return 0, nil
	}
	w.owed -= int64(len(p))
	return w.body.Write(p)
}

type responseBody struct {
	client context.Context
	pipe   *io.PipeReader
	hangUp context.CancelFunc
}

func (b *responseBody) Read(p []byte) (int, error) {
	if b.client.Err() != nil {
		return 0, context.Cause(b.client)
	}
	return b.pipe.Read(p)
}

func (b *responseBody) Close() error {
	// The pipe goes first, or a handler that returns on the hang-up would end the body cleanly.
	defer b.hangUp()
	return b.pipe.Close()
}
