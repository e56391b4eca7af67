package platform

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/tidwall/gjson"
)

// valueType is the part of a JSON Schema from which a destination makes a column. It is stricter
// than a general validator (1.0 is no integer, and airbyte_type counts), and needs no decoded row.
type valueType struct {
	types      []string
	layout     string // of a date or time
	properties map[string]*valueType
	items      *valueType
}

func newValueType(schema gjson.Result) *valueType {
	t := &valueType{properties: map[string]*valueType{}}
	airbyteType := schema.Get("airbyte_type").Str
	for _, name := range schema.Get("type").Array() {
		if name.Str == "number" && airbyteType == "integer" {
			name.Str = "integer"
		}
		t.types = append(t.types, name.Str)
	}
	zone := "Z07:00"
	if strings.HasSuffix(airbyteType, "_without_timezone") {
		zone = ""
	}
	switch schema.Get("format").Str {
	case "date":
		t.layout = time.DateOnly
	case "date-time":
		t.layout = "2006-01-02T15:04:05" + zone
	case "time":
		t.layout = time.TimeOnly + zone
	}
	schema.Get("properties").ForEach(func(name, property gjson.Result) bool {
		t.properties[name.Str] = newValueType(property)
		return true
	})
	if items := schema.Get("items"); items.IsObject() {
		t.items = newValueType(items)
	}
	return t
}

// misfit says why a value does not fit, without quoting it. It is empty if the value fits.
func (t *valueType) misfit(v gjson.Result) (problem string) {
	kind := kindOf(v)
	if len(t.types) > 0 && !slices.Contains(t.types, kind) && (kind != "integer" || !slices.Contains(t.types, "number")) {
		return fmt.Sprintf("is of type %s, want %v", kind, t.types)
	}
	if kind == "string" && t.layout != "" {
		if _, err := time.Parse(t.layout, v.Str); err != nil {
			return "is not in the form " + t.layout
		}
	}
	if kind == "object" && len(t.properties) > 0 || kind == "array" && t.items != nil {
		v.ForEach(func(name, member gjson.Result) bool {
			inner := t.items
			if kind == "object" {
				inner = t.properties[name.Str]
			}
			if inner != nil {
				if p := inner.misfit(member); p != "" {
					problem = fmt.Sprintf("[%s] %s", name, p)
				}
			}
			return problem == ""
		})
	}
	return problem
}

func kindOf(v gjson.Result) string {
	switch {
	case v.Type == gjson.Null:
		return "null"
	case v.Type == gjson.String:
		return "string"
	case v.IsBool():
		return "boolean"
	case v.IsObject():
		return "object"
	case v.IsArray():
		return "array"
	}
	// Destinations hold integers in 64 bits.
	if _, err := strconv.ParseInt(v.Raw, 10, 64); err == nil {
		return "integer"
	}
	return "number"
}

func valueAt(v gjson.Result, path []string) gjson.Result {
	if len(path) == 0 {
		return gjson.Result{}
	}
	for _, name := range path {
		v = v.Get(gjson.Escape(name))
	}
	return v
}

// compare orders two values of this type as a database would, with null first.
func (t *valueType) compare(a, b gjson.Result) int {
	switch {
	case a.Type != b.Type:
		return cmp.Compare(a.Type, b.Type)
	case a.Type == gjson.Number:
		return decimal(a).Cmp(decimal(b))
	case t != nil && t.layout != "":
		x, errX := time.Parse(t.layout, a.Str)
		y, errY := time.Parse(t.layout, b.Str)
		if errX == nil && errY == nil {
			return x.Compare(y)
		}
	}
	return strings.Compare(a.Str, b.Str)
}

// decimal reads a JSON number exactly and without trailing zeros. An absurd exponent gives zero.
func decimal(number gjson.Result) *apd.Decimal {
	d, _, err := apd.NewFromString(number.Raw)
	if err != nil {
		return new(apd.Decimal)
	}
	d.Reduce(d)
	return d
}

// Misfit says why a value does not fit one of the stream's columns. It is empty if the value fits.
func (s Stream) Misfit(column []string, value gjson.Result) string {
	t := s.columnType(column)
	if t == nil {
		return "is undeclared"
	}
	return t.misfit(value)
}

// columnType is nil if the schema has no such path.
func (s Stream) columnType(path []string) *valueType {
	t := newValueType(gjson.ParseBytes(s.JSONSchema))
	for _, name := range path {
		if t = t.properties[name]; t == nil {
			return nil
		}
	}
	return t
}
