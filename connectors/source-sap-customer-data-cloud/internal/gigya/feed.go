package gigya

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"airbyte-sap/connectors/internal/rows"
	"airbyte-sap/connectors/internal/transport"
	"airbyte-sap/protocol/failure"
)

// FeedRetention is how far back the change feed reaches, less an hour for the time that a sync takes to ask.
const FeedRetention = 30*24*time.Hour - time.Hour

const (
	feedPage = 1000
	// The feed of a busy site is never empty, and its events carry no time. So the backlog counts
	// as read after quietPages in a row that have only a trickle, or under half of the largest page.
	quietPages = 20
	trickle    = 50
	// maxPartPages in a row that are neither full nor quiet are a feed without an end in sight.
	maxPartPages = 1000
)

// Change is an event of the change feed.
type Change struct {
	UID, Operation string
	// NewUID is where the account went, if the event says so.
	NewUID string
}

// MayRename is true for an operation that may have moved the account to a UID that it does not name.
func (c Change) MayRename() bool { return c.MayRemove() && c.Operation != "delete" && c.NewUID == "" }

// MayRemove is false for the operations that are known to leave the UID in place.
func (c Change) MayRemove() bool { return c.Operation != "upsert" && c.Operation != "login" }

// FeedUnusable reports whether err means that this key or site does not let the feed be read to its end.
func FeedUnusable(err error) bool {
	_, ok := errors.AsType[unusable](err)
	return ok
}

type unusable struct{ error }

func (u unusable) Unwrap() error { return u.error }

const (
	// backlog is more events than happen in a second.
	backlog = 100
	// feedOpenings bounds the new starts after SAP has refused a feed's cursor.
	feedOpenings = 3
)

// Changes delivers the events since a time, a page at a time. It may deliver older ones too, and
// some twice.
//
// The sources disagree on whether since counts milliseconds or seconds, so both are read.
// Milliseconds taken for seconds lie in the future: only a backlog proves them right.
func (c *Client) Changes(ctx context.Context, since time.Time, deliver func([]Change) error) error {
	var unopened []error
	for _, value := range []int64{since.UnixMilli(), since.Unix()} {
		switch hasBacklog, opened, err := c.feed(ctx, value, deliver); {
		case IsDenied(err) && !opened:
			return unusable{err}
		case !opened && (isRefused(err) || hasCode(err, 500001)): // SAP gives that one for bad input too
			unopened = append(unopened, err)
		case err != nil || hasBacklog && len(unopened) == 0:
			return err
		}
	}
	serverError := slices.IndexFunc(unopened, func(err error) bool { return !isRefused(err) })
	switch {
	case len(unopened) == 2 && serverError >= 0:
		return unopened[serverError]
	case serverError >= 0: // it may have been the right unit
		return unusable{unopened[serverError]}
	case len(unopened) == 2:
		return unusable{unopened[0]}
	}
	return nil
}

// feed starts over after a lost reply, since SAP may keep our place in the feed and have moved it.
func (c *Client) feed(ctx context.Context, since int64, deliver func([]Change) error) (hasBacklog, opened bool, err error) {
	var deliverErr error
	for range feedOpenings {
		err = transport.Retry(ctx, c.Log, func() error {
			began, isFirst := time.Now(), true
			cursor, err := c.openFeed(ctx, since)
			if err != nil {
				return transport.Final(err)
			}
			opened = true
			return c.followFeed(ctx, cursor, func(changes []Change) error {
				if isFirst {
					hasBacklog, isFirst = float64(len(changes)) >= backlog*max(1, time.Since(began).Seconds()), false
				}
				deliverErr = deliver(changes)
				return transport.Final(deliverErr)
			})
		})
		if !opened || deliverErr != nil || !isRefused(err) {
			return hasBacklog, opened, err
		}
	}
	return hasBacklog, opened, unusable{err}
}

// ProbeFeed proves that the key may read the change feed.
func (c *Client) ProbeFeed(ctx context.Context) error {
	enough := errors.New("one page is proof enough")
	if err := c.Changes(ctx, c.Now().Add(-time.Minute), func([]Change) error { return enough }); !errors.Is(err, enough) {
		return err
	}
	return nil
}

func (c *Client) openFeed(ctx context.Context, since int64) (cursor string, err error) {
	const method = "accounts.stream.create"
	reply, err := c.call(ctx, request{
		method: method, form: url.Values{"since": {strconv.FormatInt(since, 10)}},
		member: func(r *rows.Reader, name string) error {
			if name == "cursorId" {
				return r.Decode(&cursor)
			}
			return r.Skip()
		},
	})
	if err == nil && cursor == "" {
		err = failure.Transient("%s gave no cursorId", reply.source(method)).Fix(askSupport)
	}
	return cursor, err
}

func (c *Client) followFeed(ctx context.Context, cursor string, deliver func([]Change) error) error {
	var previous []Change
	largest, quiet, partPages, moved := 0, 0, 0, true
	for quiet < quietPages {
		changes, next, err := c.readFeed(ctx, cursor)
		// Without a new cursor the old one either moves on by itself or repeats its page.
		moves := next != "" && next != cursor
		switch repeats := !moved && !moves && slices.Equal(changes, previous); {
		case err != nil || len(changes) == 0:
			return err
		case repeats && len(changes) < feedPage:
			return nil
		case repeats || partPages == maxPartPages:
			return unusable{failure.System("accounts.stream.read comes to no end").Fix("Report this with the log.")}
		}
		if err := deliver(changes); err != nil {
			return err
		}
		largest, quiet, partPages = max(largest, len(changes)), quiet+1, partPages+1
		if len(changes) >= max(largest/2, trickle) || len(changes) == largest && largest%10 == 0 { // a round size may be a cap of SAP's
			quiet = 0
		}
		if len(changes) >= feedPage/2 {
			partPages = 0
		}
		if previous, moved = changes, moves; moves {
			cursor = next
		}
	}
	return nil
}

var feedPlan = rows.NewPlan(
	rows.Column{Name: "uid", From: []string{"uid", "UID"}},
	rows.Column{Name: "operation", From: []string{"operation", "type"}},
	rows.Column{Name: "details"},
)

func (c *Client) readFeed(ctx context.Context, cursor string) (changes []Change, next string, err error) {
	reply, err := c.call(ctx, request{
		method: "accounts.stream.read", unrepeatable: true,
		form:  url.Values{"cursorId": {cursor}, "limit": {strconv.Itoa(feedPage)}},
		begin: func() { changes = nil },
		member: func(r *rows.Reader, name string) error {
			if name != "results" {
				return r.Skip()
			}
			return r.Rows(feedPlan, func(row *rows.Row) error {
				changes = append(changes, Change{
					UID: string(rows.Unquote(row.Raw(0))), Operation: strings.ToLower(string(rows.Unquote(row.Raw(1)))),
					NewUID: gjson.GetBytes(row.Raw(2), `#(path=="/uid").value`).Str,
				})
				return nil
			})
		},
	})
	return changes, strings.TrimSpace(reply.next), err
}
