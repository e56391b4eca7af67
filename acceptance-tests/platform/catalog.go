package platform

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Stream is a stream as discover describes it.
type Stream struct {
	Name                    string          `json:"name"`
	Namespace               *string         `json:"namespace,omitempty"`
	JSONSchema              json.RawMessage `json:"json_schema"`
	SupportedSyncModes      []string        `json:"supported_sync_modes"`
	SourceDefinedCursor     *bool           `json:"source_defined_cursor,omitempty"`
	DefaultCursorField      []string        `json:"default_cursor_field,omitempty"`
	SourceDefinedPrimaryKey [][]string      `json:"source_defined_primary_key,omitempty"`
	IsResumable             *bool           `json:"is_resumable,omitempty"`
}

// Incremental reports whether the stream can be read incrementally.
func (s Stream) Incremental() bool { return slices.Contains(s.SupportedSyncModes, "incremental") }

// Catalog is a configured catalog.
type Catalog struct {
	Streams []ConfiguredStream `json:"streams"`
}

// ConfiguredStream is a stream with the user's choices.
type ConfiguredStream struct {
	Stream              Stream     `json:"stream"`
	SyncMode            string     `json:"sync_mode"`
	DestinationSyncMode string     `json:"destination_sync_mode"`
	CursorField         []string   `json:"cursor_field,omitempty"`
	PrimaryKey          [][]string `json:"primary_key,omitempty"`
}

// Key is the user's primary key, or else the source's.
func (s ConfiguredStream) Key() [][]string {
	if len(s.PrimaryKey) > 0 {
		return s.PrimaryKey
	}
	return s.Stream.SourceDefinedPrimaryKey
}

// Cursor is the path of the cursor, or nil in a full refresh.
func (s ConfiguredStream) Cursor() []string {
	switch {
	case s.SyncMode != "incremental":
		return nil
	case len(s.CursorField) > 0:
		return s.CursorField
	}
	return s.Stream.DefaultCursorField
}

// KeyOf returns a text that two records share exactly when a database finds their keys equal.
func (s ConfiguredStream) KeyOf(r Record) string {
	var key []byte
	data := gjson.ParseBytes(r.Data)
	for _, path := range s.Key() {
		switch v := valueAt(data, path); v.Type {
		case gjson.String:
			key = strconv.AppendQuote(key, v.Str)
		case gjson.Number:
			key = decimal(v).Append(key, 'G')
		default:
			key = append(key, v.String()...)
		}
		key = append(key, ',')
	}
	return string(key)
}

// Mode is a sync mode as Airbyte's UI offers it.
type Mode struct{ Source, Destination string }

// The modes. The zero Mode is the best that a stream supports: IncrementalDedup, or
// IncrementalAppend without a key, or else FullRefreshOverwrite.
var (
	IncrementalDedup     = Mode{"incremental", "append_dedup"}
	IncrementalAppend    = Mode{"incremental", "append"}
	FullRefreshOverwrite = Mode{"full_refresh", "overwrite"}
	FullRefreshAppend    = Mode{"full_refresh", "append"}
	FullRefreshDedup     = Mode{"full_refresh", "append_dedup"} // "Overwrite + Deduped"
)

// Select is a user's choice for one stream.
type Select struct {
	Stream string
	Mode   Mode
	// Fields are the columns to keep; none means all. As in Airbyte's UI, the _ab_cdc_ columns stay,
	// and so do the key and cursor of a mode that needs them.
	Fields []string
}

// Configure builds a configured catalog from discovered streams. No selection means every stream.
func Configure(streams []Stream, selection ...Select) (Catalog, error) {
	if len(selection) == 0 {
		for _, s := range streams {
			selection = append(selection, Select{Stream: s.Name})
		}
	}
	var catalog Catalog
	for _, choice := range selection {
		i := slices.IndexFunc(streams, func(s Stream) bool { return s.Name == choice.Stream })
		if i < 0 {
			return Catalog{}, fmt.Errorf("discover found no stream %q", choice.Stream)
		}
		configured, err := choice.configure(streams[i])
		if err != nil {
			return Catalog{}, fmt.Errorf("stream %s: %w", choice.Stream, err)
		}
		catalog.Streams = append(catalog.Streams, configured)
	}
	return catalog, nil
}

func (c Select) configure(stream Stream) (ConfiguredStream, error) {
	mode, keyed := c.Mode, len(stream.SourceDefinedPrimaryKey) > 0
	switch {
	case mode != Mode{}:
	case !stream.Incremental():
		mode = FullRefreshOverwrite
	case keyed:
		mode = IncrementalDedup
	default:
		mode = IncrementalAppend
	}
	s := ConfiguredStream{Stream: stream, SyncMode: mode.Source, DestinationSyncMode: mode.Destination}
	s.PrimaryKey, s.CursorField = s.Key(), s.Cursor()
	if !slices.Contains(stream.SupportedSyncModes, mode.Source) || s.dedups() && !keyed {
		return s, fmt.Errorf("it does not support %s with %s", mode.Source, mode.Destination)
	}
	if len(c.Fields) == 0 {
		return s, nil
	}
	keep := slices.Concat(c.Fields, s.CursorField)
	if s.dedups() {
		keep = append(keep, slices.Concat(s.PrimaryKey...)...)
	}
	var err error
	s.Stream.JSONSchema, err = selectFields(stream.JSONSchema, keep)
	return s, err
}

func (s ConfiguredStream) dedups() bool { return s.DestinationSyncMode == "append_dedup" }

func selectFields(schema json.RawMessage, keep []string) (json.RawMessage, error) {
	var keywords, properties map[string]json.RawMessage
	if err := json.Unmarshal(schema, &keywords); err != nil {
		return nil, err
	}
	err := json.Unmarshal(keywords["properties"], &properties)
	if err != nil {
		return nil, fmt.Errorf("its schema has no properties: %w", err)
	}
	for _, name := range keep {
		if properties[name] == nil {
			return nil, fmt.Errorf("it has no field %q", name)
		}
	}
	maps.DeleteFunc(properties, func(name string, _ json.RawMessage) bool {
		return !slices.Contains(keep, name) && !strings.HasPrefix(name, "_ab_cdc_")
	})
	if keywords["properties"], err = json.Marshal(properties); err != nil {
		return nil, err
	}
	return json.Marshal(keywords)
}
