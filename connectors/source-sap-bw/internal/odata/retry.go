package odata

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"airbyte-sap/connectors/internal/transport"
)

const (
	busyTries    = 12
	longestAsked = 10 * time.Minute
)

// retry is transport.Retry, except that when SAP says "busy" it waits the check interval.
func (c *Client) retry(ctx context.Context, try func() error) error {
	busy := 0
	return transport.Retry(ctx, c.Log, func() error {
		for {
			err := try()
			e, ok := errors.AsType[*Error](err)
			switch {
			case hasCode(err, codePackageGone):
				return transport.Final(err)
			case !ok || !e.isBusy() || transport.IsImpatient(ctx):
				return err
			}
			if busy++; busy == busyTries {
				return transport.Final(err)
			}
			wait := max(c.CheckInterval, min(e.retryAfter, longestAsked))
			c.Log.Warn(fmt.Sprintf("%v. Asking again in %s.", e, wait))
			if e.status == http.StatusTooManyRequests {
				c.limited(time.Now().Add(wait))
			}
			if err := transport.Sleep(ctx, wait); err != nil {
				return err
			}
		}
	})
}

func (e *Error) isBusy() bool {
	return e.status == http.StatusTooManyRequests || e.status == http.StatusServiceUnavailable || hasCode(e, codeOpenFailed)
}
