package selection

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Condition is a filter on rows. The zero Condition passes every row.
type Condition struct{ parts []node }

// And returns a condition that passes what all of the given ones pass.
func And(conditions ...Condition) Condition {
	var all Condition
	for _, c := range conditions {
		all.parts = append(all.parts, c.parts...)
	}
	return all
}

// Match reports whether a row passes. As in SQL, one for which the answer is unknown does not.
func (c Condition) Match(row Row) bool { return allOf(c.parts).eval(row) == yes }

// Columns lists the columns that the condition reads.
func (c Condition) Columns() []int {
	return slices.Compact(slices.Sorted(slices.Values(allOf(c.parts).columns())))
}

// String is the same for conditions that differ only in spelling or order. Saved states hold its
// hash, so it must never change.
func (c Condition) String() string { return allOf(c.parts).String() }

// truth is SQL's logic of three values. AND is the least of its terms, and OR the greatest.
type truth int

const (
	no truth = iota - 1
	unknown
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

type node interface {
	eval(Row) truth
	columns() []int
	// hull is an interval of a column that holds all its values in the rows that pass.
	hull(column int) interval
	fmt.Stringer
}

type (
	allOf []node
	anyOf []node
	not   struct{ node }
)

func (terms allOf) eval(row Row) truth {
	result := yes
	for _, term := range terms {
		if result = min(result, term.eval(row)); result == no {
			break
		}
	}
	return result
}

func (terms anyOf) eval(row Row) truth {
	result := no
	for _, term := range terms {
		if result = max(result, term.eval(row)); result == yes {
			break
		}
	}
	return result
}

func (n not) eval(row Row) truth { return -n.node.eval(row) }

func (terms allOf) columns() (all []int) {
	for _, term := range terms {
		all = append(all, term.columns()...)
	}
	return all
}

func (terms anyOf) columns() []int { return allOf(terms).columns() }

func (terms allOf) String() string { return describe("AND", terms) }
func (terms anyOf) String() string { return describe("OR", terms) }
func (n not) String() string       { return "NOT " + n.node.String() }

func describe(operator string, terms []node) string {
	texts := make([]string, len(terms))
	for i, term := range terms {
		texts[i] = term.String()
	}
	slices.Sort(texts)
	if texts = slices.Compact(texts); len(texts) == 1 {
		return texts[0]
	}
	return "(" + strings.Join(texts, " "+operator+" ") + ")"
}

// field reads one column of a row.
type field struct {
	Column
	index int
	// abap has no null: an empty value is its type's initial one, and the initial date is the lowest.
	abap bool
}

var initial = map[Kind][]byte{Number: []byte("0"), Time: []byte("00:00:00"), Boolean: []byte("false")}

func (f field) read(row Row) (value []byte, known bool) {
	if value = row(f.index); value == nil {
		return initial[f.Kind], f.abap
	}
	if f.Kind == Text {
		value = bytes.TrimRight(value, " ")
	}
	return value, true
}

func (f field) columns() []int { return []int{f.index} }

// operator is a set of the outcomes of a comparison.
type operator int

const (
	less operator = 1 << iota
	equal
	greater
)

var operators = map[string]operator{
	"=": equal, "<>": less | greater, "!=": less | greater, "<": less, "<=": less | equal, ">": greater, ">=": greater | equal,
	"EQ": equal, "NE": less | greater, "LT": less, "LE": less | equal, "GT": greater, "GE": greater | equal,
}

func (o operator) holds(order int) truth { return truthOf(o&(1<<(order+1)) != 0) }

// mirrored is the operator for swapped sides.
func (o operator) mirrored() operator { return o&equal | o&less<<2 | o&greater>>2 }

func (o operator) String() string {
	return [...]string{1: "<", 2: "=", 3: "<=", 4: ">", 5: "<>", 6: ">="}[o]
}

type comparison struct {
	field
	operator operator
	literal  literal
}

func (c comparison) eval(row Row) truth {
	value, known := c.read(row)
	if !known {
		return unknown
	}
	return c.operator.holds(c.literal.compare(c.Column, value))
}

func (c comparison) String() string {
	return fmt.Sprintf("%s %s %q", c.Name, c.operator, c.literal.text)
}

// fieldComparison compares two columns of one kind.
type fieldComparison struct {
	left, right field
	operator    operator
}

func (c fieldComparison) eval(row Row) truth {
	value, known := c.right.read(row)
	if !known {
		return unknown
	}
	return comparison{c.left, c.operator, exactly(c.right.Column, string(value))}.eval(row)
}

func (c fieldComparison) columns() []int { return []int{c.left.index, c.right.index} }
func (c fieldComparison) String() string {
	return fmt.Sprintf("%s %s %s", c.left.Name, c.operator, c.right.Name)
}

type isNull struct{ field }

func (n isNull) eval(row Row) truth { return truthOf(row(n.index) == nil) }
func (n isNull) String() string     { return n.Name + " IS NULL" }

// pattern is CP or LIKE.
type pattern struct {
	field
	regexp *regexp.Regexp
	// prefix is the text before the first wildcard.
	prefix string
	// bare patterns see a date or time without its punctuation, as ABAP holds it.
	bare bool
}

func (p pattern) eval(row Row) truth {
	value, known := p.read(row)
	if !known {
		return unknown
	}
	if p.bare {
		value = []byte(Unpunctuated(string(value)))
	}
	return truthOf(p.regexp.Match(value))
}

func (p pattern) String() string { return fmt.Sprintf("%s MATCHES %q", p.Name, p.regexp) }
