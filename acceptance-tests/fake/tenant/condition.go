package tenant

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// The operators, beside <, <=, > and >=. An = is an IN of one value.
const (
	opAnd      = "AND"
	opOr       = "OR"
	opNot      = "NOT"
	opIn       = "IN"
	opNull     = "IS NULL"
	opContains = "CONTAINS"
)

// condition joins terms, or tests a field.
type condition struct {
	op       string
	terms    []*condition
	field    string
	path     []string
	literals []literal
}

type literal struct {
	text   string
	quoted bool
	number float64 // of a bare number or a quoted date
}

// require adds a term to an AND, and keeps it flat so that bounds are easy to find.
func (c *condition) require(term *condition) {
	if term.op != opAnd {
		c.terms = append(c.terms, term)
		return
	}
	for _, inner := range term.terms {
		c.require(inner)
	}
}

// tests lists every test of a field, at any depth.
func (c *condition) tests() []*condition {
	if c.field != "" {
		return []*condition{c}
	}
	var all []*condition
	for _, term := range c.terms {
		all = append(all, term.tests()...)
	}
	return all
}

func (c *condition) isRange() bool { return c.op[0] == '<' || c.op[0] == '>' }

func (c *condition) matches(r *row) bool {
	switch c.op {
	case opAnd:
		return !slices.ContainsFunc(c.terms, func(term *condition) bool { return !term.matches(r) })
	case opOr:
		return slices.ContainsFunc(c.terms, func(term *condition) bool { return term.matches(r) })
	case opNot:
		return !c.terms[0].matches(r)
	case opNull:
		return !r.hasValue(c.path, func(gjson.Result) bool { return true })
	}
	if s, ok := c.span(); ok {
		n := r.number(c.field)
		return s.low <= n && n <= s.high
	}
	return r.hasValue(c.path, func(v gjson.Result) bool {
		return slices.ContainsFunc(c.literals, func(l literal) bool { return c.holds(v, l) })
	})
}

func (c *condition) holds(v gjson.Result, l literal) bool {
	if c.op == opContains {
		words := strings.FieldsFunc(v.String(), func(r rune) bool { return r == ' ' || r == ',' })
		return v.String() == l.text || slices.Contains(words, l.text)
	}
	var order int
	switch {
	case l.number != noNumber:
		n := numberOf(v)
		if n == noNumber {
			return false
		}
		order = cmp.Compare(n, l.number)
	case l.quoted == v.IsBool():
		return false
	default:
		order = strings.Compare(v.String(), l.text)
	}
	switch {
	case order < 0:
		return c.op[0] == '<'
	case order > 0:
		return c.op[0] == '>'
	default:
		return c.op == opIn || strings.HasSuffix(c.op, "=")
	}
}

// hasValue says whether a value at the path, looking through arrays and past nulls, passes the test.
func (r *row) hasValue(path []string, test func(gjson.Result) bool) bool {
	return hasValue(gjson.Parse(r.field(path[0])), path[1:], test)
}

func hasValue(v gjson.Result, path []string, test func(gjson.Result) bool) bool {
	switch {
	case v.IsArray():
		return slices.ContainsFunc(v.Array(), func(item gjson.Result) bool { return hasValue(item, path, test) })
	case len(path) > 0:
		return v.IsObject() && hasValue(v.Get(gjson.Escape(path[0])), path[1:], test)
	default:
		return v.Type != gjson.Null && test(v)
	}
}

// span is a closed range of numbers.
type span struct{ low, high float64 }

func (s span) intersect(o span) span { return span{max(s.low, o.low), min(s.high, o.high)} }

var everyNumber = span{-math.MaxFloat64, math.MaxFloat64}

// span is the range of a top-level field that the test admits, if it is such a test.
func (c *condition) span() (span, bool) {
	if len(c.path) != 1 || len(c.literals) != 1 || c.literals[0].number == noNumber || c.op == opContains {
		return span{}, false
	}
	n, s := c.literals[0].number, everyNumber
	switch c.op {
	case "<":
		s.high = math.Nextafter(n, s.low)
	case "<=":
		s.high = n
	case ">":
		s.low = math.Nextafter(n, s.high)
	case ">=":
		s.low = n
	default:
		s = span{n, n}
	}
	return s, true
}
