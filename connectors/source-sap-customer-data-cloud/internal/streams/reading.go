package streams

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"airbyte-sap/connectors/internal/rows"
	"airbyte-sap/connectors/source-sap-customer-data-cloud/internal/gigya"
	"airbyte-sap/protocol/source"
)

// reading is one sync of one stream.
type reading struct {
	site   *Site
	client *gigya.Client
	stream stream
	req    source.ReadRequest
	out    *source.Output
	plan   *rows.Plan
	asked  []string
	// emitted is set once any row has been.
	emitted atomic.Bool
}

func (r *reading) query(where ...gigya.Condition) gigya.Query {
	return gigya.Query{Table: r.stream.table, Fields: r.asked, Where: gigya.And(where...)}
}

// emit writes all rows of a query, each page as it arrives. total may be nil.
func (r *reading) emit(ctx context.Context, q gigya.Query, total func(int64)) error {
	batch, found := r.out.Batch(), false
	err := r.client.Scroll(ctx, gigya.Scroll{
		Query: q, Plan: r.plan, Page: batch.Flush, Total: total,
		Row: func(row *rows.Row) error {
			found = true
			return add(batch, row)
		},
	})
	if err != nil {
		return err
	}
	if found {
		r.emitted.Store(true)
	}
	return batch.Flush()
}

func add(batch *source.Batch, row *rows.Row) error {
	data, nulled, err := row.Rewrite()
	if err != nil {
		return err
	}
	return batch.Add(data, nulled...)
}

// expect announces rows to come, and says once if our own budget will make the read a long one.
func (r *reading) expect(total int64) {
	r.out.Expect(max(total, 0))
	total = r.site.expected.Add(max(total, 0)) // all streams share the budget
	searches := float64(total) / float64(r.client.PageSize)
	takes := time.Duration(searches/r.client.PerSecond) * time.Second
	if takes > time.Hour && !r.site.warnedOfBudget.Swap(true) {
		r.out.Log.Warn(fmt.Sprintf("%d rows will take at least %s, because max_searches_per_second is %g and batch_size is %d. "+
			"Raising either shortens that: keep the searches below the site's SAP budget, which live logins share.",
			total, takes.Round(time.Minute), r.client.PerSecond, r.client.PageSize))
	}
}

// startMillis is start_date, or 0 without one.
func (r *reading) startMillis() int64 { return max(r.site.Start.UnixMilli(), 0) }
