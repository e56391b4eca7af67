package platform

import (
	"bytes"
	"context"
	"io"
	"time"
)

// Interrupt is a way to end a read early.
type Interrupt int

// The interrupts. After Kill or CloseStdout no further output counts; after Terminate all of it does.
const (
	Kill        Interrupt = iota + 1 // SIGKILL
	Terminate                        // SIGTERM
	CloseStdout                      // how Airbyte cancels a sync
)

// Faults is what happens to a read. The zero value lets it run.
type Faults struct {
	// Interrupt strikes once, at the first of the three moments below that is set and is reached.
	Interrupt     Interrupt
	AfterMessages int
	AfterBytes    int
	// After sees every message as it arrives, while the connector's stdout is blocked. A test may
	// also use it, returning false, to change the source's data in the middle of a read.
	After func(Message) bool

	// Delay is how long the destination takes over each message.
	Delay time.Duration
}

// pipe is the platform's end of a connector's stdout.
type pipe struct {
	judge  *judge
	faults Faults
	stop   context.CancelCauseFunc
	// busy is a lock. A mutex that is held while sleeping would hang testing/synctest.
	busy chan struct{}

	raw             []byte
	lineStart       int
	closed, refused bool
}

func newPipe(judge *judge, faults Faults, stop context.CancelCauseFunc) *pipe {
	return &pipe{judge: judge, faults: faults, stop: stop, busy: make(chan struct{}, 1)}
}

func (p *pipe) Write(data []byte) (int, error) {
	p.busy <- struct{}{}
	defer func() { <-p.busy }()
	for written := 0; written < len(data); {
		if p.closed {
			p.refused = true
			return written, io.ErrClosedPipe
		}
		chunk := data[written:]
		if end := bytes.IndexByte(chunk, '\n'); end >= 0 {
			chunk = chunk[:end+1]
		}
		if room := p.faults.AfterBytes - len(p.raw); room > 0 && room < len(chunk) {
			chunk = chunk[:room]
		}
		p.raw = append(p.raw, chunk...)
		written += len(chunk)
		due := chunk[len(chunk)-1] == '\n' && p.endLine()
		if due || len(p.raw) == p.faults.AfterBytes {
			p.interrupt()
		}
	}
	return len(data), nil
}

// endLine judges the line just completed, and reports whether the interrupt is due.
func (p *pipe) endLine() bool {
	message := p.judge.line(p.raw[p.lineStart : len(p.raw)-1])
	p.lineStart = len(p.raw)
	time.Sleep(p.faults.Delay)
	asked := p.faults.After != nil && p.faults.After(message)
	return asked || p.judge.result.Messages == p.faults.AfterMessages
}

func (p *pipe) interrupt() {
	switch p.faults.Interrupt {
	case Kill:
		p.closed = true
		p.stop(nil)
	case Terminate:
		p.stop(errTerminated)
	case CloseStdout:
		p.closed = true
	}
}

func (p *pipe) unfinished() []byte { return p.raw[p.lineStart:] }
