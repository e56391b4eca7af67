package selection

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"airbyte-sap/protocol/failure"
)

// The limits of a row filter. Depth counts brackets and NOTs.
const (
	MaxFilterBytes = 100_000
	MaxFilterDepth = 100
)

// RowFilter compiles a SQL condition. The empty text passes every row.
func RowFilter(columns []Column, text string) (Condition, error) {
	if strings.TrimSpace(text) == "" {
		return Condition{}, nil
	}
	if len(text) > MaxFilterBytes {
		return Condition{}, failure.Config("row_filter is longer than the limit of %d bytes", MaxFilterBytes).Fix("Use intervals in place of long lists.")
	}
	if depth(text) > MaxFilterDepth {
		return Condition{}, failure.Config("row_filter is nested deeper than the limit of %d levels", MaxFilterDepth).Fix("Remove needless brackets.")
	}
	c := compiler{table: columns, text: text}
	syntax, err := parser().ParseString("", text)
	if e, ok := errors.AsType[participle.Error](err); ok {
		return Condition{}, c.at(e.Position(), failure.Config("this cannot be read as SQL").
			Fix("Write a condition such as NET_WEIGHT > 0 AND MATL_GROUP LIKE 'A%%', with text in straight single quotes and all brackets closed."))
	}
	if err != nil {
		return Condition{}, err
	}
	root := c.or(syntax.Condition)
	return Condition{[]node{root}}, c.err
}

// depth is how deep the parser would recurse.
func depth(text string) (deepest int) {
	stream, err := tokens().LexString("", text)
	var open []int // the level before each open bracket and its NOTs
	level, base := 0, 0
	for err == nil {
		var token lexer.Token
		if token, err = stream.Next(); token.EOF() {
			break
		}
		switch word := strings.ToUpper(token.Value); {
		case word == "NOT":
			level++
		case word == "(":
			open, level = append(open, base), level+1
			base = level
		case word == ")" && len(open) > 0:
			base, open = open[len(open)-1], open[:len(open)-1]
			fallthrough
		default:
			level = base
		}
		deepest = max(deepest, level)
	}
	return deepest
}

// compiler turns syntax into nodes, and keeps the first mistake.
type compiler struct {
	table []Column
	text  string
	err   error
}

func (c *compiler) at(pos lexer.Position, err error) error {
	rest := []rune(c.text[pos.Offset:])
	near := fmt.Sprintf("near %q", string(rest[:min(len(rest), 20)]))
	if len(rest) == 0 {
		near = "its end"
	}
	return failure.In(fmt.Sprintf("row_filter, at position %d (%s)", utf8.RuneCountInString(c.text[:pos.Offset])+1, near), err)
}

func (c *compiler) note(o operandSyntax, err error) {
	if c.err == nil && err != nil {
		c.err = c.at(o.Pos, err)
	}
}

func (c *compiler) or(s orSyntax) node {
	var alternatives anyOf
	for _, and := range s.Terms {
		var terms allOf
		for _, term := range and.Terms {
			terms = append(terms, c.term(term))
		}
		alternatives = append(alternatives, terms)
	}
	return alternatives
}

func (c *compiler) term(s termSyntax) node {
	switch {
	case s.Not != nil:
		return not{c.term(*s.Not)}
	case s.Group != nil:
		return c.or(*s.Group)
	case s.Predicate.Not || s.Predicate.IsNot:
		return not{c.predicate(*s.Predicate)}
	}
	return c.predicate(*s.Predicate)
}

func (c *compiler) predicate(s predicateSyntax) node {
	switch {
	case s.Right != nil && s.Left.Name == nil:
		return c.comparison(*s.Right, operators[s.Operator].mirrored(), s.Left)
	case s.Right != nil:
		return c.comparison(s.Left, operators[s.Operator], *s.Right)
	case s.Is:
		return isNull{c.field(s.Left)}
	case s.Between != nil:
		return allOf{c.comparison(s.Left, greater|equal, s.Between[0]), c.comparison(s.Left, less|equal, s.Between[1])}
	case s.Like != nil:
		w := wildcards{anyText: '%', oneCharacter: '_'}
		if s.EscapedBy != nil {
			escape := []rune(unquote(*s.EscapedBy))
			if len(escape) != 1 {
				c.note(s.Left, failure.Config("ESCAPE takes one character").Fix("Write it as ESCAPE '#'."))
				return nil
			}
			w.escape = escape[0]
		}
		p, err := newPattern(c.field(s.Left), unquote(*s.Like), w)
		c.note(s.Left, err)
		return p
	}
	var alternatives anyOf
	for _, value := range s.In {
		alternatives = append(alternatives, c.comparison(s.Left, equal, value))
	}
	return alternatives
}

func (c *compiler) field(o operandSyntax) field {
	if o.Name == nil {
		c.note(o, failure.Config("a field's name belongs here").Fix("Compare a field with a value, and write the field without single quotes."))
		return field{}
	}
	i, err := Find(c.table, strings.Trim(*o.Name, `"`))
	if err != nil {
		e := failure.From(err)
		c.note(o, failure.Config("%w", e.Cause).Fix("If it is a value, put it in single quotes. %s", e.Advice))
		return field{}
	}
	return field{Column: c.table[i], index: i}
}

func (c *compiler) comparison(left operandSyntax, op operator, right operandSyntax) node {
	f := c.field(left)
	var typed string
	switch {
	case right.Null:
		c.note(right, failure.Config("a comparison with NULL is never true").Fix("Write IS NULL or IS NOT NULL."))
	case right.Name != nil:
		other := c.field(right)
		if other.Kind != f.Kind {
			c.note(right, failure.Config("%s and %s have different types", f.Name, other.Name).Fix("Compare each with a value."))
		}
		return fieldComparison{f, other, op}
	case right.String != nil:
		typed = unquote(*right.String)
	default:
		typed = *right.Bare
	}
	term, err := compare(f, op, typed)
	c.note(right, err)
	return term
}
