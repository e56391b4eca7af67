// Package airbyte holds the data types of the Airbyte protocol, as far as a source uses them.
package airbyte

import "github.com/go-json-experiment/json/jsontext"

// Message is one line of a connector's output. RECORD is missing on purpose: a row stays raw
// JSON, and package source frames it without this type.
type Message struct {
	Type             string            `json:"type"`
	Log              *Log              `json:"log,omitzero"`
	Spec             jsontext.Value    `json:"spec,omitzero"`
	ConnectionStatus *ConnectionStatus `json:"connectionStatus,omitzero"`
	Catalog          *Catalog          `json:"catalog,omitzero"`
	State            *State            `json:"state,omitzero"`
	Trace            *Trace            `json:"trace,omitzero"`
}

// Log is a line for the sync's log.
type Log struct {
	Level   string `json:"level"`
	Message string `json:"message"`
}

// ConnectionStatus is the answer to check.
type ConnectionStatus struct {
	Status  string `json:"status"`
	Message string `json:"message,omitempty"`
}

// Descriptor names a stream.
type Descriptor struct {
	Name      string  `json:"name"`
	Namespace *string `json:"namespace,omitzero"` // echoed as the catalog has it, even when blank
}

// State is a checkpoint of one stream.
type State struct {
	Type        string       `json:"type"`
	Stream      *StreamState `json:"stream"`
	SourceStats *Stats       `json:"sourceStats,omitzero"`
}

// StreamState is a stream's position, which only its connector can read.
type StreamState struct {
	Descriptor Descriptor     `json:"stream_descriptor"`
	State      jsontext.Value `json:"stream_state"`
}

// Stats counts a stream's records since its previous State.
type Stats struct {
	RecordCount jsontext.Value `json:"recordCount"` // raw, as the protocol asks for a decimal point
}

// Change reports a value that did not arrive as the source holds it.
type Change struct {
	Field  string `json:"field"`
	Change string `json:"change"`
	Reason string `json:"reason"`
}

// Trace tells the platform how a sync is going.
type Trace struct {
	Type         string        `json:"type"`
	EmittedAt    int64         `json:"emitted_at"`
	Error        *ErrorTrace   `json:"error,omitzero"`
	Estimate     *Estimate     `json:"estimate,omitzero"`
	StreamStatus *StreamStatus `json:"stream_status,omitzero"`
}

// ErrorTrace is the reason that a command or a stream failed.
type ErrorTrace struct {
	Message         string      `json:"message"`
	InternalMessage string      `json:"internal_message,omitempty"`
	StackTrace      string      `json:"stack_trace,omitempty"`
	FailureType     string      `json:"failure_type"`
	Stream          *Descriptor `json:"stream_descriptor,omitzero"`
}

// Estimate is the expected size of a stream. The platform needs both numbers.
type Estimate struct {
	Descriptor
	Type  string `json:"type"`
	Rows  int64  `json:"row_estimate"`
	Bytes int64  `json:"byte_estimate"`
}

// Status is a stage in a stream's read.
type Status string

// The stages, in their order. A read ends with one of the last two.
const (
	Started    Status = "STARTED"
	Running    Status = "RUNNING"
	Complete   Status = "COMPLETE"
	Incomplete Status = "INCOMPLETE"
)

// StreamStatus announces a stage.
type StreamStatus struct {
	Stream  Descriptor `json:"stream_descriptor"`
	Status  Status     `json:"status"`
	Reasons []Reason   `json:"reasons,omitempty"`
}

// Reason says why a running stream is waiting.
type Reason struct {
	Type        string      `json:"type"`
	RateLimited RateLimited `json:"rate_limited"`
}

// RateLimited says when the wait ends, in epoch milliseconds.
type RateLimited struct {
	QuotaReset int64 `json:"quota_reset"`
}
