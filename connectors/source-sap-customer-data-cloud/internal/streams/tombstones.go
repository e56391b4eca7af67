package streams

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"airbyte-sap/connectors/internal/rows"
	"airbyte-sap/connectors/source-sap-customer-data-cloud/internal/gigya"
)

const (
	uidsPerSearch = 100
	// maxRemembered bounds the memory of a mass deletion. Past it, a tombstone may come twice.
	maxRemembered = 50_000
)

// tombstones checks suspects against search, in batches. Nothing else may erase an account.
type tombstones struct {
	*changes
	suspects, renamed []string
	known             map[suspicion]bool
}

type suspicion struct {
	uid     string
	renamed bool
}

func newTombstones(c *changes) *tombstones {
	return &tombstones{changes: c, known: map[suspicion]bool{}}
}

// suspect notes the UIDs of one event. newUID is where the account went, if it was renamed.
func (t *tombstones) suspect(newUID string, uids ...string) {
	if t.isNews(suspicion{newUID, true}) {
		t.renamed = append(t.renamed, newUID)
	}
	for _, id := range uids {
		if id != newUID && t.isNews(suspicion{id, false}) {
			t.suspects = append(t.suspects, id)
		}
	}
}

func (t *tombstones) isNews(s suspicion) bool {
	if s.uid == "" || t.known[s] {
		return false
	}
	if len(t.known) >= maxRemembered {
		clear(t.known)
	}
	t.known[s] = true
	return true
}

// settleFull settles once there is a search's worth.
func (t *tombstones) settleFull(ctx context.Context) error {
	if max(len(t.suspects), len(t.renamed)) < uidsPerSearch {
		return nil
	}
	return t.settle(ctx)
}

func (t *tombstones) settle(ctx context.Context) error {
	// A rename may not move lastUpdatedTimestamp, and the person would vanish with the old UID.
	for uids := range slices.Chunk(t.searchable(t.renamed), uidsPerSearch) {
		if err := t.emit(ctx, t.query(anyOf(uids), t.unread()), nil); err != nil {
			return err
		}
	}
	for uids := range slices.Chunk(t.searchable(t.suspects), uidsPerSearch) {
		if err := t.bury(ctx, uids); err != nil {
			return err
		}
	}
	t.suspects, t.renamed = nil, nil
	return nil
}

func (t *tombstones) searchable(uids []string) []string {
	return slices.DeleteFunc(uids, func(id string) bool {
		_, ok := gigya.Quote(id)
		if !ok {
			t.out.Log.Warn(fmt.Sprintf("The account %q may have been deleted or renamed, but a search cannot spell its UID. "+
				"Check it in the Console, or refresh the stream and remove its records.", id))
		}
		return !ok
	})
}

func anyOf(uids []string) gigya.Condition {
	literals := make([]gigya.Literal, len(uids))
	for i, id := range uids {
		literals[i], _ = gigya.Quote(id)
	}
	return gigya.In(uid, literals...)
}

var uidPlan = rows.NewPlan(rows.Column{Name: uid, Convert: rows.Text, Key: true})

// tombstone has the cap as its cursor: above the account's last row, and not above a later one.
type tombstone struct {
	UID       string    `json:"UID"`
	Cursor    int64     `json:"lastUpdatedTimestamp"`
	DeletedAt time.Time `json:"_ab_cdc_deleted_at"`
}

// bury emits a tombstone for each UID that a complete search does not find.
func (t *tombstones) bury(ctx context.Context, uids []string) error {
	living := map[string]bool{}
	err := t.client.Scroll(ctx, gigya.Scroll{
		Query: gigya.Query{Table: gigya.Accounts, Fields: []string{uid}, Where: anyOf(uids)}, Plan: uidPlan,
		Page: func() error { return nil },
		Row: func(row *rows.Row) error {
			living[string(rows.Unquote(row.Raw(0)))] = true
			_, _, err := row.Rewrite() // a row without its UID could be any of them
			return err
		},
	})
	if err != nil {
		return err
	}
	batch := t.out.Batch()
	for _, id := range uids {
		if living[id] {
			continue
		}
		data, err := json.Marshal(tombstone{id, t.limit, time.UnixMilli(t.limit).UTC()})
		if err != nil {
			return err
		}
		if err := batch.Add(data); err != nil {
			return err
		}
	}
	return batch.Flush()
}
