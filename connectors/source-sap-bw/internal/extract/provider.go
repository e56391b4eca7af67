package extract

import (
	"slices"
	"strings"

	"airbyte-sap/connectors/source-sap-bw/internal/odata"
	"airbyte-sap/connectors/source-sap-bw/internal/selection"
	"airbyte-sap/protocol/airbyte"
	"airbyte-sap/protocol/failure"
)

// The columns that the connector adds.
const (
	cursorColumn = "_ab_cdc_cursor"
	rowIDColumn  = "_sap_row_id"
)

// provider is an extract joined with its entity set. Columns go by their place in the set.
type provider struct {
	Config
	set     *odata.Set
	types   []columnType
	columns []selection.Column

	// chosen is the columns setting, or nil for all.
	chosen []int
	// key identifies a row, if anything does. realKey is the one in $metadata.
	key, realKey []int
	// onKey is the range table's part for key fields, which a deleted row still has. onRest is all else.
	onKey, onRest selection.Condition

	// Exactly one of these three says how it can be read.
	hasQueue   bool
	watermarks []watermark
	whyFull    string
}

func newProvider(c Config, set *odata.Set, decimalsAsStrings bool) (*provider, error) {
	p := &provider{Config: c, set: set}
	for _, property := range set.Properties {
		t := typeOf(property, decimalsAsStrings)
		p.types, p.columns = append(p.types, t), append(p.columns, t.column(property))
	}
	for _, step := range []func() error{p.resolveColumns, p.resolveKey, p.resolveFilters, p.resolveDelta} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *provider) find(setting string, names []string) ([]int, error) {
	var found []int
	for _, name := range names {
		i, err := selection.Find(p.columns, name)
		if err != nil {
			return nil, failure.In(setting, err)
		}
		if !slices.Contains(found, i) {
			found = append(found, i)
		}
	}
	return found, nil
}

func (p *provider) names(columns []int) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = p.columns[column].Name
	}
	return names
}

// where lists the columns that pass a test.
func (p *provider) where(test func(column int) bool) (columns []int) {
	for i := range p.columns {
		if test(i) {
			columns = append(columns, i)
		}
	}
	return columns
}

func (p *provider) resolveColumns() (err error) {
	names := strings.FieldsFunc(p.Columns, func(r rune) bool { return strings.ContainsRune(",; \t\r\n", r) })
	if !slices.Contains(names, "*") {
		p.chosen, err = p.find("columns", names)
	}
	return err
}

func (p *provider) resolveKey() (err error) {
	if p.realKey, err = p.find("the key in $metadata", p.set.Key); err != nil {
		return err
	}
	if slices.ContainsFunc(p.realKey, func(i int) bool { return p.set.Properties[i].IsMeasure() || p.set.Properties[i].IsODQ() }) {
		p.realKey = nil // a cube declares all its columns as its key
	}
	switch {
	case len(p.PrimaryKey) == 0:
		p.key = p.realKey
	case len(p.PrimaryKey) > 1 || !strings.EqualFold(p.PrimaryKey[0], rowIDColumn):
		p.key, err = p.find("primary_key", p.PrimaryKey)
	}
	return err
}

func (p *provider) resolveFilters() error {
	ranges, err := selection.Ranges(p.columns, p.Filters)
	if err != nil {
		return err
	}
	for _, c := range ranges {
		if slices.Contains(p.key, c.Columns()[0]) {
			p.onKey = selection.And(p.onKey, c)
		} else {
			p.onRest = selection.And(p.onRest, c)
		}
	}
	rowFilter, err := selection.RowFilter(p.columns, p.RowFilter)
	p.onRest = selection.And(p.onRest, rowFilter)
	return err
}

func (p *provider) filter() selection.Condition { return selection.And(p.onKey, p.onRest) }

func (p *provider) resolveDelta() (err error) {
	const alternative = " Only full refresh is offered. For incremental syncs, set delta_settings to a column that rises with each change."
	switch {
	case p.FullRefreshOnly:
		p.whyFull = "Only full refresh is offered, because full_refresh_only is set."
	case len(p.Delta.Columns) > 0:
		p.watermarks, err = p.resolveWatermarks()
	case p.Delta.ID != "":
		err = failure.Config("delta_settings has an ID but no COLUMNS").Fix("Name the column that rises with each change, or clear the ID to use SAP's delta queue.")
	case p.set.DeltaLinks == "":
		p.whyFull = "The service has no delta queue for this InfoProvider." + alternative
	case !slices.ContainsFunc(p.set.Properties, odata.Property.IsChangeMode):
		p.whyFull = "The service was generated without ODQ_CHANGEMODE, so deletes could not be told from changes." + alternative
	default:
		p.hasQueue = true
	}
	return err
}

// isRequired reports whether a column is written whatever the user selects.
func (p *provider) isRequired(column int) bool {
	return slices.Contains(p.key, column) || slices.ContainsFunc(p.watermarks, func(w watermark) bool { return w.column == column || w.clock == column })
}

// isOffered reports whether a column is in the stream's schema.
func (p *provider) isOffered(column int) bool {
	if p.set.Properties[column].IsODQ() {
		return p.hasQueue || p.isRequired(column) || slices.Contains(p.chosen, column) // they are blank outside the queue
	}
	return p.chosen == nil || p.isRequired(column) || slices.Contains(p.chosen, column)
}

func (p *provider) isKeyedQueue() bool   { return p.hasQueue && len(p.key) > 0 }
func (p *provider) isKeylessQueue() bool { return p.hasQueue && len(p.key) == 0 }

func (p *provider) describe() airbyte.Stream {
	schema := airbyte.Schema{Description: p.whyFull}
	for _, i := range p.where(p.isOffered) {
		schema.Columns = append(schema.Columns, airbyte.Column{Name: p.columns[i].Name, Type: p.types[i].airbyte, Title: p.set.Properties[i].Label})
	}
	key, cursor := p.names(p.key), ""
	if p.whyFull == "" {
		cursor = cursorColumn
		schema.Columns = append(schema.Columns, airbyte.Column{Name: cursorColumn, Type: airbyte.Integer, Title: "Order of arrival"})
	}
	switch {
	case p.isKeyedQueue():
		schema.Columns = append(schema.Columns, airbyte.Column{Name: airbyte.DeletedAt, Type: airbyte.Timestamp, Title: "Deleted at"})
	case p.isKeylessQueue():
		key = []string{rowIDColumn}
		schema.Columns = append(schema.Columns, airbyte.Column{Name: rowIDColumn, Type: airbyte.String, Title: "Place in the delta queue"})
	}
	return airbyte.NewStream(p.stream(), schema, key, cursor)
}
