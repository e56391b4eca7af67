package source

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"airbyte-sap/protocol/airbyte"
	"airbyte-sap/protocol/failure"
)

// ReadRequest is what the catalog and the state file say of one stream.
type ReadRequest struct {
	Stream      string
	Incremental bool
	// Deduplicated means that the destination keeps only the last row of each key.
	Deduplicated bool

	namespace *string
	fields    map[string]ignored
	state     jsontext.Value
}

// Selected reports whether the user wants the column.
func (r ReadRequest) Selected(column string) bool {
	_, ok := r.fields[column]
	return ok || len(r.fields) == 0 // a catalog written by hand may leave the schema out
}

// SelectedKey is Selected for a key or cursor, which only a plain full refresh can do without.
func (r ReadRequest) SelectedKey(column string) bool {
	return r.Incremental || r.Deduplicated || r.Selected(column)
}

// ignored is a JSON value that is checked and dropped.
type ignored struct{}

func (*ignored) UnmarshalJSONFrom(dec *jsontext.Decoder) error { return dec.SkipValue() }

const makeCatalog = "Make one with the catalog command, or refresh the connection's schema in Airbyte."

// loadCatalog reads only what steers a source, so that whatever else a platform adds is harmless.
func loadCatalog(path string) ([]ReadRequest, error) {
	var catalog struct {
		Streams []struct {
			SyncMode    string `json:"sync_mode"`
			Destination string `json:"destination_sync_mode"`
			Stream      struct {
				airbyte.Descriptor
				Schema struct {
					Properties map[string]ignored `json:"properties"`
				} `json:"json_schema"`
			} `json:"stream"`
		} `json:"streams"`
	}
	file := inputFile{kind: "catalog", path: path, limit: maxCatalogBytes, advice: makeCatalog}
	if err := file.decode(&catalog); err != nil {
		return nil, err
	}
	if len(catalog.Streams) == 0 {
		return nil, file.refuse("selects no streams (the output of discover is not a configured catalog)")
	}
	var requests []ReadRequest
	seen := map[string]bool{}
	for i, entry := range catalog.Streams {
		name := strings.TrimSpace(entry.Stream.Name)
		mode := airbyte.SyncMode(strings.ToLower(strings.TrimSpace(entry.SyncMode)))
		switch {
		case name == "":
			return nil, file.refuse(fmt.Sprintf("has no stream.name in entry %d", i+1))
		case seen[strings.ToLower(name)]:
			return nil, file.refuse(fmt.Sprintf("lists stream %q twice", name))
		case mode != airbyte.FullRefresh && mode != airbyte.Incremental:
			return nil, failure.Config("The catalog gives stream %q the sync_mode %q", name, entry.SyncMode).
				Fix("Use %s or %s.", airbyte.FullRefresh, airbyte.Incremental)
		}
		seen[strings.ToLower(name)] = true
		requests = append(requests, ReadRequest{
			Stream: name, Incremental: mode == airbyte.Incremental, Deduplicated: fold(entry.Destination) == "append_dedup",
			namespace: entry.Stream.Namespace, fields: entry.Stream.Schema.Properties,
		})
	}
	return requests, nil
}

// RefreshAdvice is the way out of a state that cannot be used.
const RefreshAdvice = "To start again, refresh the stream and remove its records " +
	"(without Airbyte: empty its table, and leave the stream out of the state file)."

// State decodes the stream's saved state, and reports whether there was one. The state is a JSON
// object with a "version". One that is newer than version, or that has a field which into lacks,
// is an error: guessing at it could skip rows.
func (r ReadRequest) State(version int, into any) (found bool, err error) {
	if r.state == nil {
		return false, nil
	}
	var head struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(r.state, &head); err != nil {
		return false, CorruptState(describeJSONError(err))
	}
	if head.Version > version {
		return false, failure.Config("The saved state has format version %d, and this connector reads up to %d", head.Version, version).
			Fix("Use the newer connector that wrote it. %s", RefreshAdvice)
	}
	if err := json.Unmarshal(r.state, into, json.RejectUnknownMembers(true)); err != nil {
		return false, CorruptState(describeJSONError(err))
	}
	return true, nil
}

// CorruptState is the error for a saved state that makes no sense.
func CorruptState(why string) error {
	return failure.Config("The saved state is corrupt: %s", why).
		Fix("Restore the state as the connector emitted it. %s", RefreshAdvice)
}
