package transport

import (
	"io"
	"sync"

	"airbyte-sap/protocol/failure"
)

const (
	aheadBuffers = 3
	aheadBytes   = 256 << 10
)

var aheadPool = sync.Pool{New: func() any { return new([aheadBytes]byte) }}

// ahead receives and unzips a body on a goroutine of its own, a few buffers before its reader.
type ahead struct {
	body    *body
	pieces  chan piece
	current piece
}

type piece struct {
	buffer *[aheadBytes]byte
	unread []byte
	err    error // follows the bytes
}

func readAhead(b *body) io.ReadCloser {
	a := &ahead{body: b, pieces: make(chan piece, aheadBuffers)}
	go func() {
		defer close(a.pieces)
		for p := (piece{}); p.err == nil; {
			p.buffer = aheadPool.Get().(*[aheadBytes]byte)
			p.unread = nil
			p.err = failure.Guard(func() error {
				n, err := b.Read(p.buffer[:])
				p.unread = p.buffer[:n]
				return err
			})
			a.pieces <- p
		}
	}()
	return a
}

func (a *ahead) Read(p []byte) (int, error) {
	for len(a.current.unread) == 0 {
		if a.current.err != nil {
			return 0, a.current.err
		}
		a.replace(<-a.pieces)
	}
	n := copy(p, a.current.unread)
	a.current.unread = a.current.unread[n:]
	return n, nil
}

func (a *ahead) replace(next piece) {
	if a.current.buffer != nil {
		aheadPool.Put(a.current.buffer)
	}
	a.current = next
}

func (a *ahead) Close() error {
	a.body.wire.cancel(nil)
	for p := range a.pieces {
		a.replace(p)
	}
	a.replace(piece{err: io.ErrClosedPipe})
	return a.body.Close()
}
