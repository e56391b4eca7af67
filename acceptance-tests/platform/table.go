package platform

import (
	"maps"
	"slices"

	"github.com/tidwall/gjson"
)

// table is one stream in the destination.
type table struct {
	appended []Record
	byKey    map[string]Record
}

// load writes one sync's records.
func (t *table) load(s ConfiguredStream, records []Record, softDelete bool) {
	if !s.dedups() {
		t.appended = append(t.appended, records...)
		return
	}
	if t.byKey == nil {
		t.byKey = map[string]Record{}
	}
	cursor := s.Cursor()
	cursorType := s.Stream.columnType(cursor)
	for _, r := range records {
		key := s.KeyOf(r)
		stored, exists := t.byKey[key]
		if exists {
			order := cursorType.compare(valueAt(gjson.ParseBytes(r.Data), cursor), valueAt(gjson.ParseBytes(stored.Data), cursor))
			// A database breaks a full tie as it likes. Keeping the older row exposes a connector
			// that relies on arrival order.
			if order < 0 || order == 0 && r.EmittedAt <= stored.EmittedAt {
				continue
			}
		}
		t.byKey[key] = r
	}
	// A hard delete leaves no trace, so a later sync can bring the row back with any cursor.
	if !softDelete {
		maps.DeleteFunc(t.byKey, func(_ string, r Record) bool { return r.Get("_ab_cdc_deleted_at").Type != gjson.Null })
	}
}

func (t *table) rows() []Record {
	rows := slices.Clone(t.appended)
	for _, key := range slices.Sorted(maps.Keys(t.byKey)) {
		rows = append(rows, t.byKey[key])
	}
	return rows
}
