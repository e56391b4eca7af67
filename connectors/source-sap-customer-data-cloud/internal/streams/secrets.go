package streams

import (
	"bytes"
	"regexp"
	"strings"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"airbyte-sap/connectors/internal/rows"
)

// The two functions below are true of a secret's name, and so of any text that holds one.

func isIdentitySecret(name []byte) bool {
	return bytes.Contains(name, []byte("UIDSig")) || bytes.Contains(name, []byte("providerSession"))
}

var secretWords = [][]byte{
	[]byte("password"), []byte("secret"), []byte("token"), []byte("providersession"), []byte("uidsig"),
	[]byte("signature"), []byte("privatekey"), []byte("private_key"), []byte("authorization"), []byte("assertion"),
}

// isSecretName is for the parameters of audited calls, which may be those of any SAP method.
func isSecretName(name []byte) bool {
	name = bytes.ToLower(name)
	for _, word := range secretWords {
		if bytes.Contains(name, word) {
			return true
		}
	}
	return false
}

// stripped removes the members with a secret's name, at any depth, and then converts.
func stripped(isSecret func(name []byte) bool, then rows.Convert) rows.Convert {
	e := editor{drop: isSecret}
	e.text = func(text string, depth int) string {
		// SAP's methods take objects as JSON inside a string, and addresses with their parameters.
		inner := strings.TrimSpace(text)
		afterBrackets := strings.TrimLeft(inner, "[ \t\r\n")
		isJSON := strings.HasPrefix(afterBrackets, "{") || afterBrackets != inner && strings.HasPrefix(afterBrackets, `"`)
		if !isJSON && !strings.ContainsAny(inner, `=%"`) || !mayHold(isSecret, view(inner)) {
			return text
		}
		if !isJSON {
			return withoutAssignments(isSecret, text)
		}
		if !jsontext.Value(inner).IsValid(rows.Lenient) {
			return "[secret]"
		}
		return string(e.append(nil, gjson.Parse(inner), depth+1))
	}
	return func(dst, value []byte) ([]byte, bool) {
		if !mayHold(isSecret, value) {
			return then(dst, value)
		}
		return e.before(then, dst, value)
	}
}

var assignment = regexp.MustCompile(`([\w.%-]+?)(?:\s*=|%(?:25)*3[dD]|"\s*:)`)

// withoutAssignments blanks what follows a secret's name and its equals sign. Only an & ends a
// value for certain.
func withoutAssignments(isSecret func([]byte) bool, text string) string {
	parts := strings.Split(text, "&")
	for i, part := range parts {
		for _, at := range assignment.FindAllStringSubmatchIndex(part, -1) {
			if isSecret(view(part[at[2]:at[3]])) {
				parts[i] = part[:at[1]] + "[secret]"
				break
			}
		}
	}
	return strings.Join(parts, "&")
}

// view is a text as bytes that must only be read.
func view(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

func mayHold(isSecret func([]byte) bool, value []byte) bool {
	return isSecret(value) || bytes.Contains(value, []byte(`\u00`)) // a name may be spelled with escapes
}

// scrubbed hides the connector's own credentials in all strings, and then converts.
func scrubbed(scrub func(string) string, then rows.Convert) rows.Convert {
	e := editor{drop: func([]byte) bool { return false }, text: func(text string, _ int) string { return scrub(text) }}
	return func(dst, value []byte) ([]byte, bool) { return e.before(then, dst, value) }
}

// editor copies valid JSON, and leaves all that it does not change as it was.
type editor struct {
	drop func(name []byte) bool
	text func(text string, depth int) string
}

// before edits a value in the space behind dst, and then converts it.
func (e *editor) before(then rows.Convert, dst, value []byte) ([]byte, bool) {
	start := len(dst)
	// The view spares a copy of each value, and nothing of it outlives this call.
	dst = e.append(dst, gjson.Parse(unsafe.String(unsafe.SliceData(value), len(value))), 0)
	end := len(dst)
	dst, fits := then(dst, dst[start:end:end])
	return append(dst[:start], dst[end:]...), fits
}

func (e *editor) append(dst []byte, value gjson.Result, depth int) []byte {
	switch {
	case depth > rows.MaxDepth: // only JSON inside a string can be this deep
		return append(dst, "null"...)
	case value.Type == gjson.String:
		if edited := e.text(value.Str, depth); edited != value.Str {
			dst, _ = jsontext.AppendQuote(dst, edited) // it mends the bad UTF-8 that it reports
			return dst
		}
	case value.Type == gjson.JSON:
		return e.appendMembers(dst, value, depth)
	}
	return append(dst, value.Raw...)
}

func (e *editor) appendMembers(dst []byte, container gjson.Result, depth int) []byte {
	isObject, closing := container.IsObject(), byte(']')
	if isObject {
		closing = '}'
	}
	dst = append(dst, container.Raw[0])
	empty := len(dst)
	container.ForEach(func(name, value gjson.Result) bool {
		if isObject && e.drop(view(name.Str)) {
			return true
		}
		if len(dst) > empty {
			dst = append(dst, ',')
		}
		if isObject {
			dst = append(append(dst, name.Raw...), ':')
		}
		dst = e.append(dst, value, depth+1)
		return true
	})
	return append(dst, closing)
}
