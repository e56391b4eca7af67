package extract

import (
	"slices"
	"time"

	"airbyte-sap/connectors/source-sap-bw/internal/odata"
	"airbyte-sap/protocol/failure"
)

// images returns the function that takes each row of the queue. Without a key every image is a
// row to be summed. With one, the last image of a key is its row.
func (r *reading) images(isDelta bool) func() error {
	if len(r.key) == 0 {
		return r.emitMatching()
	}
	modeAt := slices.IndexFunc(r.set.Properties, odata.Property.IsChangeMode)
	counterAt := slices.IndexFunc(r.set.Properties, odata.Property.IsCounter)
	hasKeyFigures := len(r.where(func(i int) bool { return r.set.Properties[i].IsMeasure() && r.isWritten(i) })) > 0
	deletedAt := []byte(`"` + r.client.Now().Format(time.RFC3339) + `"`)
	return func() error {
		if !r.onKey.Match(r.values) {
			return nil
		}
		var counter byte // its first character
		if counterAt >= 0 {
			counter = first(r.value(counterAt))
		}
		switch mode := first(r.value(modeAt)); {
		case mode == 'D': // its other fields may be blank, so no filter on them can judge it
			r.row.Set(r.deletedAt, deletedAt)
		case isDelta && mode == 'U' && counter == '0' && hasKeyFigures && r.req.Deduplicated:
			return errAdditive
		case r.onRest.Match(r.values):
		case !isDelta || counter == '-': // an image from before a change says nothing of the row now
			return nil
		default:
			r.leaveFilter(deletedAt)
		}
		return r.emit()
	}
}

func first(text []byte) byte {
	if len(text) == 0 {
		return 0
	}
	return text[0]
}

// leaveFilter makes a tombstone of the row at hand, without the data that the filters keep out.
func (r *reading) leaveFilter(deletedAt []byte) {
	for i, p := range r.set.Properties {
		if !p.IsODQ() && !slices.Contains(r.key, i) {
			r.row.Set(i, nil)
		}
	}
	r.row.Set(r.deletedAt, deletedAt)
}

var errAdditive = failure.Config("SAP's delta queue sends differences of key figures (ODQ_CHANGEMODE U with ODQ_ENTITYCNTR 0), which must be summed and cannot replace a row").
	Fix("Set the extract's primary_key to " + rowIDColumn + ", which keeps each difference as a row, and refresh the connection's schema. Then " + startAgain)
