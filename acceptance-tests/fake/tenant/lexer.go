package tenant

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// token is a word, a symbol, or the content of a quoted string.
type token struct {
	text   string
	quoted bool
}

func tokenize(text string, escapes bool) ([]token, error) {
	var tokens []token
	for {
		text = strings.TrimLeft(text, " \t\r\n")
		size := 1
		switch {
		case text == "":
			return tokens, nil
		case text[0] == '"' || text[0] == '\'':
			content, rest, err := cutString(text, escapes)
			if err != nil {
				return nil, err
			}
			tokens, text = append(tokens, token{content, true}), rest
			continue
		case strings.HasPrefix(text, "<="), strings.HasPrefix(text, ">="), strings.HasPrefix(text, "!="):
			size = 2
		case strings.ContainsAny(text[:1], "(),*=<>"):
		default:
			size = len(text) - len(strings.TrimLeftFunc(text, inWord))
			if size == 0 {
				return nil, fmt.Errorf("unexpected character %q", text[0])
			}
		}
		tokens, text = append(tokens, token{text: text[:size]}), text[size:]
	}
}

func inWord(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_.@-", r)
}

func cutString(text string, escapes bool) (content, rest string, err error) {
	var out strings.Builder
	for i := 1; i < len(text); i++ {
		if text[i] == text[0] {
			return out.String(), text[i+1:], nil
		}
		if escapes && text[i] == '\\' && i+1 < len(text) {
			i++
		}
		out.WriteByte(text[i])
	}
	return "", "", errors.New("unterminated string")
}
