package selection

import (
	"strings"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// The grammar of a row filter. A leading WHERE is let pass.
type (
	filterSyntax struct {
		Condition orSyntax `parser:"'WHERE'? @@ ';'?"`
	}
	orSyntax struct {
		Terms []andSyntax `parser:"@@ ('OR' @@)*"`
	}
	andSyntax struct {
		Terms []termSyntax `parser:"@@ ('AND' @@)*"`
	}
	termSyntax struct {
		Not       *termSyntax      `parser:"  'NOT' @@"`
		Group     *orSyntax        `parser:"| '(' @@ ')'"`
		Predicate *predicateSyntax `parser:"| @@"`
	}
	predicateSyntax struct {
		Left      operandSyntax   `parser:"@@"`
		Operator  string          `parser:"( @Operator"`
		Right     *operandSyntax  `parser:"  @@"`
		Is        bool            `parser:"| @'IS'"`
		IsNot     bool            `parser:"  @'NOT'? 'NULL'"`
		Not       bool            `parser:"| @'NOT'?"`
		In        []operandSyntax `parser:"  ( 'IN' '(' @@ (',' @@)* ')'"`
		Between   []operandSyntax `parser:"  | 'BETWEEN' @@ 'AND' @@"`
		Like      *string         `parser:"  | 'LIKE' @String"`
		EscapedBy *string         `parser:"    ('ESCAPE' @String)? ) )"`
	}
	operandSyntax struct {
		Pos    lexer.Position
		Name   *string `parser:"  @(Name | QuotedName)"`
		String *string `parser:"| @String"`
		Bare   *string `parser:"| @(Number | 'TRUE' | 'FALSE')"`
		Null   bool    `parser:"| @'NULL'"`
	}
)

var tokens = sync.OnceValue(func() *lexer.StatefulDefinition {
	return lexer.MustSimple([]lexer.SimpleRule{
		{Name: "space", Pattern: `[\s\x{a0}]+`},
		{Name: "Keyword", Pattern: `(?i:AND|OR|NOT|IN|IS|NULL|BETWEEN|LIKE|ESCAPE|TRUE|FALSE|WHERE)\b`},
		{Name: "String", Pattern: `'(?:[^']|'')*'`},
		{Name: "QuotedName", Pattern: `"[^"]*"`},
		{Name: "Name", Pattern: `0?[A-Za-z_/][\w/]*`},
		// Also a date or time without quotes; its column's type decides.
		{Name: "Number", Pattern: `[-+]?[\d.][\d.:-]*(?:[eE][-+]?\d+)?`},
		{Name: "Operator", Pattern: `<>|!=|<=|>=|[=<>]`},
		{Name: "Mark", Pattern: `[(),;]`},
	})
})

// parser is built on first use, since most runs have no row filter.
var parser = sync.OnceValue(func() *participle.Parser[filterSyntax] {
	return participle.MustBuild[filterSyntax](participle.Lexer(tokens()), participle.CaseInsensitive("Keyword"), participle.UseLookahead(0))
})

func unquote(quoted string) string { return strings.ReplaceAll(quoted[1:len(quoted)-1], "''", "'") }
