package source

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"airbyte-sap/protocol/airbyte"
	"airbyte-sap/protocol/failure"
)

const (
	// queueLength batches wait for stdout. That lets the next page load while this one is
	// written, and bounds what a slow destination costs in memory.
	queueLength = 4
	// lastWords is how long a stopped run still waits for stdout to take its final messages.
	lastWords = 5 * time.Second
	// maxText is under the length at which Airbyte cuts a message.
	maxText = 20_000
	// noPosition is the state of a stream that has nothing to resume from.
	noPosition = "{}"
)

// writer owns stdout. One goroutine writes entries in the order in which they were sent, and
// keeps each stream's count of records, so no lock is held while stdout blocks.
type writer struct {
	secrets *Secrets
	console io.Writer // takes logs and errors as plain text, if set

	queue   chan entry
	done    chan struct{} // closed once nothing more will be written
	gaveUp  chan struct{} // closed when a stopped run has waited long enough
	err     error         // why done closed early
	stdout  io.Writer
	current *ledger // the stream whose records were written last
}

// ledger is what the writer knows of a stream. Only the writer's goroutine touches it.
type ledger struct {
	stream   airbyte.Descriptor
	safe     jsontext.Value // the last state that is safe to resume from
	pending  int            // records since the last STATE
	hasState bool
}

// entry is a line, or else something that concerns a stream.
type entry struct {
	line    []byte
	ledger  *ledger
	records *records
	state   jsontext.Value
	// With none of those, the entry settles the stream's count; final asks for at least one STATE.
	final bool
}

func newWriter(ctx context.Context, stdout io.Writer, cancel context.CancelCauseFunc) *writer {
	w := &writer{
		secrets: &Secrets{}, stdout: stdout,
		queue: make(chan entry, queueLength), done: make(chan struct{}), gaveUp: make(chan struct{}),
	}
	go func() {
		defer close(w.done)
		for e := range w.queue {
			if err := w.write(e); err != nil {
				w.err = failure.Transient("Cannot write to stdout: %w", err).
					Fix("Whatever reads the connector's output has stopped; see its log, then run the sync again.")
				cancel(w.err)
				return
			}
		}
	}()
	context.AfterFunc(ctx, func() {
		select {
		case <-time.After(lastWords):
			close(w.gaveUp)
		case <-w.done:
		}
	})
	return w
}

var errBlocked = failure.Transient("The connector was stopped while nothing read its output").
	Fix("Run the sync again: it resumes from its last saved state.")

func (w *writer) send(e entry) error {
	// Once an entry was turned away, no later one may pass: it could be that entry's checkpoint.
	select {
	case <-w.gaveUp:
		return errBlocked
	default:
	}
	select {
	case w.queue <- e:
		return nil
	case <-w.done:
		return w.err
	case <-w.gaveUp:
		return errBlocked
	}
}

// close waits until all that was sent is written.
func (w *writer) close() error {
	close(w.queue)
	select {
	case <-w.done:
		return w.err
	case <-w.gaveUp:
		return errBlocked
	}
}

func (w *writer) write(e entry) error {
	if e.line != nil {
		_, err := w.stdout.Write(e.line)
		return err
	}
	// Some destinations count records across streams, so the stream that we leave is settled first.
	if left := w.current; left != nil && left != e.ledger && left.pending > 0 {
		if err := w.writeState(left); err != nil {
			return err
		}
	}
	w.current = e.ledger
	switch l := e.ledger; {
	case e.records != nil:
		l.pending += e.records.count
		_, err := w.stdout.Write(e.records.lines)
		e.records.release()
		return err
	case e.state != nil:
		l.safe = e.state
		return w.writeState(l)
	case l.pending > 0 || e.final && !l.hasState:
		return w.writeState(l)
	}
	return nil
}

func (w *writer) writeState(l *ledger) error {
	line, err := encode(airbyte.Message{Type: "STATE", State: &airbyte.State{
		Type:        "STREAM",
		Stream:      &airbyte.StreamState{Descriptor: l.stream, State: l.safe},
		SourceStats: &airbyte.Stats{RecordCount: jsontext.Value(strconv.Itoa(l.pending) + ".0")},
	}})
	if err != nil {
		return err
	}
	l.pending, l.hasState = 0, true
	_, err = w.stdout.Write(line)
	return err
}

func encode(m airbyte.Message) ([]byte, error) {
	line, err := json.Marshal(m, jsontext.AllowInvalidUTF8(true))
	return append(line, '\n'), err
}

func (w *writer) message(m airbyte.Message) error {
	line, err := encode(m)
	if err != nil {
		return err
	}
	return w.send(entry{line: line})
}

// notify sends a message whose loss changes nothing: if stdout is gone, the run fails anyway.
func (w *writer) notify(m airbyte.Message) { _ = w.message(m) }

func (w *writer) trace(t airbyte.Trace) {
	t.EmittedAt = time.Now().UnixMilli()
	w.notify(airbyte.Message{Type: "TRACE", Trace: &t})
}

// text is the gate for all free text. It cuts after it scrubs, or half a secret could remain.
func (w *writer) text(s string) string {
	s = w.secrets.Scrub(s)
	if len(s) > maxText {
		// The advice stands at the end.
		s = s[:maxText/2] + " … " + s[len(s)-maxText/2:]
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

func (w *writer) logLine(level, text string) {
	if w.console != nil {
		fmt.Fprintf(w.console, "%s %s\n", level, w.text(text))
		return
	}
	w.notify(airbyte.Message{Type: "LOG", Log: &airbyte.Log{Level: level, Message: w.text(text)}})
}

var failureTypes = map[failure.Kind]string{
	failure.KindSystem:    "system_error",
	failure.KindConfig:    "config_error",
	failure.KindTransient: "transient_error",
}

func (w *writer) fail(err error, stream *airbyte.Descriptor) {
	e := failure.From(err)
	if w.console != nil {
		w.logLine("ERROR", e.Error())
		return
	}
	w.trace(airbyte.Trace{Type: "ERROR", Error: &airbyte.ErrorTrace{
		Message: w.text(e.Error()), InternalMessage: w.text(e.Cause.Error()), StackTrace: w.text(e.Stack),
		FailureType: failureTypes[e.Kind], Stream: stream,
	}})
}
