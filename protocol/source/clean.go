package source

import (
	stdjson "encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"

	"airbyte-sap/internal/instant"
)

// number is the exact type of number that the validator knows.
type number = stdjson.Number

// exactNumbers keeps a number's digits, which a float would change.
var exactNumbers = json.WithUnmarshalers(json.UnmarshalFromFunc(func(dec *jsontext.Decoder, v *any) error {
	if dec.PeekKind() == '0' {
		*v = jsontext.Value(nil)
	}
	return errors.ErrUnsupported
}))

// cleaner turns a config as people type it into the one that they meant, led by the spec: it
// trims, drops blanks, respells keys and choices, converts between text and numbers, fills in
// defaults and learns the secrets. What it cannot make sense of it leaves for the validator.
type cleaner struct {
	secrets  *Secrets
	settings map[string]*setting // by path, for messages
	unknown  []string
	mistakes []string
}

func (c *cleaner) mistake(path, format string, args ...any) {
	c.mistakes = append(c.mistakes, path+" "+fmt.Sprintf(format, args...)+".")
}

func member(path, key string) string    { return strings.TrimPrefix(path+"."+key, ".") }
func element(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

// value returns nil for a blank.
func (c *cleaner) value(s *setting, v any, path string) any {
	c.settings[path] = s
	switch v := v.(type) {
	case string:
		return c.text(s, strings.TrimSpace(v), path)
	case jsontext.Value:
		return c.text(s, string(v), path)
	case bool:
		return c.text(s, strconv.FormatBool(v), path)
	case []any:
		if s.Type == "array" {
			return c.list(s, v, path)
		}
		if len(v) == 0 {
			return nil
		}
	case map[string]any:
		if isBlank(v) {
			return nil
		}
		if s.Type == "array" {
			return c.list(s, []any{v}, path)
		}
		if s.Type == "object" {
			return c.object(s, v, path)
		}
	}
	return v
}

func isBlank(object map[string]any) bool {
	for _, v := range object {
		if text, ok := v.(string); v != nil && (!ok || strings.TrimSpace(text) != "") {
			return false
		}
	}
	return true
}

var (
	// 50.000 is fifty thousand in Germany, so only a single zero may follow the point.
	wholeNumber = regexp.MustCompile(`^(-?)0*(\d{1,18})(?:\.0)?$`)
	anyNumber   = regexp.MustCompile(`^-?(?:0|[1-9]\d{0,17})(?:\.\d{1,18})?$`)
	booleans    = map[string]bool{"true": true, "yes": true, "1": true, "false": false, "no": false, "0": false}
)

func (c *cleaner) text(s *setting, text, path string) any {
	if text == "" {
		return nil
	}
	if s.Secret != nil {
		c.secrets.Add(text)
	} else {
		text = norm.NFC.String(text) // an é that was typed as two characters would match nothing
	}
	switch truth, isBoolean := booleans[strings.ToLower(text)]; {
	case s.Type == "integer" && wholeNumber.MatchString(text):
		return number(wholeNumber.ReplaceAllString(text, "$1$2"))
	case s.Type == "number" && anyNumber.MatchString(text):
		return number(text)
	case s.Type == "boolean" && isBoolean:
		return truth
	case s.Type == "array" && s.Items.Type == "string":
		return c.list(s, []any{text}, path)
	case s.Format == "date-time":
		t, err := instant.Parse(text)
		if err != nil {
			c.mistake(path, "%v", err)
		}
		return t.Format(time.RFC3339Nano)
	}
	text, _ = spelling(append([]string{s.Const}, s.Enum...), text)
	return text
}

func (c *cleaner) list(s *setting, items []any, path string) any {
	var clean []any
	add := func(item any) {
		if v := c.value(s.Items, item, element(path, len(clean))); v != nil {
			clean = append(clean, v)
		}
	}
	for _, item := range items {
		text, ok := item.(string)
		if !ok {
			add(item)
		}
		for _, part := range splitList(text) { // our lists of text hold names, which have no commas
			add(part)
		}
	}
	if clean == nil {
		return nil
	}
	return clean
}

func (c *cleaner) object(s *setting, typed map[string]any, path string) map[string]any {
	clean := map[string]any{}
	if len(s.OneOf) > 0 {
		var tag string
		if s, tag = c.branch(s, typed, path); s == nil {
			return clean
		}
		clean[tag] = s.Properties[tag].Const
	}
	c.settings[path] = s
	keys, given := s.keys(), map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(typed)) {
		key, known := spelling(keys, name)
		if !known {
			if !strings.HasPrefix(name, "__") { // the platform's own
				c.unknown = append(c.unknown, member(path, name))
			}
			continue
		}
		if v := c.value(s.Properties[key], typed[name], member(path, key)); v != nil {
			if given[key] {
				c.mistake(member(path, key), "is given twice, in different spellings: remove one")
			}
			clean[key], given[key] = v, true
		}
	}
	for key, property := range s.Properties {
		if clean[key] == nil && property.Default != nil {
			clean[key] = property.Default
		}
	}
	return clean
}

// branch picks the branch of a oneOf by its tag, the constant that all branches have. Without the
// tag it picks the one branch whose other required keys are there.
func (c *cleaner) branch(s *setting, typed map[string]any, path string) (branch *setting, tag string) {
	for key, property := range s.OneOf[0].Properties {
		if property.Const != "" {
			tag = key
		}
	}
	given := slices.Collect(maps.Keys(typed))
	name, _ := spelling(given, tag)
	chosen, isText := typed[name].(string)
	if !isText && typed[name] != nil {
		chosen = "?"
	}
	var choices []string
	var fits []*setting
	for _, b := range s.OneOf {
		choices = append(choices, b.Properties[tag].Const)
		lacksKey := slices.ContainsFunc(b.Required, func(key string) bool {
			_, ok := spelling(given, key)
			return !ok && key != tag
		})
		if fold(chosen) == fold(b.Properties[tag].Const) || fold(chosen) == "" && !lacksKey {
			fits = append(fits, b)
		}
	}
	if len(fits) != 1 {
		c.mistake(member(path, tag), "must be one of %s", strings.Join(choices, ", "))
		return nil, tag
	}
	return fits[0], tag
}

var separators = strings.NewReplacer("-", "_", " ", "_")

func fold(name string) string { return separators.Replace(strings.ToLower(strings.TrimSpace(name))) }

// spelling finds name among names, whatever its letter case and stray spaces.
func spelling(names []string, name string) (string, bool) {
	for _, candidate := range names {
		if fold(candidate) == fold(name) {
			return candidate, true
		}
	}
	return name, false
}

func splitList(text string) []string {
	var parts []string
	for part := range strings.SplitSeq(text, ",") {
		if part = strings.TrimSpace(part); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}
