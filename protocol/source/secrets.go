package source

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"
)

const hidden = "[secret]"

// Secrets hides known values in text, however a server has escaped them. The writer passes all
// logs and errors through it. Records are the user's data and do not pass, since a password that
// is also a word would corrupt them; a source calls Scrub on columns that can echo a request.
type Secrets struct {
	mu   sync.RWMutex
	list []*secret // longest first, since one may contain another
}

type secret struct {
	value   string
	anchor  string // a part that no escaping changes, to skip most text quickly
	pattern func() *regexp.Regexp
}

var (
	plainRun  = regexp.MustCompile(`[0-9A-Za-z]+`)
	lineBreak = regexp.MustCompile(`\r?\n|(?:\\r)?\\n`)
	// A JSON Web Token is a credential whoever made it, and we sign too many to list.
	webToken = regexp.MustCompile(`eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`)
)

// Add registers a secret. The long lines of one that has several, such as a PEM key, each count too.
func (s *Secrets) Add(value string) {
	values := []string{value}
	for _, line := range lineBreak.Split(value, -1) {
		if len(line) >= 20 && !strings.HasPrefix(line, "-----") {
			values = append(values, line)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, v := range values {
		if v != "" && !slices.ContainsFunc(s.list, func(known *secret) bool { return known.value == v }) {
			s.list = append(s.list, newSecret(v))
		}
	}
	slices.SortStableFunc(s.list, func(a, b *secret) int { return len(b.value) - len(a.value) })
}

// Scrub returns text without the secrets.
func (s *Secrets) Scrub(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, known := range s.list {
		if strings.Contains(text, known.anchor) {
			text = known.pattern().ReplaceAllLiteralString(text, hidden)
		}
	}
	if strings.Contains(text, "eyJ") {
		text = webToken.ReplaceAllLiteralString(text, hidden)
	}
	return text
}

func newSecret(value string) *secret {
	s := &secret{value: value}
	for _, run := range plainRun.FindAllString(value, -1) {
		if len(run) > len(s.anchor) {
			s.anchor = run
		}
	}
	s.pattern = sync.OnceValue(func() *regexp.Regexp {
		var pattern strings.Builder
		for _, r := range value {
			pattern.WriteString(spellings(r))
		}
		if len(value) < 4 && value == s.anchor { // a stand-in such as "x" must not riddle every word
			return regexp.MustCompile(`\b` + value + `\b`)
		}
		return regexp.MustCompile(pattern.String())
	})
	return s
}

// spellings matches a character as it is, or escaped for a URL, HTML or JSON, once or more.
func spellings(r rune) string {
	if plainRun.MatchString(string(r)) {
		return string(r)
	}
	var percent, unicode string
	for _, b := range []byte(string(r)) {
		percent += fmt.Sprintf("%%(?:25)*%02x", b)
	}
	for _, unit := range utf16.AppendRune(nil, r) {
		unicode += fmt.Sprintf(`\\+u%04x`, unit)
	}
	entity := fmt.Sprintf(`(?:&|\\+u0026)(?:amp;)*(?:#0*%d|#x0*%x|[a-z]+);`, r, r)
	forms := []string{percent, unicode, entity, `\\*` + regexp.QuoteMeta(string(r))}
	switch {
	case r == ' ':
		forms = append(forms, `\+`, "%(?:25)*2b")
	case r == '+':
		forms = append(forms, " ") // a form that was decoded once too often
	case r < ' ':
		forms = append(forms, `\\+[a-z]`)
	}
	return "(?i:" + strings.Join(forms, "|") + ")"
}
