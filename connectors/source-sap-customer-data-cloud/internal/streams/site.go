package streams

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"airbyte-sap/connectors/source-sap-customer-data-cloud/internal/gigya"
	"airbyte-sap/protocol/airbyte"
	"airbyte-sap/protocol/failure"
	"airbyte-sap/protocol/source"
)

// Site is a Customer Data Cloud site as a source.Source.
type Site struct {
	Client *gigya.Client
	// Start leaves out what last changed before it, unless it is zero.
	Start time.Time
	// Lag and AuditLag are how far a position stays behind SAP's clock, since a write takes a
	// while to become searchable.
	Lag, AuditLag   time.Duration
	NativeJSON      bool
	DetectDeletions bool
	DataStoreTypes  []string
	// Scrub hides the connector's own credentials in text.
	Scrub func(string) string

	expected       atomic.Int64
	warnedOfBudget atomic.Bool
}

func (s *Site) streams() []stream {
	all := []stream{accounts, emailAccounts, communications, auditLog, consentStatements, schemaFields}
	for _, name := range s.DataStoreTypes {
		if st := dataStore(name); !slices.ContainsFunc(all, named(st.name)) {
			all = append(all, st)
		}
	}
	return all
}

func named(name string) func(stream) bool {
	return func(st stream) bool { return strings.EqualFold(st.name, name) }
}

// Concurrency lets the four large streams run together. The search budget is what limits them.
func (s *Site) Concurrency() int { return 4 }

// Discover needs no request: a site's own fields lie inside the containers.
func (s *Site) Discover(context.Context) ([]airbyte.Stream, error) {
	var described []airbyte.Stream
	for _, st := range s.streams() {
		described = append(described, s.describe(st))
	}
	return described, nil
}

// Read reads one stream.
func (s *Site) Read(ctx context.Context, req source.ReadRequest, out *source.Output) error {
	all := s.streams()
	i := slices.IndexFunc(all, named(req.Stream))
	switch {
	case i < 0:
		return failure.Config("This source has no such stream").
			Fix("Refresh the connection's schema, or make the catalog again. A Data Store type must be listed in data_store_types.")
	case req.Incremental && all[i].cursor == "":
		return failure.Config("It cannot be read incrementally").Fix("Choose full refresh for it.")
	}
	r := &reading{site: s, client: s.Client.Observed(out.Log, out.RateLimited), stream: all[i], req: req, out: out}
	r.plan, r.asked = s.plan(r.stream, req)
	return r.stream.read(r, ctx)
}
