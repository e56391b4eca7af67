package rows

import (
	"cmp"
	"errors"
	"sync"

	"airbyte-sap/protocol/failure"
)

// Rows cross to the other goroutine in chunks, since waking it costs as much as several rows.
const (
	chunkRows  = 256
	chunkBytes = 128 << 10
	chunks     = 3
)

type chunk struct {
	rows       [chunkRows]Row
	used, size int
}

var (
	chunkPool  = sync.Pool{New: func() any { return new(chunk) }}
	errStopped = errors.New("yield has failed")
)

// RowsAhead is Rows for a reply that has no other beside it to keep a second core busy. It calls
// yield on another goroutine, in order, while it parses on. When it returns, yield has had every
// row before the fault or the end, and is no longer running.
func (r *Reader) RowsAhead(plan *Plan, yield func(*Row) error) error {
	full, empty, done := make(chan *chunk, chunks), make(chan *chunk, chunks), make(chan struct{})
	for range chunks {
		empty <- chunkPool.Get().(*chunk)
	}
	var yieldErr error
	go func() {
		defer close(done)
		yieldErr = failure.Guard(func() error { return drain(full, empty, yield) })
	}()

	s, w, c := r.splitter(plan), &workspace{plan: plan}, <-empty
	next := func() error {
		row := &c.rows[c.used]
		row.reset(w)
		if err := s.read(row); err != nil {
			return err
		}
		if c.used, c.size = c.used+1, c.size+len(row.raw); c.used < chunkRows && c.size < chunkBytes {
			return nil
		}
		// Huge rows go one at a time: once all chunks are back, none is in flight.
		awaited := 1
		if c.size > 4*chunkBytes {
			awaited = chunks
		}
		full <- c
		c = nil
		var back [chunks]*chunk
		for i := range awaited {
			select {
			case back[i] = <-empty:
			case <-done:
				return errStopped
			}
		}
		for _, free := range back[1:awaited] {
			empty <- free
		}
		c = back[0]
		return nil
	}
	err := failure.Guard(func() error { return r.Each(next) })
	if c != nil {
		full <- c
	}
	close(full)
	<-done
	for len(empty) > 0 {
		chunkPool.Put(<-empty)
	}
	return cmp.Or(yieldErr, err)
}

func drain(full <-chan *chunk, empty chan<- *chunk, yield func(*Row) error) error {
	for c := range full {
		for i := range c.used {
			if err := yield(&c.rows[i]); err != nil {
				return err
			}
			c.rows[i].release()
		}
		c.used, c.size = 0, 0
		empty <- c
	}
	return nil
}
