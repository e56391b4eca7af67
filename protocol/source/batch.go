package source

import (
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"airbyte-sap/protocol/airbyte"
)

// batchBytes makes writes large, and changes of stream (each costs a STATE) rare.
const batchBytes = 256 << 10

// Batch gathers one goroutine's records into large writes.
type Batch struct {
	out     *Output
	records *records
	head    []byte // of each line in records, up to its data
}

// records are whole RECORD lines on their way to the writer.
type records struct {
	lines            []byte
	count, dataBytes int
}

var recordsPool = sync.Pool{New: func() any { return &records{lines: make([]byte, 0, batchBytes+batchBytes/8)} }}

func (r *records) release() {
	if cap(r.lines) <= 2*batchBytes { // one huge row must not keep its memory
		*r = records{lines: r.lines[:0]}
		recordsPool.Put(r)
	}
}

// Batch returns an empty batch. It is not safe for concurrent use: take one for each goroutine.
func (o *Output) Batch() *Batch { return &Batch{out: o} }

// Add copies a record: a JSON object in UTF-8 on one line. nulled names its columns whose values
// did not fit and were replaced by null. A full batch flushes itself.
func (b *Batch) Add(data []byte, nulled ...string) error {
	if b.records == nil {
		b.records = recordsPool.Get().(*records)
		b.head = strconv.AppendInt(append(b.head[:0], b.out.prefix...), time.Now().UnixMilli(), 10)
		b.head = append(b.head, `,"data":`...)
	}
	r := b.records
	var meta []byte
	if len(nulled) > 0 {
		changes, err := json.Marshal(b.out.nulled(nulled))
		if err != nil {
			return err
		}
		meta = fmt.Appendf(nil, `,"meta":{"changes":%s}`, changes)
	}
	r.lines = append(r.lines, b.head...)
	r.lines = append(r.lines, data...)
	r.lines = append(r.lines, meta...)
	r.lines = append(r.lines, "}}\n"...)
	r.count++
	r.dataBytes += len(data)
	if len(r.lines) >= batchBytes {
		return b.Flush()
	}
	return nil
}

// Flush puts the batch's records in line for stdout, ahead of any later checkpoint.
func (b *Batch) Flush() error {
	r := b.records
	if r == nil {
		return nil
	}
	b.records = nil
	return b.out.write(r)
}

// nulled describes values that did not fit, and warns once for each column.
func (o *Output) nulled(columns []string) []airbyte.Change {
	changes := make([]airbyte.Change, len(columns))
	for i, column := range columns {
		changes[i] = airbyte.Change{Field: column, Change: "NULLED", Reason: "SOURCE_SERIALIZATION_ERROR"}
		if _, warned := o.warned.LoadOrStore(column, true); !warned {
			o.Log.Warn("Column " + column + " has values that do not fit its type. They arrive as null, and _airbyte_meta marks those rows.")
		}
	}
	return changes
}
