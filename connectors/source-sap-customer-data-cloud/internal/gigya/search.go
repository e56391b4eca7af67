package gigya

import (
	"context"
	"net/url"
	"strconv"
	"strings"
	"time"

	"airbyte-sap/connectors/internal/rows"
	"airbyte-sap/protocol/failure"
)

// MaxUncursored is the most rows that a query reaches without a cursor.
const MaxUncursored = 5000

// Unknown is the total of a reply that gives none.
const Unknown = -1

// page is one reply to a search.
type page struct {
	envelope
	rows       int
	hasResults bool
}

func (p page) totalOrUnknown() int64 {
	if p.total == nil {
		return Unknown
	}
	return *p.total
}

// sink takes a page's rows. begin is called again if the page has to be asked for again.
type sink struct {
	plan   *rows.Plan
	begin  func()
	row    func(*rows.Row) error
	verify func(envelope) error
}

func queryForm(query string, openCursor bool) url.Values {
	form := url.Values{"query": {query}}
	if openCursor {
		form.Set("openCursor", "true")
	}
	return form
}

func (c *Client) search(ctx context.Context, table Table, form url.Values, to sink) (p page, err error) {
	form.Set("timeout", strconv.FormatInt(searchTimeout.Milliseconds(), 10))
	p.envelope, err = c.call(ctx, request{
		method: table.method, form: form, verify: to.verify,
		begin: func() {
			p.rows, p.hasResults = 0, false
			to.begin()
		},
		member: func(r *rows.Reader, name string) error {
			if name != "results" {
				return r.Skip()
			}
			p.hasResults = true
			return r.Rows(to.plan, func(row *rows.Row) error {
				p.rows++
				return to.row(row)
			})
		},
	})
	p.next = strings.TrimSpace(p.next)
	return p, err
}

// values runs a search, and returns one field of each row that has it.
func values[T any](ctx context.Context, c *Client, table Table, form url.Values, field string, parse func([]byte) (T, error)) ([]T, page, error) {
	var found []T
	p, err := c.search(ctx, table, form, sink{
		plan:  rows.NewPlan(rows.Column{Name: field}),
		begin: func() { found = found[:0] },
		row: func(row *rows.Row) error {
			if v, err := parse(rows.Unquote(row.Raw(0))); err == nil {
				found = append(found, v)
			}
			return nil
		},
	})
	return found, p, err
}

func parseInt(text []byte) (int64, error) { return strconv.ParseInt(string(text), 10, 64) }

func parseMillis(text []byte) (int64, error) {
	t, err := time.Parse(time.RFC3339, string(text))
	return t.UnixMilli(), err
}

var countPlan = rows.NewPlan(rows.Column{Name: "count(*)"})

// Count returns how many rows match, and the time on SAP's clock. Only a table that takes no
// count(*) can give Unknown.
func (c *Client) Count(ctx context.Context, q Query) (total int64, now time.Time, err error) {
	q.Fields = []string{"count(*)"}
	text := q.text("")
	if q.Table.starOnly {
		text = q.text("LIMIT 1")
	}
	p, err := c.search(ctx, q.Table, queryForm(text, false), sink{
		plan:  countPlan,
		begin: func() { total = Unknown },
		row: func(row *rows.Row) error {
			if n, err := parseInt(rows.Unquote(row.Raw(0))); err == nil {
				total = n
			}
			return nil
		},
		verify: func(reply envelope) error {
			if reply.time.IsZero() || total == Unknown && !q.Table.starOnly {
				return failure.Transient("The reply to a count lacks the count, or SAP's time").Fix(askSupport)
			}
			return nil
		},
	})
	if q.Table.starOnly {
		total = p.totalOrUnknown()
	}
	return total, p.time, err
}

// Timestamps returns up to limit values of a field, the lowest if SAP honours the order, and how
// many rows match.
func (c *Client) Timestamps(ctx context.Context, q Query, field string, limit int) (sample []int64, total int64, err error) {
	q.Fields = []string{field}
	sample, p, err := values(ctx, c, q.Table, queryForm(q.text("ORDER BY %s LIMIT %d", field, limit), false), field, parseInt)
	return sample, p.totalOrUnknown(), err
}

// AuditTimeAfter returns the time of the audit row that follows the first skip, if there is one.
func (c *Client) AuditTimeAfter(ctx context.Context, q Query, skip int) (ms int64, found bool, err error) {
	times, _, err := values(ctx, c, q.Table, queryForm(q.text("ORDER BY %s START %d LIMIT 1", AuditTime, skip), false), AuditTime, parseMillis)
	if err != nil || len(times) == 0 {
		return 0, false, err
	}
	return times[0], true, nil
}

// Probe proves that the key may search a table, read the key field and follow a cursor.
func (c *Client) Probe(ctx context.Context, q Query, key string) error {
	q.Fields = []string{key}
	fetch := func(form url.Values) ([]bool, page, error) {
		return values(ctx, c, q.Table, form, key, func(text []byte) (bool, error) { return len(text) > 0, nil })
	}
	hasKey, first, err := fetch(queryForm(q.text("LIMIT 1"), true))
	switch {
	case isRefused(err):
		if _, _, plainErr := fetch(queryForm(q.text("LIMIT 1"), false)); plainErr != nil {
			return plainErr
		}
		return noCursor(failure.From(err).Cause.Error())
	case err != nil:
		return err
	case len(hasKey) > 0 && !hasKey[0]:
		return failure.Config("%s finds rows, but does not show their %s", first.source(q.Table.method), key).
			Fix("Give the application's permission group read access to the fields: a new group has none.")
	case first.next == "" && first.totalOrUnknown() > int64(first.rows):
		return noCursor(first.source(q.Table.method) + " gave none")
	case first.next == "":
		return nil
	}
	if _, _, err = fetch(url.Values{"cursorId": {first.next}}); isRefused(err) {
		return noCursor(failure.From(err).Cause.Error())
	}
	return err
}

const useApplicationKey = "Use an application key and its secret (auth_type application_key), from Admin > Applications."

func noCursor(evidence string) error {
	return failure.Config("These credentials may search but may not use a cursor, and without one SAP stops at 5,000 rows: %s", evidence).
		Fix(useApplicationKey)
}
