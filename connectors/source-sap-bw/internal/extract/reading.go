package extract

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"strings"

	"airbyte-sap/connectors/internal/rows"
	"airbyte-sap/connectors/source-sap-bw/internal/odata"
	"airbyte-sap/connectors/source-sap-bw/internal/selection"
	"airbyte-sap/protocol/airbyte"
	"airbyte-sap/protocol/source"
)

// firstOrigin begins the row ids of every init and full refresh, so that a second one overwrites the first.
const firstOrigin = "init"

// reading is one sync of one stream.
type reading struct {
	*provider
	system *System
	client *odata.Client
	req    source.ReadRequest
	out    *source.Output
	batch  *source.Batch

	plan     *rows.Plan
	filtered []int // the columns that the filters read
	// The places of the connector's own columns in the plan, after the provider's.
	cursorAt, rowIDAt, deletedAt int

	// row is the one at hand, and values reads it for the filters.
	row    *rows.Row
	values selection.Row

	isResumed bool
	cursor    int64
	origin    string
	position  int64 // rows emitted since the origin
	scratch   []byte
}

func newReading(s *System, p *provider, req source.ReadRequest, out *source.Output) *reading {
	r := &reading{provider: p, system: s, client: s.client.Observed(out.Log, out.RateLimited), req: req, out: out, batch: out.Batch(), origin: firstOrigin}
	// Microseconds leave room for a million rows a second, and stay exact in a float. So the next
	// sync starts above this one even if this one's state is lost.
	r.cursor = r.client.Now().UnixMicro()
	r.values, r.filtered = r.value, p.filter().Columns()

	columns := make([]rows.Column, len(p.columns))
	for i, c := range p.columns {
		columns[i] = rows.Column{Name: c.Name, Convert: p.types[i].convert, Hidden: !r.isWritten(i), Key: slices.Contains(p.key, i), Missing: p.types[i].initial}
		columns[i].Dropped = columns[i].Hidden && !r.isNeeded(i)
	}
	own := func(name string, isWritten bool) int {
		columns = append(columns, rows.Column{Name: name, Convert: rows.Verbatim, Computed: true, Hidden: !isWritten})
		return len(columns) - 1
	}
	r.cursorAt = own(cursorColumn, p.whyFull == "" && (req.Incremental || req.Selected(cursorColumn)))
	r.rowIDAt = own(rowIDColumn, p.isKeylessQueue() && req.SelectedKey(rowIDColumn))
	r.deletedAt = own(airbyte.DeletedAt, p.isKeyedQueue())
	r.plan = rows.NewPlan(columns...)
	return r
}

func (r *reading) isWritten(column int) bool {
	name := r.columns[column].Name
	// A delta column that the user deselected is read all the same, but Airbyte would strip it.
	return slices.Contains(r.key, column) && r.req.SelectedKey(name) || r.isOffered(column) && r.req.Selected(name)
}

// isNeeded reports whether the connector itself reads a column.
func (r *reading) isNeeded(column int) bool {
	return r.isRequired(column) || r.set.Properties[column].IsODQ() || slices.Contains(r.filtered, column)
}

// value is a column of the row at hand, as package selection spells it. One that does not fit is
// null, as it will be in the warehouse.
func (r *reading) value(column int) []byte {
	text, _ := r.row.Value(column)
	if r.columns[column].Kind == selection.Timestamp {
		return bytes.TrimSuffix(text, []byte("Z"))
	}
	return text
}

// request describes an extraction of the wanted columns, and of the rows within the bounds.
func (r *reading) request(isWanted func(column int) bool, bounds []selection.Bound) odata.Extraction {
	asked := r.where(func(i int) bool { return isWanted(i) || r.isNeeded(i) })
	e := odata.Extraction{Set: r.set}
	// SAP's web server limits the length of an address, and more columns do no harm.
	if names := r.names(asked); len(asked) < len(r.columns) && len(strings.Join(names, "%2C")) <= maxSelectLength {
		e.Select = names
	}
	var parts []string
	for _, b := range bounds {
		parts = append(parts, odata.Interval(r.set.Properties[b.Column], b.Low, b.High))
	}
	switch e.Filter = strings.Join(parts, " and "); {
	case e.Filter != "":
		r.out.Log.Info("SAP filters by " + e.Filter + ". The connector then checks each row against all filters.")
	case len(r.filtered) > 0:
		r.out.Log.Info("No part of the filters can run in SAP. The connector checks each row against them.")
	}
	return e
}

const maxSelectLength = 2000

// extract runs an extraction, and calls take with each row at hand. All is flushed when it returns.
func (r *reading) extract(ctx context.Context, e odata.Extraction, take func() error) (token string, err error) {
	e.Plan, e.PackageSize = r.plan, r.system.PackageSize
	e.Row = func(row *rows.Row) error {
		r.row = row
		return take()
	}
	afterPackage := e.Package
	e.Package = func() error {
		if err := r.batch.Flush(); err != nil || afterPackage == nil {
			return err
		}
		return afterPackage()
	}
	token, err = r.client.Extract(ctx, e)
	if err == nil && r.position == 0 && !r.isResumed && len(r.filtered) > 0 {
		r.out.Log.Warn("No row passed the filters. Their values respect letter case, and SAP keeps most codes in capitals.")
	}
	return token, err
}

// emit writes the row at hand.
func (r *reading) emit() error {
	r.cursor++
	r.position++
	r.scratch = strconv.AppendInt(r.scratch[:0], r.cursor, 10)
	r.row.Set(r.cursorAt, r.scratch)
	if r.isKeylessQueue() {
		r.scratch = append(append(append(r.scratch[:0], '"'), r.origin...), '-')
		r.scratch = append(strconv.AppendInt(r.scratch, r.position, 10), '"')
		r.row.Set(r.rowIDAt, r.scratch)
	}
	data, nulled, err := r.row.Rewrite()
	if err != nil {
		return err
	}
	return r.batch.Add(data, nulled...)
}

// emitMatching returns a function that writes the row at hand if it passes all filters.
func (r *reading) emitMatching() func() error {
	filter := r.filter()
	return func() error {
		if !filter.Match(r.values) {
			return nil
		}
		return r.emit()
	}
}

// full reads all rows, and leaves any subscription alone.
func (r *reading) full(ctx context.Context) error {
	_, err := r.extract(ctx, r.request(r.isWritten, r.filter().Bounds(r.columns)), r.emitMatching())
	return err
}
