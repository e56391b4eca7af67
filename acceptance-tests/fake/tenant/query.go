package tenant

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

type query struct {
	fields []string // nil for * and count(*)
	count  bool
	from   string
	where  *condition // an AND, with no terms if there is no WHERE
	order  []ordering
	start  int // -1 if not given
	limit  int
}

type ordering struct {
	field      string
	descending bool
}

const defaultLimit = 300

var (
	keywords      = strings.Fields("SELECT FROM WHERE ORDER BY START LIMIT AND OR NOT IN IS NULL CONTAINS ASC DESC TRUE FALSE")
	pathPattern   = regexp.MustCompile(`^[@\pL_][\pL\d_-]*(\.[\pL\d_-]+)*$`)
	numberPattern = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
)

// parser reads by recursive descent. After the first error it has no tokens left, so every rule ends.
type parser struct {
	tokens []token
	err    error
}

func parseQuery(text string, escapes bool) (*query, error) {
	tokens, err := tokenize(text, escapes)
	if err != nil {
		return nil, err
	}
	p := &parser{tokens: tokens}
	q := &query{where: &condition{op: opAnd}, start: -1, limit: defaultLimit}
	p.expect("SELECT")
	switch {
	case p.accept("*"):
	case p.accept("count", "(", "*", ")"):
		q.count = true
	default:
		q.fields = separated(p, ",", p.path)
	}
	p.expect("FROM")
	q.from = p.path()
	if p.accept("WHERE") {
		q.where.require(p.or())
	}
	if p.accept("ORDER", "BY") {
		q.order = separated(p, ",", p.ordering)
	}
	if p.accept("START") {
		q.start = p.natural()
	}
	if p.accept("LIMIT") {
		q.limit = p.natural()
	}
	if len(p.tokens) > 0 {
		p.fail("the end")
	}
	return q, p.err
}

func separated[T any](p *parser, separator string, item func() T) []T {
	items := []T{item()}
	for p.accept(separator) {
		items = append(items, item())
	}
	return items
}

func (p *parser) accept(words ...string) bool {
	if len(p.tokens) < len(words) {
		return false
	}
	for i, word := range words {
		if p.tokens[i].quoted || !strings.EqualFold(p.tokens[i].text, word) {
			return false
		}
	}
	p.tokens = p.tokens[len(words):]
	return true
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		p.fail(word)
	}
}

func (p *parser) fail(want string) {
	if p.err == nil {
		p.err = fmt.Errorf("expected %s at '%s'", want, p.peek().text)
	}
	p.tokens = nil
}

func (p *parser) peek() token {
	if len(p.tokens) == 0 {
		return token{}
	}
	return p.tokens[0]
}

// take consumes the next token if it is what is wanted.
func (p *parser) take(ok bool, want string) string {
	text := p.peek().text
	if ok {
		p.tokens = p.tokens[1:]
	} else {
		p.fail(want)
	}
	return text
}

func (p *parser) path() string {
	t := p.peek()
	return p.take(!t.quoted && pathPattern.MatchString(t.text) && !slices.Contains(keywords, strings.ToUpper(t.text)), "a name")
}

func (p *parser) natural() int {
	n, err := strconv.Atoi(p.peek().text)
	p.take(err == nil && n >= 0 && !p.peek().quoted, "a whole number")
	return n
}

func (p *parser) ordering() ordering {
	return ordering{field: p.path(), descending: !p.accept("ASC") && p.accept("DESC")}
}

func (p *parser) or() *condition  { return join(opOr, separated(p, "OR", p.and)) }
func (p *parser) and() *condition { return join(opAnd, separated(p, "AND", p.term)) }

func join(op string, terms []*condition) *condition {
	if len(terms) == 1 {
		return terms[0]
	}
	return &condition{op: op, terms: terms}
}

func not(c *condition) *condition { return &condition{op: opNot, terms: []*condition{c}} }

func (p *parser) term() *condition {
	if p.accept("NOT") {
		return not(p.term())
	}
	if p.accept("(") {
		defer p.expect(")")
		return p.or()
	}
	field := p.path()
	c := &condition{field: field, path: strings.Split(field, ".")}
	switch {
	case p.accept("IS", "NULL"):
		c.op = opNull
		return c
	case p.accept("IS", "NOT", "NULL"):
		c.op = opNull
		return not(c)
	case p.accept("!="):
		c.op, c.literals = opIn, []literal{p.literal()}
		return not(c)
	case p.accept("NOT"):
		return not(p.membership(c))
	}
	for _, op := range []string{"<", "<=", ">", ">="} {
		if p.accept(op) {
			c.op, c.literals = op, []literal{p.literal()}
			return c
		}
	}
	if p.accept("=") {
		c.op, c.literals = opIn, []literal{p.literal()}
		return c
	}
	return p.membership(c)
}

func (p *parser) membership(c *condition) *condition {
	switch {
	case p.accept("CONTAINS"):
		c.op, c.literals = opContains, []literal{p.literal()}
	case p.accept("IN", "("):
		c.op, c.literals = opIn, separated(p, ",", p.literal)
		p.expect(")")
	default:
		p.fail("an operator")
	}
	return c
}

func (p *parser) literal() literal {
	t := p.peek()
	l := literal{text: t.text, quoted: t.quoted, number: noNumber}
	switch {
	case p.accept("true"), p.accept("false"):
		l.text = strings.ToLower(l.text)
		return l
	case t.quoted:
		if at, err := time.Parse(time.RFC3339, t.text); err == nil {
			l.number = float64(at.UnixMilli())
		}
	case numberPattern.MatchString(t.text):
		l.number, _ = strconv.ParseFloat(t.text, 64) // the pattern vouches for it
	}
	p.take(t.quoted || l.number != noNumber, "a value")
	return l
}
