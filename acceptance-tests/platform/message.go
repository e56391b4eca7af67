package platform

import (
	"encoding/json"

	"github.com/tidwall/gjson"
)

// Message is one line of a connector's output. The field that Type names is set, unless the line
// was too broken to read: then Type is empty.
type Message struct {
	Type    string          `json:"type"`
	Record  *Record         `json:"record"`
	State   *State          `json:"state"`
	Log     *Log            `json:"log"`
	Trace   *Trace          `json:"trace"`
	Spec    json.RawMessage `json:"spec"`
	Status  *Status         `json:"connectionStatus"`
	Catalog *struct {
		Streams []Stream `json:"streams"`
	} `json:"catalog"`
}

// Descriptor identifies a stream.
type Descriptor struct {
	Name      string  `json:"name"`
	Namespace *string `json:"namespace,omitempty"`
}

// Record is one row, with its data exactly as printed.
type Record struct {
	Stream    string          `json:"stream"`
	Namespace *string         `json:"namespace"`
	Data      json.RawMessage `json:"data"`
	EmittedAt int64           `json:"emitted_at"`
	Meta      struct {
		Changes []Change `json:"changes"`
	} `json:"meta"`
}

// Get returns a top-level column. Its Raw field keeps a number exact.
func (r Record) Get(column string) gjson.Result {
	return gjson.GetBytes(r.Data, gjson.Escape(column))
}

// Change reports a value that the connector had to alter.
type Change struct {
	Field  string `json:"field"`
	Change string `json:"change"`
	Reason string `json:"reason"`
}

// State is a checkpoint.
type State struct {
	Type   string `json:"type"`
	Stream struct {
		Descriptor Descriptor      `json:"stream_descriptor"`
		State      json.RawMessage `json:"stream_state"`
	} `json:"stream"`
	SourceStats struct {
		RecordCount *float64 `json:"recordCount"`
	} `json:"sourceStats"`
	// RecordsBefore is how many of Result.Records came before it.
	RecordsBefore int `json:"-"`
}

// Log is a LOG message.
type Log struct {
	Level   string `json:"level"`
	Message string `json:"message"`
}

// Status is the answer to check.
type Status struct {
	Status  string `json:"status"`
	Message string `json:"message"`
}

// Trace is a TRACE message. The field that Type names is set.
type Trace struct {
	Type         string        `json:"type"`
	EmittedAt    float64       `json:"emitted_at"`
	Error        *Failure      `json:"error"`
	Estimate     *Estimate     `json:"estimate"`
	StreamStatus *StreamStatus `json:"stream_status"`
}

// Failure is an ERROR trace.
type Failure struct {
	Message         string      `json:"message"`
	InternalMessage string      `json:"internal_message"`
	FailureType     string      `json:"failure_type"`
	Stream          *Descriptor `json:"stream_descriptor"`
}

// Estimate is an ESTIMATE trace.
type Estimate struct {
	Descriptor
	Type  string `json:"type"`
	Rows  *int64 `json:"row_estimate"`
	Bytes *int64 `json:"byte_estimate"`
}

// StreamStatus is a STREAM_STATUS trace.
type StreamStatus struct {
	Stream  Descriptor `json:"stream_descriptor"`
	Status  string     `json:"status"`
	Reasons []struct {
		Type        string `json:"type"`
		RateLimited struct {
			QuotaReset int64 `json:"quota_reset"`
		} `json:"rate_limited"`
	} `json:"reasons"`
}
