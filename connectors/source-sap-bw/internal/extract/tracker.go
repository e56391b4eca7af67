package extract

import (
	"maps"
	"strings"
	"time"

	"airbyte-sap/connectors/internal/rows"
	"airbyte-sap/connectors/source-sap-bw/internal/selection"
	"airbyte-sap/protocol/failure"
	"airbyte-sap/protocol/source"
)

// maxBeyond bounds the future values that the state of a stream without a key remembers.
const maxBeyond = 1000

// tracker follows one watermark through a read. A date with its time is the two values joined by a T.
type tracker struct {
	watermark
	r            *reading
	name         string
	order        selection.Column
	saved, ahead string // empty until there is one
	// latest is the last moment that is not the future, as digits.
	latest string
	// delivered and beyond count the rows of each future value, in earlier syncs and in this one.
	// Without a key they would otherwise double in every sync.
	delivered, beyond map[string]int
}

func (r *reading) newTracker(w watermark) *tracker {
	t := &tracker{watermark: w, r: r, name: r.columns[w.column].Name, order: r.columns[w.column], beyond: map[string]int{}}
	if w.clock != none {
		t.name, t.order.Kind = t.name+"+"+r.columns[w.clock].Name, selection.Timestamp
	}
	// Most of SAP's dates are in a time zone that it does not name. With a key, a row that comes
	// twice does no harm, so the watermark stays behind the present in every zone. Without one it
	// would double, so only what is the future in every zone counts as such.
	now := r.client.Now()
	switch {
	case r.set.Properties[w.column].Type == "Edm.DateTimeOffset":
	case len(r.key) > 0:
		now = now.Add(-12 * time.Hour)
	default:
		now = now.Add(14 * time.Hour)
	}
	t.latest = now.Format("20060102150405")
	return t
}

// resume takes up the saved watermark, and returns a condition that all new rows pass.
func (t *tracker) resume(saved *columnState) (reached selection.Condition, err error) {
	t.delivered = saved.Beyond[t.name]
	t.saved, t.ahead = saved.Watermarks[t.name], saved.Watermarks[t.name]
	value, c := t.saved, t.r.columns[t.column]
	if t.clock != none {
		value = value[:max(strings.LastIndexByte(value, 'T'), 0)]
	}
	switch {
	case t.saved == "":
	case !selection.IsValue(c, value):
		err = source.CorruptState("the watermark of " + t.name + " does not fit its column")
	case c.Kind != selection.Text || len(value) == c.Length: // SAP orders digits as numbers only when they fill the field
		reached = selection.AtLeast(t.r.columns, t.column, value)
	}
	return reached, err
}

func (t *tracker) save(next *columnState) {
	if t.ahead != "" {
		next.Watermarks[t.name] = t.ahead
		maps.DeleteFunc(t.beyond, func(value string, _ int) bool { return selection.Compare(t.order, value, t.ahead) <= 0 })
	}
	if len(t.beyond) > 0 {
		next.Beyond[t.name] = t.beyond
	}
}

// value is that of the row at hand, or empty if it has none.
func (t *tracker) value() (string, error) {
	var parts []string
	for _, column := range []int{t.column, t.clock} {
		if column == none {
			break
		}
		if _, fits := t.r.row.Value(column); !fits {
			return "", failure.Config("A row has a value in the delta column %s that does not fit its type", t.r.columns[column].Name).
				Fix("Correct the row in SAP, or choose another column in delta_settings.")
		}
		parts = append(parts, strings.TrimRight(string(t.r.value(column)), " "))
	}
	if strings.Trim(parts[0], "0.") == "" { // zeros are SAP's blank in a number or a text of digits
		return "", nil
	}
	return strings.Join(parts, "T"), nil
}

func (t *tracker) isPassedBy(value string) bool {
	order := selection.Compare(t.order, value, t.saved)
	return t.delivered[value] == 0 && (t.saved == "" || order > 0 || order == 0 && t.r.Delta.Operator != "GT")
}

func (t *tracker) advance(value string) error {
	isAhead := t.ahead == "" || selection.Compare(t.order, value, t.ahead) > 0
	isFuture := isAhead && t.isFuture(value)
	if isAhead && !isFuture {
		t.ahead = value
	}
	if len(t.r.key) > 0 || !isFuture && t.delivered[value] == 0 {
		return nil
	}
	const fix = "Set primary_key, or choose a column that says when a row changed. Then " + startAgain
	if len(t.beyond) == maxBeyond && t.ahead != "" { // a running number looks like a date now and then
		maps.DeleteFunc(t.beyond, func(value string, _ int) bool {
			return t.delivered[value] == 0 && selection.Compare(t.order, value, t.ahead) <= 0
		})
	}
	switch t.beyond[value]++; {
	case t.delivered[value] > 0 && t.beyond[value] > t.delivered[value]:
		return failure.Config("More rows have the value %s in %s than an earlier sync delivered, and without a key the new ones cannot be told apart", value, t.name).Fix(fix)
	case len(t.beyond) > maxBeyond:
		return failure.Config("The delta column %s has more than %d values in the future", t.name, maxBeyond).Fix(fix)
	}
	return nil
}

// isFuture reports whether a value is a date to come, such as 9999-12-31, in any of the types that
// BW keeps dates in. As a watermark it would hide every change until then.
func (t *tracker) isFuture(value string) bool {
	kind := t.r.columns[t.column].Kind
	digits, _, _ := strings.Cut(selection.Unpunctuated(value), ".")
	if t.clock != none && kind == selection.Timestamp && len(digits) > len(t.latest) {
		digits = digits[:8] + digits[len(t.latest):] // the date's own midnight gives way to the time
	}
	digits = digits[:min(len(digits), len(t.latest))]
	if kind == selection.Text || kind == selection.Number {
		isPeriod := strings.HasPrefix(t.r.set.Properties[t.column].Semantics, "year")
		if !rows.Digits(digits) || !isPeriod && !looksLikeDate(digits) {
			return false
		}
	}
	return digits > t.latest[:len(digits)]
}

// looksLikeDate tells a period, date or timestamp of digits from a document number, as far as that can be done.
func looksLikeDate(digits string) bool {
	layout, ok := map[int]string{4: "2006", 6: "200601", 7: "2006", 8: "20060102", 14: "20060102"}[len(digits)]
	if !ok {
		return false
	}
	date, err := time.Parse(layout, digits[:len(layout)])
	// Any four digits are a year, so such a period counts only as the end of time.
	return err == nil && date.Year() < 3000 && layout != "2006" || strings.HasPrefix(digits, "9999")
}
