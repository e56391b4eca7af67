package rows

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/tidwall/pretty"

	"airbyte-sap/protocol/failure"
)

// Row is one object of a reply, split by a plan. The slices that it returns are good until the
// next call of the same method.
type Row struct {
	*workspace
	raw   []byte // the values, back to back
	spans []span // into raw, by column
}

// workspace is shared by rows that are used one after the other.
type workspace struct {
	plan         *Plan
	out, scratch []byte
	nulled       []string
}

type span struct{ start, end int32 }

// reset empties the row for a plan.
func (r *Row) reset(w *workspace) {
	r.workspace, r.raw = w, r.raw[:0]
	r.spans = slices.Grow(r.spans[:0], len(w.plan.columns))[:len(w.plan.columns)]
	clear(r.spans)
}

// release keeps the odd large row from holding on to its memory.
func (r *Row) release() {
	if cap(r.raw) > 16<<10 {
		r.raw = nil
	}
}

// Set gives a column a JSON value, or with none makes it absent.
func (r *Row) Set(column int, value []byte) {
	start := len(r.raw)
	r.raw = append(r.raw, value...)
	// SAP may indent its JSON, and a line break would split our message.
	if len(value) > 2 && (value[0] == '{' || value[0] == '[') && (bytes.IndexByte(value, '\n') >= 0 || bytes.IndexByte(value, '\r') >= 0) {
		r.raw = r.raw[:start+len(pretty.UglyInPlace(r.raw[start:]))]
	}
	r.spans[column] = span{int32(start), int32(len(r.raw))}
}

// Raw is a column's JSON as it came. It is empty if the value is absent or null.
func (r *Row) Raw(column int) []byte {
	s := r.spans[column]
	return r.raw[s.start:s.end:s.end]
}

// Content is all of the row's values, for telling rows apart.
func (r *Row) Content() []byte { return r.raw }

// Value is a column's converted value as text, without quotes. It is nil for null, and for a value
// that does not fit.
func (r *Row) Value(column int) (text []byte, fits bool) {
	raw := r.Raw(column)
	if len(raw) == 0 {
		return nil, true
	}
	if r.scratch, fits = r.plan.columns[column].Convert(r.scratch[:0], raw); !fits || r.scratch[0] == 'n' {
		return nil, fits
	}
	return Unquote(r.scratch), true
}

// Rewrite returns the row as a JSON object in valid UTF-8 on one line, and the names of the
// columns whose values did not fit and became null. Absent values are left out.
func (r *Row) Rewrite() (data []byte, nulled []string, err error) {
	out, sound := r.out[:0], utf8.Valid(r.raw)
	r.nulled = r.nulled[:0]
	for i := range r.plan.columns {
		c, raw := &r.plan.columns[i], r.Raw(i)
		if c.Hidden || len(raw) == 0 && !c.Key {
			continue
		}
		out = append(out, r.plan.labels[i]...)
		start, fits := len(out), true
		if len(raw) > 0 {
			out, fits = c.Convert(out, raw)
		}
		switch {
		case !c.Key && !fits:
			out, r.nulled = append(out[:start], "null"...), append(r.nulled, c.Name)
		case !c.Key:
		case !fits || !sound && !utf8.Valid(raw): // mending it could make two keys one
			return nil, nil, badKey(c.Name, "a value that does not fit its type")
		case len(out) > start && out[start] != 'n':
		case c.Missing == "":
			return nil, nil, badKey(c.Name, "no value")
		default:
			out = append(out[:start], c.Missing...)
		}
	}
	if len(out) == 0 {
		out = append(out, r.plan.blank...)
	}
	out = append(out, '}')
	out[0], r.out = '{', out
	if !sound {
		return bytes.ToValidUTF8(r.out, []byte("\uFFFD")), r.nulled, nil
	}
	return r.out, r.nulled, nil
}

func badKey(column, problem string) error {
	return failure.Config("A row has %s in %s, which is a key or cursor and cannot be null", problem, column).
		Fix("Check that the connector's user may read that field, and correct the row in SAP.")
}
