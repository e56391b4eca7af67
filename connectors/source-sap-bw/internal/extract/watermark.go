package extract

import (
	"context"
	"slices"
	"strings"
	"time"

	"airbyte-sap/connectors/internal/rows"
	"airbyte-sap/connectors/source-sap-bw/internal/selection"
	"airbyte-sap/protocol/failure"
	"airbyte-sap/protocol/source"
)

// watermark is a delta column, or a date column with the time column that follows it.
type watermark struct {
	column int
	clock  int // or none
}

const none = -1

func (p *provider) resolveWatermarks() ([]watermark, error) {
	columns, err := p.find("delta_settings.COLUMNS", p.Delta.Columns)
	if err != nil {
		return nil, err
	}
	var marks []watermark
	for _, i := range columns {
		last := len(marks) - 1
		switch c := p.columns[i]; {
		case c.Kind == selection.Time && last >= 0 && marks[last].clock == none && p.holdsDates(marks[last].column):
			marks[last].clock = i
		case c.Kind == selection.Time:
			return nil, failure.Config("delta_settings.COLUMNS has the time %s, which starts again each day", c.Name).Fix("Put its date column right before it.")
		case c.Kind == selection.Boolean || c.Kind == selection.GUID || p.set.Properties[i].IsODQ():
			return nil, failure.Config("delta_settings.COLUMNS has %s, which does not rise", c.Name).Fix("Use a date, a timestamp or a running number.")
		default:
			marks = append(marks, watermark{i, none})
		}
	}
	if len(marks) > 1 && p.Delta.Type != "MULTI" {
		return nil, failure.Config("delta_settings has TYPE SINGLE and several COLUMNS").Fix("Set TYPE to MULTI, which takes a row when any of them has risen.")
	}
	return marks, nil
}

func (p *provider) holdsDates(column int) bool {
	c := p.columns[column]
	return c.Kind == selection.Date || c.Kind == selection.Timestamp || c.Kind == selection.Text && c.Length == len("20060102")
}

// tracker follows one watermark through a read. A date with its time is the two values joined by a T.
type tracker struct {
	watermark
	name         string
	order        selection.Column
	saved, ahead string // empty until there is one
	// latest is the last moment that is not the future, as digits.
	latest string
}

// columnDelta reads the rows in which any delta column has passed its watermark.
func (r *reading) columnDelta(ctx context.Context) error {
	saved, err := r.loadState()
	if err != nil {
		return err
	}
	next := columnState{ID: r.Delta.ID, Watermarks: map[string]string{}}
	trackers := make([]tracker, len(r.watermarks))
	for i, w := range r.watermarks {
		trackers[i] = r.newTracker(w)
		next.Columns = append(next.Columns, trackers[i].name)
	}
	slices.Sort(next.Columns)
	pushed := r.filter()
	if saved != nil {
		if pushed, err = r.resume(trackers, saved.Delta, next.Columns); err != nil {
			return err
		}
	}
	filter := r.filter()
	_, err = r.extract(ctx, r.request(r.isWritten, pushed.Bounds(r.columns)), func() error {
		if !filter.Match(r.values) {
			return nil
		}
		isNew, err := r.track(trackers)
		if err != nil || !isNew && saved != nil {
			return err
		}
		return r.emit()
	})
	if err != nil {
		return err
	}
	for _, t := range trackers {
		if t.ahead != "" {
			next.Watermarks[t.name] = t.ahead
		}
	}
	return r.save(state{Delta: &next})
}

func (r *reading) newTracker(w watermark) tracker {
	t := tracker{watermark: w, name: r.columns[w.column].Name, order: r.columns[w.column]}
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

// resume sets the saved watermarks, and returns the filters with all that SAP may do for them.
func (r *reading) resume(trackers []tracker, saved *columnState, names []string) (selection.Condition, error) {
	pushed := r.filter()
	if !slices.Equal(saved.Columns, names) {
		return pushed, mismatch("other COLUMNS in delta_settings")
	}
	for i := range trackers {
		t := &trackers[i]
		t.saved, t.ahead = saved.Watermarks[t.name], saved.Watermarks[t.name]
		if t.saved == "" {
			continue
		}
		value := t.saved
		if t.clock != none {
			value = value[:max(strings.LastIndexByte(value, 'T'), 0)]
		}
		c := r.columns[t.column]
		if !selection.IsValue(c, value) {
			return pushed, source.CorruptState("the watermark of " + t.name + " does not fit its column")
		}
		// SAP cannot OR fields, and orders a number in a text by its digits only when they fill the field.
		if len(trackers) == 1 && (c.Kind != selection.Text || len(value) == c.Length) {
			pushed = selection.And(pushed, selection.AtLeast(r.columns, t.column, value))
		}
	}
	return pushed, nil
}

// track moves the watermarks by the row at hand, and reports whether it has passed any saved one.
func (r *reading) track(trackers []tracker) (isNew bool, err error) {
	for i := range trackers {
		t := &trackers[i]
		value, err := r.markOf(t)
		if err != nil {
			return false, err
		}
		if value == "" {
			continue
		}
		if order := selection.Compare(t.order, value, t.saved); t.saved == "" || order > 0 || order == 0 && r.Delta.Operator != "GT" {
			isNew = true
		}
		if (t.ahead == "" || selection.Compare(t.order, value, t.ahead) > 0) && !r.isFuture(t, value) {
			t.ahead = value
		}
	}
	return isNew, nil
}

// markOf is the row's value for a watermark, or empty if it has none.
func (r *reading) markOf(t *tracker) (string, error) {
	var parts []string
	for _, column := range []int{t.column, t.clock} {
		if column == none {
			break
		}
		if _, fits := r.row.Value(column); !fits {
			return "", failure.Config("A row has a value in the delta column %s that does not fit its type", r.columns[column].Name).
				Fix("Correct the row in SAP, or choose another column in delta_settings.")
		}
		parts = append(parts, strings.TrimRight(string(r.value(column)), " "))
	}
	if parts[0] == "" {
		return "", nil
	}
	return strings.Join(parts, "T"), nil
}

// isFuture reports whether a value is a date to come, such as 9999-12-31, in any of the types that
// BW keeps dates in. As a watermark it would hide every change until then.
func (r *reading) isFuture(t *tracker, value string) bool {
	digits, _, _ := strings.Cut(selection.Unpunctuated(value), ".")
	if t.clock != none && r.columns[t.column].Kind == selection.Timestamp && len(digits) > 14 {
		digits = digits[:8] + digits[14:] // the date's own midnight gives way to the time
	}
	digits = digits[:min(len(digits), len(t.latest))]
	if kind := r.columns[t.column].Kind; kind == selection.Text || kind == selection.Number {
		isPeriod := strings.HasPrefix(r.set.Properties[t.column].Semantics, "year")
		if !rows.Digits(digits) || !isPeriod && !looksLikeDate(digits) {
			return false
		}
	}
	return digits > t.latest[:len(digits)]
}

// looksLikeDate tells a date or timestamp of digits from a document number, as far as that can be done.
func looksLikeDate(digits string) bool {
	if len(digits) != len("20060102") && len(digits) != len("20060102150405") {
		return false
	}
	date, err := time.Parse("20060102", digits[:8])
	return err == nil && (date.Year() < 3000 || date.Year() == 9999)
}
