package streams

import (
	"bytes"
	"slices"
	"time"

	"airbyte-sap/connectors/internal/rows"
	"airbyte-sap/protocol/airbyte"
	"airbyte-sap/protocol/source"
)

// field is a column of a stream.
type field struct {
	name string
	kind kind
	from []string // SAP's names for it, where they differ
	// secret names the members to remove from it, at any depth.
	secret func(name []byte) bool
	// echoes is for text in which SAP may repeat a request, and so our own credentials.
	echoes         bool
	computed, rest bool
}

var deletedAt = field{name: airbyte.DeletedAt, kind: instant, computed: true}

// kind is a type of column.
type kind struct {
	column  airbyte.Type
	convert rows.Convert
	// container kinds apply only with nested_fields set to json. By default they are text.
	container bool
	// zero stands in for a missing cursor, or a missing part of a key after the first.
	zero string
}

var (
	text         = kind{column: airbyte.String, convert: rows.Text, zero: `""`}
	boolean      = kind{column: airbyte.Boolean, convert: rows.Boolean}
	integer      = kind{column: airbyte.Integer, convert: rows.Integer}
	millis       = kind{column: airbyte.Integer, convert: convertMillis, zero: "0"}
	instant      = kind{column: airbyte.Timestamp, convert: convertInstant, zero: `"1970-01-01T00:00:00Z"`}
	object       = kind{column: airbyte.Object, convert: rows.Opening("{"), container: true}
	array        = kind{column: airbyte.Array, convert: rows.Opening("["), container: true}
	objectOrText = kind{column: airbyte.ObjectOrString, convert: rows.Opening(`{"`), container: true}
)

// neverMillis is SAP's "never", the first of January of the year 1.
var neverMillis = []byte("-62135596800000")

func convertMillis(dst, value []byte) ([]byte, bool) {
	if text := rows.Unquote(value); len(text) == 0 || bytes.Equal(text, neverMillis) {
		return append(dst, "null"...), true
	}
	return rows.Integer(dst, value)
}

func convertInstant(dst, value []byte) ([]byte, bool) {
	text := rows.Unquote(value)
	if len(text) == 0 || bytes.HasPrefix(text, []byte("0001-")) {
		return append(dst, "null"...), true
	}
	start := len(dst) + 1
	dst = append(append(dst, '"'), text...)
	const dateLength = len("2006-01-02")
	if text[len(text)-1] != 'Z' && !bytes.ContainsAny(text[min(dateLength, len(text)):], "+-") {
		dst = append(dst, 'Z') // SAP's times are UTC
	}
	// Go also takes an hour of one digit and a comma before the fraction, which RFC 3339 does not.
	var t time.Time
	fits := t.UnmarshalText(dst[start:]) == nil && text[len("2006-01-02T15")] == ':' && bytes.IndexByte(text, ',') < 0
	if _, offset := t.Zone(); dst[len(dst)-1] != 'Z' { // and any digits as an offset
		fits = fits && max(offset, -offset) <= 18*60*60 && dst[len(dst)-2] < '6'
	}
	return append(dst, '"'), fits
}

func (s *Site) kindOf(f field) kind {
	if f.kind.container && !s.NativeJSON {
		return text
	}
	return f.kind
}

func (s *Site) describe(st stream) airbyte.Stream {
	var schema airbyte.Schema
	for _, f := range st.fields {
		schema.Columns = append(schema.Columns, airbyte.Column{Name: f.name, Type: s.kindOf(f).column})
	}
	return airbyte.NewStream(st.name, schema, st.key, st.cursor)
}

// plan returns how to rewrite a stream's rows, and the fields to ask SAP for.
func (s *Site) plan(st stream, req source.ReadRequest) (*rows.Plan, []string) {
	var columns []rows.Column
	var asked []string
	for _, f := range st.fields {
		k := s.kindOf(f)
		c := rows.Column{Name: f.name, From: f.from, Convert: k.convert, Computed: f.computed, Rest: f.rest}
		isKey := slices.Contains(st.key, f.name)
		c.Key = isKey && req.SelectedKey(f.name) || f.name == st.cursor && (req.Incremental || req.Selected(f.name))
		if c.Key && f.name != st.key[0] {
			c.Missing = k.zero
		}
		// A deselected key still tells rows apart.
		c.Hidden = !c.Key && !req.Selected(f.name)
		c.Dropped = c.Hidden && !isKey
		if f.secret != nil {
			c.Convert = stripped(f.secret, c.Convert)
		}
		if f.echoes { // before that, which could cut one of our own secrets in two
			c.Convert = scrubbed(s.Scrub, c.Convert)
		}
		columns = append(columns, c)
		if !f.computed && !c.Dropped {
			asked = append(asked, f.name)
		}
	}
	return rows.NewPlan(columns...), asked
}
