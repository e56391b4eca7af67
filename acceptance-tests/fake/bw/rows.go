package bw

import (
	"fmt"
	"slices"
	"strings"
)

// Rows returns the truth: what a full read gives now, without the ODQ fields.
func (p *ODP) Rows() []Row {
	defer p.system.lock()()
	rows := make([]Row, len(p.rows))
	for i, r := range p.rows {
		rows[i] = make(Row, len(p.columns))
		for _, c := range p.columns {
			if !c.technical() {
				rows[i][c.Name] = c.of(r)
			}
		}
	}
	return rows
}

// Len is the number of rows.
func (p *ODP) Len() int {
	defer p.system.lock()()
	return len(p.rows)
}

// Sum adds up a numeric field exactly.
func (p *ODP) Sum(field string) string {
	defer p.system.lock()()
	c := p.column(field)
	sum := number(c.initial)
	for _, r := range p.rows {
		_, _ = arithmetic.Add(sum, sum, number(c.of(r)))
	}
	return sum.Text('f')
}

// Insert adds rows. In a cube they are postings, and may repeat.
func (p *ODP) Insert(rows ...Row) {
	defer p.system.lock()()
	for _, row := range rows {
		if !p.insert(row) {
			panic(fmt.Sprintf("bw: %s already has the key of %v", p.set, row))
		}
	}
}

func (p *ODP) insert(row Row) bool {
	r := p.merge(&record{}, row)
	if p.keyed {
		key := p.keyOf(r)
		if p.index[key] != nil {
			return false
		}
		p.index[key] = r
	}
	p.rows = append(p.rows, r)
	p.enqueue(r.values, "C", "1")
	return true
}

// Update sets the given fields in the row that has the given key fields.
func (p *ODP) Update(row Row) {
	defer p.system.lock()()
	p.update(p.locate(row), row)
}

// Delete removes the row that has the given key fields.
func (p *ODP) Delete(key Row) {
	defer p.system.lock()()
	p.remove(p.locate(key))
}

// UpdateAt sets the given fields in row i of Rows. In a cube it corrects a posting.
func (p *ODP) UpdateAt(i int, changes Row) {
	defer p.system.lock()()
	p.update(i, changes)
}

// DeleteAt removes row i of Rows. In a cube it reverses a posting.
func (p *ODP) DeleteAt(i int) {
	defer p.system.lock()()
	p.remove(i)
}

func (p *ODP) update(i int, changes Row) {
	options := &p.system.options
	before := p.merge(p.rows[i], nil)
	after := p.merge(before, changes)
	if p.keyed {
		if p.keyOf(before) != p.keyOf(after) {
			panic("bw: an update cannot change the key of " + p.set)
		}
		p.index[p.keyOf(after)] = after
	}
	p.rows[i] = after
	moved := slices.ContainsFunc(p.columns, func(c *column) bool { return !c.Measure && c.of(before) != c.of(after) })
	if p.keyed && options.AdditiveImages || !p.keyed && options.AdditiveCubeImages && !moved {
		p.enqueue(p.withMeasures(after, func(c *column) string { return minus(c.of(after), c.of(before)) }), "U", "0")
		return
	}
	if !p.keyed || options.BeforeImages {
		p.enqueue(p.negated(before), "U", "-1")
	}
	p.enqueue(after.values, "U", "1")
}

func (p *ODP) remove(i int) {
	options := &p.system.options
	r := p.merge(p.rows[i], nil)
	p.rows = slices.Delete(p.rows, i, i+1)
	delete(p.index, p.keyOf(r))
	values := p.negated(r)
	for _, c := range p.columns {
		if p.keyed && !c.Key && !options.DeletesKeepFields {
			values[c.at] = c.initial
		}
	}
	switch {
	case !p.keyed && !options.ReversalsAsDeletes:
		p.enqueue(values, "U", "-1")
	case options.DeleteCounterZero:
		p.enqueue(values, "D", "0")
	default:
		p.enqueue(values, "D", "-1")
	}
}

func (p *ODP) enqueue(values []string, mode, counter string) {
	if len(p.subscriptions) > 0 {
		p.queue = append(p.queue, &record{values, mode, counter})
	}
}

// merge returns a copy of a row, with every column and the changes.
func (p *ODP) merge(base *record, changes Row) *record {
	r := &record{values: make([]string, len(p.columns)), counter: "0"}
	for _, c := range p.columns {
		r.values[c.at] = c.of(base)
	}
	for name, value := range changes {
		c := p.column(name)
		r.values[c.at] = c.stored(value)
	}
	return r
}

func (p *ODP) negated(r *record) []string {
	return p.withMeasures(r, func(c *column) string { return minus("0", c.of(r)) })
}

func (p *ODP) withMeasures(r *record, value func(*column) string) []string {
	values := slices.Clone(r.values)
	for _, c := range p.columns {
		if c.Measure {
			values[c.at] = value(c)
		}
	}
	return values
}

func (p *ODP) column(name string) *column {
	c := find(p.columns, name)
	if c == nil || c.technical() {
		panic("bw: " + p.set + " has no field " + name)
	}
	return c
}

func (p *ODP) keyOf(r *record) string {
	var parts []string
	for _, c := range p.columns {
		if c.Key {
			parts = append(parts, c.of(r))
		}
	}
	return strings.Join(parts, "\x00")
}

func (p *ODP) locate(key Row) int {
	r := p.index[p.keyOf(p.merge(&record{}, key))]
	if r == nil {
		panic(fmt.Sprintf("bw: %s has no row with the key of %v", p.set, key))
	}
	return slices.Index(p.rows, r)
}
