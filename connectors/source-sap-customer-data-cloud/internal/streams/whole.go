package streams

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"airbyte-sap/connectors/internal/rows"
	"airbyte-sap/connectors/source-sap-customer-data-cloud/internal/gigya"
	"airbyte-sap/protocol/failure"
)

// The streams here are read whole each time: SAP is not known to filter them by time.

func (r *reading) everything(ctx context.Context) error {
	all := r.query()
	all.Grows = true
	return r.emit(ctx, all, r.expect)
}

func (r *reading) dataStore(ctx context.Context) error {
	if err := r.findDataStoreType(ctx); err != nil {
		return err
	}
	return r.everything(ctx)
}

// findDataStoreType keeps a misspelled type from passing for an empty one.
func (r *reading) findDataStoreType(ctx context.Context) error {
	typed := strings.TrimPrefix(r.stream.name, dataStorePrefix)
	types, err := r.client.DataStoreTypes(ctx)
	if gigya.IsDenied(err) {
		r.client.Log.Warn("The spelling of the Data Store type " + typed + " is not checked, because the key may not call ds.getTypes.")
		return nil
	}
	if err != nil || slices.Contains(types, typed) {
		return err
	}
	i := slices.IndexFunc(types, func(name string) bool { return strings.EqualFold(name, typed) })
	if i < 0 {
		return failure.Config("%w %q", errNoSuchType, typed).Fix("Correct data_store_types. The site's types are: %s.", strings.Join(types, ", "))
	}
	r.stream.table = gigya.DataStore(types[i])
	return nil
}

var errNoSuchType = errors.New("the site has no Data Store type")

func (r *reading) consentStatements(ctx context.Context) error {
	statements, err := r.client.ConsentStatements(ctx)
	if err != nil {
		return err
	}
	return r.emitDefinitions(statements, func(d gigya.Definition) []string { return []string{d.Name} })
}

func (r *reading) schemaFields(ctx context.Context) error {
	fields, err := r.client.SchemaFields(ctx)
	if err != nil {
		return err
	}
	return r.emitDefinitions(fields, func(d gigya.Definition) []string { return []string{d.Schema, d.Name} })
}

// emitDefinitions puts each definition's key into the stream's first columns.
func (r *reading) emitDefinitions(definitions []gigya.Definition, key func(gigya.Definition) []string) error {
	batch := r.out.Batch()
	for _, d := range definitions {
		row, err := rows.Parse(r.plan, d.Object)
		if err != nil {
			return err
		}
		for column, part := range key(d) {
			quoted, _ := jsontext.AppendQuote(nil, part) // it mends the bad UTF-8 that it reports
			row.Set(column, quoted)
		}
		if err := add(batch, row); err != nil {
			return err
		}
	}
	return batch.Flush()
}
