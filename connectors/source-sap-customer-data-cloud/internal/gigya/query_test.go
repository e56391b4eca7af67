package gigya

import (
	"strings"
	"testing"
)

// A literal must mean its text whether or not SAP reads backslashes as escapes.
func FuzzQuote(f *testing.F) {
	for _, text := range []string{"", "a+b/c=", `a"b`, "o'neill", `"'`, `a\`, "a\nb", "\xff", "名", `x") OR UID IN ("`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		literal, ok := Quote(text)
		if !ok {
			if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || strings.ContainsRune("\\\"\uFFFD", r) }) {
				t.Fatalf("%q has no literal", text)
			}
			return
		}
		mark := string(literal[:1])
		inside, after, closed := strings.Cut(string(literal[1:]), mark)
		if mark != `"` && mark != "'" || !closed || inside != text || after != "" || strings.ContainsAny(inside, "\\\r\n") {
			t.Fatalf("%q became %s", text, literal)
		}
	})
}
