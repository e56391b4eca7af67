package extract

import (
	"context"
	"slices"

	"airbyte-sap/connectors/source-sap-bw/internal/selection"
)

// columnDelta reads the rows in which any delta column has passed its watermark.
func (r *reading) columnDelta(ctx context.Context) error {
	saved, err := r.loadState()
	if err != nil {
		return err
	}
	next := columnState{ID: r.Delta.ID, Host: hash(r.client.Base.Hostname()), Watermarks: map[string]string{}, Beyond: map[string]map[string]int{}}
	trackers := make([]*tracker, len(r.watermarks))
	for i, w := range r.watermarks {
		trackers[i] = r.newTracker(w)
		next.Columns = append(next.Columns, trackers[i].name)
	}
	slices.Sort(next.Columns)
	filter := r.filter()
	pushed := filter
	if saved != nil {
		if pushed, err = r.resume(trackers, saved.Delta, next); err != nil {
			return err
		}
		next.Blank = saved.Delta.Blank
	}
	_, err = r.extract(ctx, r.request(r.isWritten, pushed.Bounds(r.columns)), func() error {
		if !filter.Match(r.values) {
			return nil
		}
		isNew, isBlank, err := track(trackers)
		next.Blank = next.Blank || isBlank
		// Nothing tells whether a blank row is new. With a key it can come each time.
		if err == nil && (isNew || saved == nil || isBlank && len(r.key) > 0) {
			return r.emit()
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, t := range trackers {
		t.save(&next)
	}
	r.warnOfBlanks(next.Blank)
	return r.save(state{Delta: &next})
}

// resume sets the saved watermarks, and returns the filters with all that SAP may do for them.
func (r *reading) resume(trackers []*tracker, saved *columnState, next columnState) (selection.Condition, error) {
	pushed := r.filter()
	switch {
	case saved.Host != next.Host:
		return pushed, mismatch("another host in base_url")
	case !slices.Equal(saved.Columns, next.Columns):
		return pushed, mismatch("other COLUMNS in delta_settings")
	}
	for _, t := range trackers {
		reached, err := t.resume(saved)
		if err != nil {
			return pushed, err
		}
		// SAP cannot OR fields, and a bound would hide the blank rows.
		if len(trackers) == 1 && (!saved.Blank || len(r.key) == 0) {
			pushed = selection.And(pushed, reached)
		}
	}
	return pushed, nil
}

// track moves the watermarks by the row at hand, and reports whether it has passed any, or has no value for any.
func track(trackers []*tracker) (isNew, isBlank bool, err error) {
	isBlank = true
	for _, t := range trackers {
		value, err := t.value()
		if err != nil {
			return false, false, err
		}
		if value == "" {
			continue
		}
		isNew, isBlank = isNew || t.isPassedBy(value), false
		if err := t.advance(value); err != nil {
			return false, false, err
		}
	}
	return isNew, isBlank, nil
}

func (r *reading) warnOfBlanks(found bool) {
	const fix = " Add a column that new rows have, such as the created-on date, with TYPE MULTI."
	switch {
	case found && len(r.key) > 0:
		r.out.Log.Warn("Some rows have no value in the delta columns. They are read again in every sync, so that a new one is not missed." + fix)
	case found:
		r.out.Log.Warn("Some rows have no value in the delta columns, and without a key a new one of them cannot be found." + fix)
	}
}
