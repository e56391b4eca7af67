package source

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"airbyte-sap/protocol/airbyte"
)

// Output is one stream's way to stdout. It is safe for concurrent use and keeps call order, so a
// checkpoint follows every batch flushed before it. It blocks while the destination is slow.
type Output struct {
	// Log is the sync's log, with the stream's name before each message.
	Log *slog.Logger

	w        *writer
	stream   airbyte.Descriptor
	ledger   *ledger
	prefix   []byte // of each RECORD line, up to the value of emitted_at
	isLive   atomic.Bool
	warned   sync.Map // names of columns
	progress progress
}

func newOutput(w *writer, req ReadRequest, log *slog.Logger) *Output {
	o := &Output{w: w, Log: log.WithGroup(req.Stream), stream: airbyte.Descriptor{Name: req.Stream, Namespace: req.namespace}}
	o.progress.log = o.Log
	o.ledger = &ledger{stream: o.stream, safe: req.state}
	if req.state == nil {
		o.ledger.safe = jsontext.Value(noPosition)
	}
	// Both names were decoded from JSON, so they can be quoted.
	o.prefix, _ = jsontext.AppendQuote([]byte(`{"type":"RECORD","record":{"stream":`), req.Stream)
	if req.namespace != nil {
		o.prefix, _ = jsontext.AppendQuote(append(o.prefix, `,"namespace":`...), *req.namespace)
	}
	o.prefix = append(o.prefix, `,"emitted_at":`...)
	return o
}

// Checkpoint emits a position from which a later read may resume. Flush the batches that hold
// the rows before that position first.
func (o *Output) Checkpoint(state any) error {
	text, err := json.Marshal(state, json.Deterministic(true))
	if err != nil {
		return err
	}
	o.running()
	return o.w.send(entry{ledger: o.ledger, state: text})
}

// Expect adds to the number of rows that the stream should bring, for ESTIMATE and the progress log.
func (o *Output) Expect(rows int64) { o.progress.expected.Add(rows) }

// RateLimited shows in Airbyte that the stream waits for the system's rate limit.
func (o *Output) RateLimited(until time.Time) {
	o.isLive.Store(false) // the next records end the wait with a plain RUNNING
	o.status(airbyte.Running, airbyte.Reason{Type: "RATE_LIMITED", RateLimited: airbyte.RateLimited{QuotaReset: until.UnixMilli()}})
}

func (o *Output) running() {
	if !o.isLive.Swap(true) {
		o.status(airbyte.Running)
	}
}

func (o *Output) status(status airbyte.Status, reasons ...airbyte.Reason) {
	o.w.trace(airbyte.Trace{Type: "STREAM_STATUS", StreamStatus: &airbyte.StreamStatus{Stream: o.stream, Status: status, Reasons: reasons}})
}

// settle repeats the last safe state if records have followed it, so that all are counted.
func (o *Output) settle(complete bool) {
	_ = o.w.send(entry{ledger: o.ledger, final: complete}) // a lost stdout fails the run at its close
}

func (o *Output) write(r *records) error {
	o.running()
	// An estimate needs bytes as well as rows, so it waits for rows to measure.
	if rows, changed := o.progress.add(r.count); changed {
		o.w.trace(airbyte.Trace{Type: "ESTIMATE", Estimate: &airbyte.Estimate{
			Descriptor: o.stream, Type: "STREAM", Rows: rows, Bytes: rows * int64(r.dataBytes/r.count),
		}})
	}
	return o.w.send(entry{ledger: o.ledger, records: r})
}
