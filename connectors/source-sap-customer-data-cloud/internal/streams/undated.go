package streams

import (
	"context"

	"airbyte-sap/connectors/source-sap-customer-data-cloud/internal/gigya"
	"airbyte-sap/protocol/failure"
)

// undated reads the rows without a timestamp. An update moves such a row above the cap, like any other.
func (c *changes) undated(ctx context.Context) error {
	var expect func(int64)
	if c.from() > 0 {
		expect = c.expect // the total has left them out
	}
	return c.emit(ctx, c.query(gigya.IsNull(updatedAt)), expect)
}

// hasDatedRows proves, before a first watermark is set, that a search by timestamp finds anything.
// SAP may hide a denied field without an error, and every window would then pass for empty.
func (c *changes) hasDatedRows(ctx context.Context) (bool, error) {
	if c.saved > 0 || c.from() > 0 && c.total > 0 {
		return true, nil
	}
	found, _, err := c.client.Count(ctx, c.query(gigya.Between(updatedAt, 0, c.client.Now().AddDate(1, 0, 0).UnixMilli())))
	return found > 0, err
}

// explainUndated tells an empty table from one whose timestamps the key may not see.
func (c *changes) explainUndated(ctx context.Context) error {
	const fix = "Give the application's permission group read access to that field."
	if c.emitted.Load() {
		if c.req.Incremental {
			c.out.Log.Warn("No row has a " + updatedAt + ", so each sync reads them all. " + fix)
		}
		return nil
	}
	var all int64
	for range 5 { // rows come and go between the counts
		var err error
		if all, _, err = c.client.Count(ctx, c.query()); err != nil || all <= 0 {
			return err
		}
		if isDated, err := c.hasDatedRows(ctx); err != nil || isDated {
			return err
		}
	}
	return failure.Config("SAP counts %d rows, but finds none by %s", all, updatedAt).Fix(fix)
}
