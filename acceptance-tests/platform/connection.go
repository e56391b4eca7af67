package platform

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
)

// Connection joins a source to a destination, and keeps state and tables from sync to sync. Its
// fields may be changed between syncs. It is not safe for concurrent use.
type Connection struct {
	Connector Connector
	Catalog   Catalog
	// SoftDelete keeps a row whose _ab_cdc_deleted_at is set. By default dedup removes it.
	SoftDelete bool

	states map[string]State
	tables map[string]*table
	// staged holds the new table of each refreshed stream until a sync succeeds.
	staged map[string]*table
}

// Connect runs discover, and makes a connection of the selected streams, or of all.
func (c Connector) Connect(ctx context.Context, selection ...Select) (*Connection, error) {
	discovered := c.Discover(ctx)
	if err := discovered.Err(); err != nil {
		return nil, err
	}
	catalog, err := Configure(discovered.Streams, selection...)
	if err != nil {
		return nil, err
	}
	return NewConnection(c, catalog), nil
}

// NewConnection makes a connection with no state and empty tables.
func NewConnection(c Connector, catalog Catalog) *Connection {
	return &Connection{
		Connector: c, Catalog: catalog,
		states: map[string]State{}, tables: map[string]*table{}, staged: map[string]*table{},
	}
}

// Sync is Read without faults, then Commit.
func (c *Connection) Sync(ctx context.Context) *Result {
	result := c.Read(ctx, Faults{})
	c.Commit(result)
	return result
}

// Read runs the connector from the saved state, and keeps nothing: see Commit and CommitUpTo.
func (c *Connection) Read(ctx context.Context, faults Faults) *Result {
	for _, s := range c.Catalog.Streams {
		if s.SyncMode != "incremental" {
			delete(c.states, s.Stream.Name)
		}
	}
	var saved []State
	for _, name := range slices.Sorted(maps.Keys(c.states)) {
		saved = append(saved, c.states[name])
	}
	return c.Connector.Read(ctx, c.Catalog, StateFile(saved), faults)
}

// Commit keeps all of a read's state and rows. An overwrite or a refresh replaces its table only
// if the read succeeded.
func (c *Connection) Commit(r *Result) { c.commit(r.States, r.Records, r.Succeeded()) }

// CommitUpTo ends a sync as a failure of the destination, which acknowledged only the first
// checkpoints (from 0 to len(r.States)) of the read. The rows after them are kept or dropped.
func (c *Connection) CommitUpTo(r *Result, checkpoints int, keepLaterRows bool) {
	records := r.Records
	switch {
	case keepLaterRows:
	case checkpoints == 0:
		records = nil
	default:
		records = records[:r.States[checkpoints-1].RecordsBefore]
	}
	c.commit(r.States[:checkpoints], records, false)
}

func (c *Connection) commit(states []State, records []Record, succeeded bool) {
	for _, state := range states {
		c.states[state.Stream.Descriptor.Name] = state
	}
	kept := Result{Records: records}
	for _, s := range c.Catalog.Streams {
		name := s.Stream.Name
		target := c.staged[name]
		switch {
		case s.SyncMode != "incremental" && s.DestinationSyncMode != "append":
			target = &table{}
		case target == nil:
			if c.tables[name] == nil {
				c.tables[name] = &table{}
			}
			target = c.tables[name]
		}
		target.load(s, kept.RecordsOf(name), c.SoftDelete)
		if succeeded {
			c.tables[name] = target
			delete(c.staged, name)
		}
	}
}

// Refresh is "refresh and remove records": it forgets a stream's state, and the rows read from now
// on replace the table once a sync succeeds. For "retain records", use SetState with nil.
func (c *Connection) Refresh(stream string) {
	delete(c.states, stream)
	c.staged[stream] = &table{}
}

// Rows returns a stream's table: in key order under dedup, and otherwise in arrival order.
func (c *Connection) Rows(stream string) []Record {
	if t := c.tables[stream]; t != nil {
		return t.rows()
	}
	return nil
}

// State returns a stream's saved stream_state, or nil.
func (c *Connection) State(stream string) json.RawMessage { return c.states[stream].Stream.State }

// SetState replaces a stream's saved stream_state, as a user can in Airbyte. Nil deletes it.
func (c *Connection) SetState(stream string, streamState json.RawMessage) {
	delete(c.states, stream)
	if streamState == nil {
		return
	}
	var state State
	state.Stream.Descriptor.Name, state.Stream.State = stream, streamState
	for _, s := range c.Catalog.Streams {
		if s.Stream.Name == stream {
			state.Stream.Descriptor.Namespace = s.Stream.Namespace
		}
	}
	c.states[stream] = state
}

// StateFile is the --state file that Airbyte would make of these checkpoints: the last of each
// stream, or nil if there are none.
func StateFile(states []State) []byte {
	var entries [][]byte
	for i, state := range states {
		name := state.Stream.Descriptor.Name
		if slices.ContainsFunc(states[i+1:], func(s State) bool { return s.Stream.Descriptor.Name == name }) {
			continue
		}
		descriptor, _ := json.Marshal(state.Stream.Descriptor) // Strings always encode.
		entries = append(entries, slices.Concat([]byte(`{"type":"STREAM","stream":{"stream_descriptor":`), descriptor,
			[]byte(`,"stream_state":`), asStored(state.Stream.State), []byte(`}}`)))
	}
	if entries == nil {
		return nil
	}
	return slices.Concat([]byte("["), bytes.Join(entries, []byte(",")), []byte("]"))
}

// asStored reorders a state's keys, as Airbyte's JSONB column does. Broken JSON passes unchanged.
func asStored(state json.RawMessage) []byte {
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(state))
	decoder.UseNumber()
	if decoder.Decode(&tree) != nil {
		return state
	}
	stored, _ := json.Marshal(tree) // Decoded JSON always encodes.
	return stored
}
