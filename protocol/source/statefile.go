package source

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"airbyte-sap/protocol/airbyte"
)

// stateEntry is an element of Airbyte's state file, or a message that an earlier read printed.
type stateEntry struct {
	Type   string               `json:"type"`
	Stream *airbyte.StreamState `json:"stream"`
	State  *stateEntry          `json:"state"`
	Rest   map[string]ignored   `json:",embed"`
}

// loadStates hands each incremental stream its last state in the file. A full refresh gets none.
func loadStates(path string, requests []ReadRequest) error {
	file := inputFile{kind: "state", path: path, limit: maxStateBytes,
		advice: "Pass Airbyte's state file, or the STATE lines of an earlier read as they were printed. " +
			"To read everything again, leave --state out."}
	text, err := file.read()
	if err != nil {
		return err
	}
	byName := map[string]*ReadRequest{}
	for i := range requests {
		if requests[i].Incremental {
			byName[strings.ToLower(requests[i].Stream)] = &requests[i]
		}
	}
	// One value at a time, whether they stand in a list or on lines: a long run prints many.
	dec := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true))
	for {
		var entry stateEntry
		if kind := dec.PeekKind(); kind == ']' || kind == '[' && dec.StackDepth() == 0 {
			_, err = dec.ReadToken()
		} else {
			err = json.UnmarshalDecode(dec, &entry)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return file.malformed(text, err)
		}
		state, ok := entry.streamState()
		if !ok {
			return file.refuse("holds something other than the per-stream states that this connector emits")
		}
		// Names are unique in a catalog, and a replayed state may lack its namespace.
		if req := byName[strings.ToLower(strings.TrimSpace(state.Descriptor.Name))]; req != nil {
			req.state = unlessEmpty(state.State)
		}
	}
}

// streamState returns a zero state for an entry that is rightly there and holds none.
func (e stateEntry) streamState() (state airbyte.StreamState, ok bool) {
	switch strings.ToUpper(strings.TrimSpace(e.Type)) {
	case "STATE":
		if e.State == nil || e.State.Stream == nil {
			return state, false
		}
		return e.State.streamState()
	case "STREAM":
		if e.Stream == nil {
			return state, false
		}
		return *e.Stream, e.Stream.Descriptor.Name != ""
	case "RECORD", "LOG", "TRACE":
		return state, true
	}
	return state, e.Type == "" && e.Stream == nil && e.State == nil && len(e.Rest) == 0
}

func unlessEmpty(state jsontext.Value) jsontext.Value {
	if state.Compact() != nil || string(state) == "null" || string(state) == noPosition {
		return nil
	}
	return state
}
