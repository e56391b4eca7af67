package streams

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"airbyte-sap/connectors/internal/rows"
	"airbyte-sap/connectors/source-sap-customer-data-cloud/internal/gigya"
	"airbyte-sap/protocol/failure"
)

// What is missing when one source of deletions is denied, and what would mend that.
const (
	withoutFeed = "Deletions are not taken from the change feed, so those that the audit log misses (such as ones made with an " +
		"application key) stay in the warehouse. Allow accounts.stream.create and accounts.stream.read in the application's permission group."
	withoutAudit = "Deletions are not taken from the audit log, so those that the change feed misses stay in the warehouse. " +
		"Allow audit.search in the application's permission group."
	feedUnread = "The change feed could not be read with certainty, so deletions that the audit log misses may stay in the warehouse for now. " +
		"The next sync reads it again from the same place. If this lasts, give SAP support the callId."
	withoutBoth  = "No deletion is detected at all, until one of those permissions is given."
	refreshToFix = "To remove the accounts that were deleted in that gap, refresh the stream and remove its records."
)

// deletions emits a tombstone for each account that is gone. Both sources only name suspects.
//
// Both are read up to the present, and both positions stay at or below the cap. So a deletion that
// search does not show yet is suspected again by the next sync, and an account that was created
// again too lately to show gets a row above its tombstone from the next sync.
func (c *changes) deletions(ctx context.Context) error {
	t := newTombstones(c)
	denied := 0
	for _, source := range []struct {
		position  *int64
		next      int64
		read      func(ctx context.Context, from time.Time) error
		isSkipped func(error) bool
		without   string
	}{
		{&c.state.FeedDeletions, c.limit, t.readFeed, gigya.FeedUnusable, withoutFeed},
		{&c.state.AuditDeletions, c.limit - max(0, c.site.AuditLag-c.site.Lag).Milliseconds(), t.readAudit, gigya.AuditDenied, withoutAudit},
	} {
		err := source.read(ctx, time.UnixMilli(*source.position))
		if err != nil && !source.isSkipped(err) {
			return failure.In("Looking for deleted accounts", err)
		}
		if err := t.settle(ctx); err != nil {
			return failure.In("Looking for deleted accounts", err)
		}
		switch {
		case gigya.IsDenied(err):
			denied++
			c.out.Log.Warn(fmt.Sprintf("%s (%v.)", source.without, failure.From(err).Cause))
			continue
		case err != nil:
			c.out.Log.Warn(fmt.Sprintf("%s (%v.)", feedUnread, failure.From(err).Cause))
			continue
		}
		*source.position = max(*source.position, source.next)
		if err := c.checkpoint(c.state); err != nil {
			return err
		}
	}
	if denied == 2 {
		c.out.Log.Warn(withoutBoth)
	}
	return nil
}

func (t *tombstones) readFeed(ctx context.Context, from time.Time) error {
	since := from
	if oldest := t.client.Now().Add(-gigya.FeedRetention); from.Before(oldest) {
		since = oldest
	}
	var written []string
	mayRename := false
	err := t.client.Changes(ctx, since, func(changes []gigya.Change) error {
		for _, change := range changes {
			mayRename = mayRename || change.MayRename()
			if change.MayRemove() {
				t.suspect(change.NewUID, change.UID)
			} else if change.Operation == "upsert" && len(written) < maxRemembered {
				written = append(written, change.UID)
			}
		}
		return t.settleFull(ctx)
	})
	if mayRename { // then any account that was written may be the renamed one
		for _, id := range written {
			t.suspect(id)
		}
		if len(written) == maxRemembered {
			t.out.Log.Warn("An account was renamed or merged, and the change feed is too long to find its new UID. " +
				"If that account is missing, refresh the stream.")
		}
	}
	if !gigya.IsDenied(err) && since.After(from) {
		t.out.Log.Warn("The change feed was last read on " + from.UTC().Format(time.DateOnly) + ", and SAP keeps it for 30 days. " + refreshToFix)
	}
	return err
}

var (
	removingEndpoints = []string{"accounts.deleteAccount", "socialize.deleteAccount", "socialize.setUID"}
	removalPlan       = rows.NewPlan(
		rows.Column{Name: "endpoint"}, rows.Column{Name: "errCode"}, rows.Column{Name: "uid"}, rows.Column{Name: "params"},
		rows.Column{Name: "callID"}, // tells equal events apart
	)
)

func (t *tombstones) readAudit(ctx context.Context, from time.Time) error {
	var endpoints []gigya.Literal
	for _, endpoint := range removingEndpoints {
		literal, _ := gigya.Quote(endpoint)
		endpoints = append(endpoints, literal)
	}
	now := t.client.Now()
	for _, window := range auditSpans(span{wholeSecond(from.UnixMilli()), wholeSecond(now.UnixMilli()) + 1000}) {
		err := t.client.Scroll(ctx, gigya.Scroll{
			Query: auditQuery(window, gigya.In("endpoint", endpoints...)), Plan: removalPlan,
			Row: t.auditRow, Page: func() error { return t.settleFull(ctx) },
		})
		if err != nil {
			return err
		}
	}
	if from.Before(auditHorizon(now)) {
		t.out.Log.Warn("The audit log was last read on " + from.UTC().Format(time.DateOnly) + ", and SAP keeps it for 12 months by default. " + refreshToFix)
	}
	return nil
}

// auditRow judges errCode here, since the sources disagree on its type and a query must name one.
func (t *tombstones) auditRow(row *rows.Row) error {
	endpoint, code := string(rows.Unquote(row.Raw(0))), string(rows.Unquote(row.Raw(1)))
	if !slices.Contains(removingEndpoints, endpoint) || code != "0" && code != "" {
		return nil
	}
	params := gjson.ParseBytes(rows.Unquote(row.Raw(3)))
	t.suspect(params.Get("siteUID").String(), string(rows.Unquote(row.Raw(2))), params.Get("UID").String(), params.Get("uid").String())
	return nil
}
