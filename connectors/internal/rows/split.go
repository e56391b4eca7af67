package rows

import (
	"bytes"
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"airbyte-sap/protocol/failure"
)

// splitter sorts the members of objects into the columns of a plan.
type splitter struct {
	*Reader
	plan  *Plan
	known map[string]*member // by quoted name
	start member
	rest  []byte
}

// member is a name that the rows have. They tend to repeat their order, so remembering what came
// next spares most map lookups.
type member struct {
	name   string // quoted
	column int
	next   *member
}

// These bound the memory for rows that each have names of their own.
const maxKnown, maxKnownLength = 10_000, 200

func (r *Reader) splitter(plan *Plan) *splitter {
	return &splitter{Reader: r, plan: plan, known: map[string]*member{}}
}

func (s *splitter) after(previous *member, name []byte) *member {
	if m := previous.next; m != nil && m.name == string(name) {
		return m
	}
	m := s.known[string(name)]
	if m == nil {
		m = &member{name: string(name), column: s.plan.rest}
		if column, ok := s.plan.index[string(Unquote(name))]; ok {
			m.column = column
		}
		if len(s.known) == maxKnown || len(name) > maxKnownLength {
			return m
		}
		s.known[m.name] = m
	}
	previous.next = m
	return m
}

// read fills an empty row from the next value, which must be an object.
func (s *splitter) read(row *Row) error {
	if err := s.expect('{'); err != nil {
		return err
	}
	s.rest = s.rest[:0]
	for m := &s.start; s.dec.PeekKind() == '"'; {
		name, err := s.dec.ReadValue()
		if err != nil {
			return malformed(err)
		}
		m = s.after(m, name)
		value, err := s.dec.ReadValue()
		switch {
		case errors.Is(err, errTooLarge):
			return failure.In("Column "+string(Unquote([]byte(m.name))), errTooLarge)
		case err != nil:
			return malformed(err)
		case m.column == dropped:
		case len(value) > 2*MaxDepth && tooDeep(value):
			return failure.In("Column "+string(Unquote([]byte(m.name))), errTooDeep)
		case m.column == s.plan.rest:
			s.rest = append(s.rest, ',')
			s.rest = append(s.rest, m.name...)
			s.rest = append(s.rest, ':')
			s.rest = append(s.rest, value...)
		case value[0] != 'n':
			row.Set(m.column, value)
		}
	}
	if len(s.rest) > 0 {
		s.rest[0] = '{'
		row.Set(s.plan.rest, append(s.rest, '}'))
	}
	if len(row.raw) > MaxRowBytes {
		largest := slices.Index(row.spans, slices.MaxFunc(row.spans, func(a, b span) int { return int(a.end - a.start - (b.end - b.start)) }))
		return failure.In("Column "+s.plan.columns[largest].Name, errTooLarge)
	}
	return s.expect('}')
}

func tooDeep(value []byte) bool {
	if value[0] == '"' || bytes.Count(value, []byte("{"))+bytes.Count(value, []byte("[")) <= MaxDepth {
		return false
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(value), Lenient)
	for dec.StackDepth() <= MaxDepth {
		if _, err := dec.ReadToken(); err != nil {
			return false // the end: the value is known to be valid
		}
	}
	return true
}

// Rows walks an array of objects. Each row is whole and valid when yield gets it, and is good
// until yield returns.
func (r *Reader) Rows(plan *Plan, yield func(*Row) error) error {
	s, w := r.splitter(plan), &workspace{plan: plan}
	var row Row
	return r.Each(func() error {
		row.reset(w)
		if err := s.read(&row); err != nil {
			return err
		}
		return yield(&row)
	})
}

// Parse makes a row of an object that is in memory already.
func Parse(plan *Plan, object []byte) (*Row, error) {
	var r Reader
	var row Row
	r.dec.Reset(bytes.NewBuffer(object), Lenient)
	row.reset(&workspace{plan: plan})
	return &row, r.splitter(plan).read(&row)
}
