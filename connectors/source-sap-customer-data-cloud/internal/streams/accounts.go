package streams

import (
	"cmp"
	"context"
	"time"

	"airbyte-sap/connectors/source-sap-customer-data-cloud/internal/gigya"
	"airbyte-sap/protocol/airbyte"
)

// firstSyncLookBack is how far before a first sync deletions are looked for. An attempt that saved
// no state may still have left rows in the warehouse.
const firstSyncLookBack = 24 * time.Hour

// changes is a sync's share of a table that has lastUpdatedTimestamp.
type changes struct {
	*reading
	state *state
	// saved is the watermark that the sync began with, and 0 when it reads everything.
	saved int64
	// limit is the cap: SAP's clock before the first cursor opened, less the lag. A row that
	// changes during the sync moves above it, where the next sync takes it.
	limit int64
	total int64
}

// beginChanges returns nil when the watermark is at the cap already.
func (r *reading) beginChanges(ctx context.Context) (*changes, error) {
	s, err := r.loadState()
	if err != nil {
		return nil, err
	}
	c := &changes{reading: r, state: s, saved: s.watermark()}
	total, now, err := r.client.Count(ctx, r.query(gigya.Since(updatedAt, c.from())))
	if err != nil {
		return nil, err
	}
	c.total, c.limit, s.Updated = total, now.Add(-r.site.Lag).UnixMilli(), new(c.saved)
	s.UndatedPending = s.UndatedPending || c.saved == 0
	if c.saved >= c.limit && !s.UndatedPending {
		r.warnIfAhead(time.UnixMilli(c.saved), now)
		return nil, nil
	}
	return c, nil
}

func (c *changes) from() int64 { return max(c.saved, c.startMillis()) }

func (r *reading) emailAccounts(ctx context.Context) error {
	c, err := r.beginChanges(ctx)
	if c == nil {
		return err
	}
	return c.updates(ctx)
}

func (r *reading) accounts(ctx context.Context) error {
	c, err := r.beginChanges(ctx)
	if c == nil {
		return err
	}
	if !r.req.Incremental {
		return c.updates(ctx)
	}
	s, deletionsFrom := c.state, c.saved
	s.Login = cmp.Or(s.Login, c.saved)
	if c.saved == 0 {
		s.Login, deletionsFrom = c.limit, c.limit-firstSyncLookBack.Milliseconds()
	}
	if r.site.DetectDeletions {
		s.FeedDeletions, s.AuditDeletions = cmp.Or(s.FeedDeletions, deletionsFrom), cmp.Or(s.AuditDeletions, deletionsFrom)
	}
	if c.saved == 0 {
		// Before any row, so that a backfill of many attempts knows since when to look for deletions.
		if err := r.checkpoint(s); err != nil {
			return err
		}
	}
	if err := c.updates(ctx); err != nil {
		return err
	}
	if err := c.logins(ctx); err != nil || !r.site.DetectDeletions {
		return err
	}
	if !r.req.Selected(airbyte.DeletedAt) {
		// Without that column a tombstone would pass for an account with empty fields.
		r.out.Log.Warn("Deletions are not synced, because the catalog lacks the column " + airbyte.DeletedAt + ". Refresh the connection's schema.")
		return nil
	}
	return c.deletions(ctx)
}

// updates reads the rows that changed between the watermark and the cap.
func (c *changes) updates(ctx context.Context) error {
	c.expect(c.total)
	isDated, err := c.hasDatedRows(ctx)
	if err != nil {
		return err
	}
	s := c.byTimestamp(updatedAt, span{c.from(), c.limit}, c.total)
	s.reached = func(position int64) error {
		*c.state.Updated = position
		return c.checkpoint(c.state)
	}
	if !isDated {
		s.to = s.from // the watermark stays at 0
	}
	if c.state.UndatedPending {
		s.beside, s.besideDone = c.undated, func() error {
			c.state.UndatedPending = false
			return c.checkpoint(c.state)
		}
	}
	err = c.sweep(ctx, s)
	if err == nil && isDated && c.from() >= c.limit { // start_date is still to come
		err = s.reached(c.limit)
	}
	if err == nil && !c.req.Incremental {
		// Last, so that a row that changed meanwhile may come twice but cannot be missed.
		newest := c.query(gigya.Since(updatedAt, max(c.limit, c.from())))
		newest.Grows = true
		err = c.emit(ctx, newest, nil)
	}
	if err == nil && !isDated {
		err = c.explainUndated(ctx)
	}
	return err
}

// unread selects the accounts that belong in the warehouse and that this sync's updates left out.
func (c *changes) unread() gigya.Condition {
	return gigya.OrNull(gigya.Between(updatedAt, c.startMillis(), c.saved), updatedAt)
}

// logins reads the accounts whose login did not move lastUpdatedTimestamp.
func (c *changes) logins(ctx context.Context) error {
	if c.state.Login >= c.limit {
		return nil
	}
	whole := span{c.state.Login, c.limit}
	total, _, err := c.client.Count(ctx, c.query(gigya.Between(loginAt, whole.from, whole.to), c.unread()))
	if err != nil {
		return err
	}
	c.expect(total)
	s := c.byTimestamp(loginAt, whole, total, c.unread())
	s.reached = func(position int64) error {
		c.state.Login = position
		return c.checkpoint(c.state)
	}
	return c.sweep(ctx, s)
}
