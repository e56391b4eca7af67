package airbyte

// SyncMode is how a stream is read.
type SyncMode string

// The sync modes.
const (
	FullRefresh SyncMode = "full_refresh"
	Incremental SyncMode = "incremental"
)

// DeletedAt is the column by which a deduplicating destination removes a row.
const DeletedAt = "_ab_cdc_deleted_at"

// Catalog is the answer to discover.
type Catalog struct {
	Streams []Stream `json:"streams"`
}

// Stream describes one table that a source offers.
type Stream struct {
	Name                string     `json:"name"`
	Schema              Schema     `json:"json_schema"`
	SyncModes           []SyncMode `json:"supported_sync_modes"`
	SourceDefinedCursor bool       `json:"source_defined_cursor,omitzero"`
	Cursor              []string   `json:"default_cursor_field,omitempty"`
	PrimaryKey          [][]string `json:"source_defined_primary_key,omitempty"`
	Resumable           bool       `json:"is_resumable"`
}

// NewStream describes a stream. With a cursor it can be read incrementally. A full refresh is
// never resumable: it starts again.
func NewStream(name string, schema Schema, key []string, cursor string) Stream {
	s := Stream{Name: name, Schema: schema, SyncModes: []SyncMode{FullRefresh}}
	for _, column := range key {
		s.PrimaryKey = append(s.PrimaryKey, []string{column})
	}
	if cursor != "" {
		s.SyncModes = append(s.SyncModes, Incremental)
		s.SourceDefinedCursor, s.Cursor = true, []string{cursor}
	}
	return s
}

// ConfiguredCatalog is the choice of streams that read takes.
type ConfiguredCatalog struct {
	Streams []ConfiguredStream `json:"streams"`
}

// ConfiguredStream is a stream with the way to sync it.
type ConfiguredStream struct {
	Stream              Stream     `json:"stream"`
	SyncMode            SyncMode   `json:"sync_mode"`
	DestinationSyncMode string     `json:"destination_sync_mode"`
	Cursor              []string   `json:"cursor_field,omitempty"`
	PrimaryKey          [][]string `json:"primary_key,omitempty"`
}

// Configure picks the modes that Airbyte itself would: incremental where the stream allows it,
// deduplicated where it has a key.
func (s Stream) Configure(fullRefresh bool) ConfiguredStream {
	c := ConfiguredStream{Stream: s, SyncMode: FullRefresh, DestinationSyncMode: "overwrite", PrimaryKey: s.PrimaryKey}
	if fullRefresh || len(s.Cursor) == 0 {
		return c
	}
	c.SyncMode, c.Cursor, c.DestinationSyncMode = Incremental, s.Cursor, "append"
	if len(s.PrimaryKey) > 0 {
		c.DestinationSyncMode = "append_dedup"
	}
	return c
}
