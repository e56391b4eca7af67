package tenant

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// plan is the rows that a query has to look at.
type plan struct {
	entries []entry
	exact   bool   // they all match
	sorted  string // the field that they ascend by, if any
}

// find returns at least the first want matches, in order, and how many there are in all.
func (tb *table) find(source Source, where *condition, order []ordering, want int) ([]*row, int) {
	p := tb.plan(source, where, order)
	inOrder := len(order) == 1 && order[0] == ordering{field: p.sorted}
	if p.exact && inOrder {
		rows := make([]*row, min(want, len(p.entries)))
		for i := range rows {
			rows[i] = p.entries[i].row
		}
		return rows, len(p.entries)
	}
	var rows []*row
	for _, e := range p.entries {
		if p.exact || where.matches(e.row) {
			rows = append(rows, e.row)
		}
	}
	if !inOrder {
		sortRows(rows, order)
	}
	return rows, len(rows)
}

func (tb *table) plan(source Source, where *condition, order []ordering) plan {
	var plans []plan
	for _, term := range where.terms {
		_, isSpan := term.span()
		switch {
		case isSpan:
			plans = append(plans, tb.planSpan(where, term.field))
		case term.op == opNull && len(term.path) == 1:
			plans = append(plans, plan{entries: tb.index(term.field).within(span{noNumber, noNumber})})
		case term.op == opIn && term.field == "UID" && source == Accounts:
			plans = append(plans, tb.planKeys(term.literals))
		}
	}
	if len(plans) > 0 {
		return slices.MinFunc(plans, func(a, b plan) int { return cmp.Compare(len(a.entries), len(b.entries)) })
	}
	field := ""
	if len(order) == 1 && isEpochField(order[0].field) {
		field = order[0].field
	}
	return plan{entries: tb.index(field).entries, exact: len(where.terms) == 0, sorted: field}
}

func (tb *table) planSpan(where *condition, field string) plan {
	bounds, exact := everyNumber, true
	for _, term := range where.terms {
		if s, ok := term.span(); ok && term.field == field {
			bounds = bounds.intersect(s)
		} else {
			exact = false
		}
	}
	return plan{entries: tb.index(field).within(bounds), exact: exact, sorted: field}
}

func (tb *table) planKeys(keys []literal) plan {
	var p plan
	for _, key := range keys {
		if s := tb.slots[key.text]; s != nil && s.shown != nil {
			p.entries = append(p.entries, entry{row: s.shown})
		}
	}
	slices.SortFunc(p.entries, compareEntries)
	p.entries = slices.Compact(p.entries)
	return p
}

func isEpochField(field string) bool {
	return strings.HasSuffix(field, "Timestamp") && !strings.Contains(field, ".")
}

// sortRows breaks ties by rank, so that no caller can lean on an order that it did not ask for.
func sortRows(rows []*row, order []ordering) {
	slices.SortFunc(rows, compareRanks)
	type sortKey struct {
		number float64
		text   string
		row    *row
	}
	for _, by := range slices.Backward(order) {
		path := strings.Split(by.field, ".")
		keys := make([]sortKey, len(rows))
		for i, r := range rows {
			keys[i] = sortKey{number: noNumber, row: r}
			r.hasValue(path, func(v gjson.Result) bool {
				if keys[i].number = numberOf(v); keys[i].number == noNumber {
					keys[i].text = v.String()
				}
				return true
			})
		}
		slices.SortStableFunc(keys, func(a, b sortKey) int {
			if by.descending {
				a, b = b, a
			}
			return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.text, b.text))
		})
		for i, key := range keys {
			rows[i] = key.row
		}
	}
}
