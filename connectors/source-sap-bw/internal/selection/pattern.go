package selection

import (
	"regexp"
	"strings"

	"airbyte-sap/protocol/failure"
)

// wildcards are the special characters of a pattern language. An escape of 0 is none.
type wildcards struct{ anyText, oneCharacter, escape rune }

// newPattern compiles a pattern that respects letter case, as a database selection does.
func newPattern(f field, typed string, w wildcards) (node, error) {
	if f.Kind == Number || f.Kind == Boolean {
		return nil, failure.Config("a pattern cannot match %s, which is not text", f.Name).Fix("Compare it with a value or an interval.")
	}
	typed = strings.TrimRight(typed, " ")
	p := pattern{field: f, bare: f.Kind != Text && f.Kind != GUID && !strings.ContainsAny(typed, "-:")}
	if f.Kind != Text && strings.Contains(typed, ".") {
		return nil, failure.Config("the pattern %q does not fit the spelling of %s", typed, f.Name).Fix("Put the year first, as in 202406%c.", w.anyText)
	}
	var expr, prefix strings.Builder
	runes, isPrefix := []rune(typed), true
	for i := 0; i < len(runes); i++ {
		switch r := runes[i]; {
		case r == w.escape && r != 0 && i+1 < len(runes):
			i++
		case r == w.anyText:
			expr.WriteString(".*")
			isPrefix = false
			continue
		case r == w.oneCharacter:
			expr.WriteString(".")
			isPrefix = false
			continue
		}
		expr.WriteString(regexp.QuoteMeta(string(runes[i])))
		if isPrefix {
			prefix.WriteRune(runes[i])
		}
	}
	p.prefix = prefix.String()
	var err error
	if p.regexp, err = regexp.Compile("(?s)^" + expr.String() + "$"); err != nil {
		return nil, failure.Config("the pattern for %s is too long", f.Name).Fix("Shorten it.")
	}
	return p, nil
}
