// Package source runs an Airbyte source connector: its commands, the validation of its config,
// the scheduling of its streams, and the one writer of stdout.
//
// A connector supplies a spec and a [Source], and its main function calls [Main]. One rule holds
// the rest together: a checkpoint is a promise that everything before it has been written.
package source

import (
	"context"
	"log/slog"

	"github.com/go-json-experiment/json"

	"airbyte-sap/protocol/airbyte"
)

// Connector is a program that answers spec, check, discover and read.
type Connector struct {
	Name    string
	Version string
	// Spec is a ConnectorSpecification. It is the one source of config keys, defaults and ranges,
	// and says which values are secret.
	Spec []byte
	// Open makes a Source from a valid config. It does no I/O.
	Open func(Setup) (Source, error)
}

// Setup is what a Source is made from.
type Setup struct {
	// Log turns into LOG messages. It blocks while the destination is slow.
	Log *slog.Logger
	// Secrets knows the config's secrets already. A Source adds those that it derives or is given.
	Secrets *Secrets
	config  []byte
}

// Config decodes the config: cleaned, valid against the spec, and with its defaults filled in.
func (s Setup) Config(into any) error { return json.Unmarshal(s.config, into) }

// Source is one configured connection to a system. Its errors should come from package failure,
// and each method should return soon after its context ends.
type Source interface {
	// Check proves that a sync can work. The note is for the user, and may be empty.
	Check(ctx context.Context) (note string, err error)
	// Discover lists the streams.
	Discover(ctx context.Context) ([]airbyte.Stream, error)
	// Read reads one stream from its saved position, and runs beside reads of other streams.
	// Resuming from any checkpoint that it emits must lose no row, and a nil error means that
	// every row was written. It must not use out after it returns.
	Read(ctx context.Context, req ReadRequest, out *Output) error
	// Concurrency is how many calls of Read may run at once, at least 1.
	Concurrency() int
}
