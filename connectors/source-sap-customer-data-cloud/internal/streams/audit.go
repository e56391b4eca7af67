package streams

import (
	"context"
	"time"

	"airbyte-sap/connectors/source-sap-customer-data-cloud/internal/gigya"
)

// auditHorizon is how far back SAP keeps the audit log unless the site's admin says otherwise.
func auditHorizon(now time.Time) time.Time { return now.AddDate(-1, 0, 0) }

func wholeSecond(ms int64) int64 { return ms - ms%1000 }

func auditQuery(window span, also ...gigya.Condition) gigya.Query {
	between := gigya.AuditBetween(time.UnixMilli(window.from), time.UnixMilli(window.to))
	return gigya.Query{Table: gigya.AuditLog, Where: gigya.And(between, gigya.And(also...))}
}

// auditSpans cuts a stretch of whole seconds into the longest spans that SAP searches.
func auditSpans(whole span) []span {
	var spans []span
	for from := whole.from; from < whole.to; from += gigya.MaxAuditSpan.Milliseconds() {
		spans = append(spans, span{from, min(from+gigya.MaxAuditSpan.Milliseconds(), whole.to)})
	}
	return spans
}

// lastDay is a cheap query with valid bounds.
func (r *reading) lastDay() gigya.Query {
	now := r.client.Now()
	return auditQuery(span{now.AddDate(0, 0, -1).UnixMilli(), now.UnixMilli()})
}

func (r *reading) auditLog(ctx context.Context) error {
	s, err := r.loadState()
	if err != nil {
		return err
	}
	_, now, err := r.client.Count(ctx, r.lastDay())
	if err != nil {
		return err
	}
	from, to := max(s.Event.UnixMilli(), r.startMillis()), now.Add(-r.site.AuditLag).UnixMilli()
	switch {
	case s.Event.IsZero() && r.site.Start.IsZero():
		from = auditHorizon(now).UnixMilli()
	case !s.Event.IsZero() && s.Event.Before(auditHorizon(now)):
		r.out.Log.Warn("The saved position, " + s.Event.Format(time.RFC3339) + ", is older than the 12 months that SAP keeps the audit log by default. " +
			"Events that SAP has dropped since then cannot be read: sync more often.")
	}
	if !r.req.Incremental {
		to = now.Add(time.Second).UnixMilli() // no position is kept, so late rows do no harm
	}
	r.warnIfAhead(s.Event, now)

	// All are counted first, so that the time left is for the whole read.
	var sweeps []sweep
	for _, whole := range auditSpans(span{wholeSecond(from), wholeSecond(to)}) {
		total, _, err := r.client.Count(ctx, auditQuery(whole))
		if err != nil {
			return err
		}
		r.expect(total)
		sweeps = append(sweeps, r.auditSweep(whole, total, s))
	}
	for _, sw := range sweeps {
		if err := r.sweep(ctx, sw); err != nil {
			return err
		}
	}
	return nil
}

// auditSweep takes its cuts from single rows, since the audit log will not give timestamps alone.
func (r *reading) auditSweep(whole span, total int64, s *state) sweep {
	return sweep{
		span:  whole,
		total: total,
		query: func(window span) gigya.Query { return auditQuery(window) },
		cuts: func(ctx context.Context, left span) ([]int64, error) {
			cut, found, err := r.client.AuditTimeAfter(ctx, auditQuery(left), r.windowRows(total))
			if err != nil {
				return nil, err
			}
			if !found {
				return []int64{left.to}, nil
			}
			return []int64{min(max(wholeSecond(cut), left.from+1000), left.to)}, nil
		},
		reached: func(position int64) error {
			s.Event = time.UnixMilli(position).UTC()
			return r.checkpoint(s)
		},
	}
}
