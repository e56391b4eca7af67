package streams

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"airbyte-sap/protocol/failure"
	"airbyte-sap/protocol/source"
)

const stateVersion = 1

// state holds positions: all that happened before each has been written. Numbers are epoch
// milliseconds on SAP's clock. The watermark has its cursor's name and type, as Airbyte's tests expect.
type state struct {
	Version int    `json:"version"`
	Site    string `json:"site"`

	// Updated is 0 until the first window of a first sync is finished.
	Updated *int64    `json:"lastUpdatedTimestamp,omitzero"`
	Event   time.Time `json:"event_timestamp,omitzero"`
	// UndatedPending is set until a first sync has read the rows that have no timestamp.
	UndatedPending bool `json:"undated_pending,omitzero"`

	// Only accounts has these. One that is missing starts at Updated.
	Login          int64 `json:"lastLoginTimestamp,omitzero"`
	FeedDeletions  int64 `json:"deletions_in_feed,omitzero"`
	AuditDeletions int64 `json:"deletions_in_audit_log,omitzero"`
}

// loadState returns a state without positions for a first sync or a full refresh.
func (r *reading) loadState() (*state, error) {
	sum := sha256.Sum256([]byte(r.client.APIKey))
	site := hex.EncodeToString(sum[:8])
	var s state
	found, err := r.req.State(stateVersion, &s)
	switch {
	case err != nil:
		return nil, err
	case s.Site != "" && s.Site != site: // a state written by hand need not name its site
		return nil, failure.Config("The saved state belongs to another site than this api_key").
			Fix("Restore the api_key, or make a new connection for the new site. %s", source.RefreshAdvice)
	case found && r.stream.cursor == updatedAt && s.Updated == nil, found && r.stream.cursor == eventAt && s.Event.IsZero():
		return nil, source.CorruptState("it has no " + r.stream.cursor)
	case min(s.watermark(), s.Login, s.FeedDeletions, s.AuditDeletions) < 0:
		return nil, source.CorruptState("it has a negative position")
	}
	s.Version, s.Site = stateVersion, site
	return &s, nil
}

func (s *state) watermark() int64 {
	if s.Updated == nil {
		return 0
	}
	return *s.Updated
}

// checkpoint emits the state. A full refresh has none to keep.
func (r *reading) checkpoint(s *state) error {
	if !r.req.Incremental {
		return nil
	}
	return r.out.Checkpoint(s)
}

// warnIfAhead explains why a sync brings nothing.
func (r *reading) warnIfAhead(position, now time.Time) {
	if position.After(now) {
		r.out.Log.Warn("The saved position, " + position.UTC().Format(time.RFC3339) + ", is ahead of SAP's clock, so there is nothing to read. " +
			source.RefreshAdvice)
	}
}
