package bw

import (
	"regexp"
	"slices"
	"strings"
)

// condition is a single value or an interval, the only selections that ODP is known to take.
type condition struct {
	column    *column
	low, high *string
}

type filter []*condition

func (f filter) pass(r *record) bool {
	for _, c := range f {
		value := c.column.of(r)
		if !strings.HasPrefix(value, rawMark) && (c.column.compare(value, *c.low) < 0 || c.column.compare(value, *c.high) > 0) {
			return false
		}
	}
	return true
}

// A token is a bracket, or a word with any quoted part. The last branch catches an unclosed quote.
var filterToken = regexp.MustCompile(`[()]|(?:[^ ()']|'[^']*')+|'`)

type filterParser struct {
	tokens  []string
	columns []*column
	filter  filter
}

// parseFilter reads $filter by this grammar, and refuses all else:
//
//	all  = term {"and" term}
//	term = "(" all ")" | field ("eq" | "ge" | "le") literal
func parseFilter(c *call, columns []*column) (filter, *Fault) {
	text, sent := c.Query["$filter"]
	if !sent {
		return nil, nil
	}
	p := filterParser{tokens: filterToken.FindAllString(text, -1), columns: columns}
	if fault := p.all(); fault != nil {
		return nil, fault
	}
	if len(p.tokens) > 0 {
		return nil, Unsupported(p.tokens[0] + " in $filter")
	}
	for _, condition := range p.filter {
		if condition.low == nil || condition.high == nil {
			return nil, Unsupported("an open interval on " + condition.column.Name)
		}
	}
	return p.filter, nil
}

func (p *filterParser) take() (token string) {
	if len(p.tokens) > 0 {
		token, p.tokens = p.tokens[0], p.tokens[1:]
	}
	return token
}

func (p *filterParser) all() *Fault {
	for {
		if fault := p.term(); fault != nil || len(p.tokens) == 0 || p.tokens[0] != "and" {
			return fault
		}
		p.take()
	}
}

func (p *filterParser) term() *Fault {
	name := p.take()
	if name == "(" {
		if fault := p.all(); fault != nil {
			return fault
		}
		if token := p.take(); token != ")" {
			return Unsupported("\"" + token + "\" in $filter, where ) must be")
		}
		return nil
	}
	column := find(p.columns, name)
	if column == nil {
		return badRequest("Unknown property %q in $filter", name)
	}
	if column.Measure || column.NotFilterable {
		return badRequest("The property %s is not filterable", name)
	}
	operator, literal := p.take(), p.take()
	value, valid := column.parseLiteral(literal)
	if !valid {
		return badRequest("%q is no value of %s (%s)", literal, name, column.Type)
	}
	i := slices.IndexFunc(p.filter, func(c *condition) bool { return c.column == column })
	if i < 0 {
		i, p.filter = len(p.filter), append(p.filter, &condition{column: column})
	}
	switch c := p.filter[i]; {
	case operator == "eq" && c.low == nil && c.high == nil:
		c.low, c.high = &value, &value
	case operator == "ge" && c.low == nil:
		c.low = &value
	case operator == "le" && c.high == nil:
		c.high = &value
	default:
		return Unsupported(name + " " + operator + " in this $filter")
	}
	return nil
}

func (f *Field) parseLiteral(literal string) (value string, valid bool) {
	m := syntaxes[f.Type].literal.FindStringSubmatch(literal)
	if m == nil {
		return "", false
	}
	switch value = m[1]; f.Type {
	case String:
		value = strings.ReplaceAll(value, "''", "'")
	case Time:
		value = value[:2] + ":" + value[3:5] + ":" + value[6:]
	}
	return value, f.fits(value)
}

// parseSelect returns the columns that $select names, in the provider's order.
func parseSelect(c *call, columns []*column) ([]*column, *Fault) {
	text, sent := c.Query["$select"]
	if !sent || text == "*" {
		return columns, nil
	}
	var selected []*column
	for name := range strings.SplitSeq(text, ",") {
		column := find(columns, strings.TrimSpace(name))
		if column == nil {
			return nil, UnknownSegment()
		}
		selected = append(selected, column)
	}
	return intersect(columns, selected), nil
}

func intersect(columns, others []*column) []*column {
	return slices.DeleteFunc(slices.Clone(columns), func(c *column) bool { return !slices.Contains(others, c) })
}
