package selection

import (
	"strings"
	"unicode"

	"github.com/cockroachdb/apd/v3"

	"airbyte-sap/connectors/internal/rows"
)

// Bound is what SAP is known to filter by: a closed interval of one column, or one value of it.
type Bound struct {
	Column    int
	Low, High string
}

// Bounds returns intervals that together pass at least every row that the condition passes.
func (c Condition) Bounds(columns []Column) []Bound {
	var bounds []Bound
	for _, i := range c.Columns() {
		if b, ok := allOf(c.parts).hull(i).close(columns[i]); ok && columns[i].Filterable {
			b.Column = i
			bounds = append(bounds, b)
		}
	}
	return bounds
}

// AtLeast is the condition that a column has reached a value, which is in its kind's spelling.
func AtLeast(columns []Column, column int, value string) Condition {
	f := field{Column: columns[column], index: column}
	return Condition{[]node{comparison{f, greater | equal, exactly(f.Column, value)}}}
}

// interval is in the order of SAP's database. A nil end is open.
type interval struct{ low, high *literal }

func (l *literal) order(other *literal) int {
	if l.number != nil {
		return l.number.Cmp(other.number)
	}
	return strings.Compare(l.text, other.text)
}

// pick returns the lower end for a direction of -1, and the higher for 1. If one is open, a union is too.
func pick(a, b *literal, direction int, isUnion bool) *literal {
	switch {
	case isUnion && (a == nil || b == nil):
		return nil
	case a == nil || b != nil && b.order(a) == direction:
		return b
	}
	return a
}

func (terms allOf) hull(column int) (all interval) {
	for _, term := range terms {
		h := term.hull(column)
		all = interval{pick(all.low, h.low, 1, false), pick(all.high, h.high, -1, false)}
	}
	return all
}

func (terms anyOf) hull(column int) interval {
	union := terms[0].hull(column)
	for _, term := range terms[1:] {
		h := term.hull(column)
		union = interval{pick(union.low, h.low, -1, true), pick(union.high, h.high, 1, true)}
	}
	return union
}

// hull of a negation is known where it is a comparison again, as when all below a value is excluded.
func (n not) hull(column int) interval {
	if c, ok := n.node.(comparison); ok {
		c.operator ^= less | equal | greater
		return c.hull(column)
	}
	return interval{}
}

func (fieldComparison) hull(int) interval { return interval{} }
func (isNull) hull(int) interval          { return interval{} }

func (c comparison) hull(column int) (h interval) {
	if column != c.index {
		return h
	}
	low, high := c.literal, c.literal
	if padded := c.literal.padded; padded != "" {
		// Both spellings must lie inside. Filling the field keeps SAP from padding the end itself.
		if low.text = padded; strings.Trim(padded, "0") == "" {
			low.text = "" // 0 sorts before 0000
		}
		high.text += strings.Repeat("9", c.Length-len(high.text))
	}
	if c.operator&less == 0 {
		h.low = &low
	}
	if c.operator&greater == 0 {
		h.high = &high
	}
	return h
}

func (p pattern) hull(column int) interval {
	// SAP would pad a prefix of digits with zeros, and so move it.
	if column != p.index || p.Kind != Text || rows.Digits(p.prefix) {
		return interval{}
	}
	// The next prefix in the alphabet lies above every text that has this one.
	above := strings.TrimRightFunc(p.prefix, func(r rune) bool { return (r < '0' || r >= '9') && (r < 'A' || r >= 'Z') })
	if rows.Digits(above) {
		return interval{}
	}
	last := len(above) - 1
	return interval{&literal{text: strings.TrimRight(p.prefix, " ")}, &literal{text: above[:last] + string(above[last]+1)}}
}

// close makes a Bound of an interval, if it says anything and SAP can be trusted to read it as we do.
func (h interval) close(c Column) (Bound, bool) {
	b := Bound{Low: c.Min, High: c.Max}
	if h.low != nil {
		b.Low = h.low.text
	}
	if h.high != nil {
		b.High = h.high.text
	}
	switch {
	case h.low == nil && h.high == nil, h.high == nil && c.Max == "":
		return b, false
	case c.Kind == Text:
		return b, b.Low <= b.High && fits(c, b.Low) && fits(c, b.High) && (b.Low == b.High || sortsPlainly(b.Low+b.High))
	case b.Low == "": // the initial date has no literal
		return b, false
	case c.Kind == Number:
		return b.rounded(c)
	case c.Kind == Boolean || c.Kind == GUID:
		return b, b.Low == b.High
	}
	return b, b.Low <= b.High
}

func fits(c Column, text string) bool {
	return (c.Length == 0 || len(text) <= c.Length) && !strings.ContainsFunc(text, unicode.IsControl) && !strings.HasPrefix(text, " ")
}

// sortsPlainly is false for text that SAP may turn to upper case, or sort by another rule than ours.
func sortsPlainly(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII || unicode.IsLower(r) })
}

// rounded moves both ends outwards to numbers that the field can hold.
func (b Bound) rounded(c Column) (Bound, bool) {
	if c.Min == "" || Compare(c, b.Low, b.High) > 0 || Compare(c, b.Low, c.Max) > 0 || Compare(c, b.High, c.Min) < 0 {
		return b, false
	}
	exact := apd.BaseContext.WithPrecision(100)
	round := func(text, limit string, outwards int, toWhole func(d, x *apd.Decimal) (apd.Condition, error)) string {
		var scaled apd.Decimal
		n := exactly(c, text).number
		n.Exponent += int32(c.Scale)
		if _, err := toWhole(&scaled, n); err != nil || Compare(c, text, limit) == outwards {
			return limit
		}
		scaled.Exponent -= int32(c.Scale)
		scaled.Reduce(&scaled)
		return scaled.Text('f')
	}
	return Bound{Low: round(b.Low, c.Min, -1, exact.Floor), High: round(b.High, c.Max, 1, exact.Ceil)}, true
}
