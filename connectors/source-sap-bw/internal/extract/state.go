package extract

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"airbyte-sap/protocol/failure"
	"airbyte-sap/protocol/source"
)

const stateVersion = 1

// state is saved only when an extraction has succeeded. It has exactly one of Queue and Delta.
type state struct {
	Version  int          `json:"version"`
	Settings fingerprint  `json:"settings"`
	Cursor   int64        `json:"_ab_cdc_cursor"`
	Queue    *queueState  `json:"queue,omitzero"`
	Delta    *columnState `json:"column_delta,omitzero"`
}

type queueState struct {
	Token string `json:"token"`
	// Zone is how many seconds the clock in SAP's tokens is ahead of UTC, as measured on a new one.
	Zone int64 `json:"token_clock_offset"`
}

type columnState struct {
	ID string `json:"id"`
	// Host is a hash. Another system refuses a queue's token, but would take a watermark.
	Host    string   `json:"host"`
	Columns []string `json:"columns"`
	// Watermarks are by column. One that has had no value yet is missing.
	Watermarks map[string]string `json:"watermarks"`
	// Blank is set once a row had no value in any of the columns.
	Blank bool `json:"blank_rows,omitzero"`
	// Beyond has, by column, how many rows of each value above the watermark were delivered. Only a stream without a key keeps it.
	Beyond map[string]map[string]int `json:"delivered_beyond,omitempty"`
}

// fingerprint has a hash of each setting that decides which rows the table holds. Fields that SAP
// adds or that are deselected in Airbyte are in none of them.
type fingerprint struct {
	Client   string `json:"client"`
	Provider string `json:"provider"`
	Filters  string `json:"filters"`
	Columns  string `json:"columns"`
	Key      string `json:"key"`
}

func hash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(parts)), "\n")))
	return hex.EncodeToString(sum[:6])
}

func (r *reading) fingerprint() fingerprint {
	return fingerprint{
		Client: hash(r.client.Client), Provider: hash(strings.ToUpper(r.set.Service + "/" + r.set.Name)),
		Filters: hash(r.filter().String()), Columns: hash(r.names(r.chosen)...), Key: hash(r.names(r.key)...),
	}
}

const startAgain = "refresh the stream and remove its records: keeping them would double sums and leave stale rows."

// mismatch is the error for a state that other settings made.
func mismatch(what string) error {
	return failure.Config("The saved state was made with %s", what).Fix("Undo the change, or " + startAgain)
}

// loadState returns nil when the stream starts afresh.
func (r *reading) loadState() (*state, error) {
	var s state
	if found, err := r.req.State(stateVersion, &s); !found {
		return nil, err
	}
	r.cursor = max(r.cursor, s.Cursor)
	switch {
	case (s.Queue == nil) == (s.Delta == nil), s.Queue != nil && !validToken.MatchString(s.Queue.Token):
		return nil, source.CorruptState("it has no position")
	case r.hasQueue != (s.Queue != nil):
		return nil, mismatch("the other kind of delta (SAP's queue, or delta_settings)")
	case s.Delta != nil && s.Delta.ID != r.Delta.ID:
		r.out.Log.Warn("delta_settings has a new ID, so all rows are read again. To clear the old ones, " + startAgain)
		return nil, nil
	}
	saved, now := s.Settings, r.fingerprint()
	for _, setting := range []struct{ saved, now, what string }{
		{saved.Client, now.Client, "another client"},
		{saved.Provider, now.Provider, "another InfoProvider or service"},
		{saved.Filters, now.Filters, "other filters or another row_filter"},
		{saved.Columns, now.Columns, "another columns setting"},
		{saved.Key, now.Key, "another key"},
	} {
		if setting.saved != setting.now {
			return nil, mismatch(setting.what)
		}
	}
	r.isResumed = true
	return &s, nil
}

func (r *reading) save(s state) error {
	s.Version, s.Settings, s.Cursor = stateVersion, r.fingerprint(), r.cursor
	return r.out.Checkpoint(s)
}
