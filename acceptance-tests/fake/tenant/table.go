package tenant

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// table holds a source twice: as it is, and as search has caught up with it.
type table struct {
	slots   map[string]*slot
	pending []write
	indexes map[string]*index // by field; built on first use, then kept in step
}

// slot is everything under one key. A nil row is a deleted one.
type slot struct {
	key                   string
	truth, shown          *row
	version, shownVersion int
}

type write struct {
	slot    *slot
	row     *row
	version int
	due     time.Time
}

func newTable() *table {
	return &table{slots: map[string]*slot{}, indexes: map[string]*index{}}
}

func (tb *table) get(key string) *row {
	if s := tb.slots[key]; s != nil {
		return s.truth
	}
	return nil
}

// put changes the truth now, and search at due, or at once if that is zero.
func (tb *table) put(key string, r *row, due time.Time) {
	s := tb.slots[key]
	if s == nil {
		s = &slot{key: key}
		tb.slots[key] = s
	}
	if r != nil {
		r.slot, r.rank = s, hash(key)
	}
	s.truth = r
	s.version++
	if w := (write{s, r, s.version, due}); due.IsZero() {
		tb.show(w)
	} else {
		tb.pending = append(tb.pending, w)
	}
}

func (tb *table) settle(now time.Time) {
	tb.pending = slices.DeleteFunc(tb.pending, func(w write) bool {
		if w.due.After(now) {
			return false
		}
		tb.show(w)
		return true
	})
}

func (tb *table) show(w write) {
	s := w.slot
	if w.version < s.shownVersion {
		return
	}
	for _, ix := range tb.indexes {
		ix.replace(s.shown, w.row)
	}
	s.shown, s.shownVersion = w.row, w.version
}

// index is the searchable rows in the order of one field's number. Under the field "" that is the
// order of an unordered result.
type index struct {
	field   string
	entries []entry
}

type entry struct {
	number float64
	row    *row
}

func compareEntries(a, b entry) int {
	if a.number != b.number {
		return cmp.Compare(a.number, b.number)
	}
	return compareRanks(a.row, b.row)
}

func compareRanks(a, b *row) int { return cmp.Compare(a.rank, b.rank) }

func (tb *table) index(field string) *index {
	if ix := tb.indexes[field]; ix != nil {
		return ix
	}
	ix := &index{field: field, entries: make([]entry, 0, len(tb.slots))}
	for _, s := range tb.slots {
		if s.shown != nil {
			ix.entries = append(ix.entries, entry{s.shown.number(field), s.shown})
		}
	}
	slices.SortFunc(ix.entries, compareEntries)
	tb.indexes[field] = ix
	return ix
}

func (ix *index) replace(old, next *row) {
	if old != nil {
		i, _ := slices.BinarySearchFunc(ix.entries, entry{old.number(ix.field), old}, compareEntries)
		ix.entries = slices.Delete(ix.entries, i, i+1)
	}
	if next != nil {
		e := entry{next.number(ix.field), next}
		i, _ := slices.BinarySearchFunc(ix.entries, e, compareEntries)
		ix.entries = slices.Insert(ix.entries, i, e)
	}
}

func (ix *index) within(s span) []entry {
	from := sort.Search(len(ix.entries), func(i int) bool { return ix.entries[i].number >= s.low })
	to := sort.Search(len(ix.entries), func(i int) bool { return ix.entries[i].number > s.high })
	return ix.entries[from:max(from, to)]
}
