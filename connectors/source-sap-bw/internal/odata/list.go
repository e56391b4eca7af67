package odata

import (
	"context"
	"io"
	"net/http"

	"airbyte-sap/connectors/internal/rows"
	"airbyte-sap/protocol/failure"
)

// feedLinks are what follows the results of a reply.
type feedLinks struct{ next, delta string }

// readFeed walks {"d":{"results":[…]}}. A reply without results is never an empty one.
func readFeed(body io.Reader, results func(*rows.Reader) error) (links feedLinks, err error) {
	hasResults := false
	err = rows.Read(body, func(r *rows.Reader, name string) error {
		if name != "d" {
			return r.Skip()
		}
		return r.Object(func(r *rows.Reader, name string) error {
			switch {
			case r.Null():
				return nil
			case name == "results":
				hasResults = true
				return results(r)
			case name == "__next":
				return r.Decode(&links.next)
			case name == "__delta":
				return r.Decode(&links.delta)
			}
			return r.Skip()
		})
	})
	if err == nil && !hasResults {
		err = failure.Transient("SAP's reply has no results, not even an empty list").Fix("Run the sync again. %s", askAdmin)
	}
	return links, err
}

// trail remembers the pages of one read, so that links that go in a circle end it.
type trail map[string]bool

func (t trail) visit(c *Client, l link) error {
	address := c.address(l)
	if t[address] {
		return failure.System("SAP's link to the next page of %s leads back to an earlier one", l.path).Fix(askAdmin)
	}
	t[address] = true
	return nil
}

// attempts is c.retry, or a function that tries once.
type attempts func(ctx context.Context, try func() error) error

func once(_ context.Context, try func() error) error { return try() }

// list reads all pages of a small entity set.
func list[T any](ctx context.Context, c *Client, service string, first link, try attempts) ([]T, error) {
	var all []T
	for l, seen := first, (trail{}); ; {
		if err := seen.visit(c, l); err != nil {
			return nil, err
		}
		var page []T
		var links feedLinks
		err := try(ctx, func() error {
			page = nil
			return c.get(ctx, c.quickRequest(l, maxListBytes), func(r reply) (err error) {
				if r.status == http.StatusAccepted {
					return errNotReady
				}
				links, err = readFeed(r.body, func(r *rows.Reader) error {
					return r.Each(func() error {
						page = append(page, *new(T))
						if len(all)+len(page) > maxListEntries {
							return failure.Config("%s has more than the limit of %d entries", l.path, maxListEntries).Fix("Set service in each extract.")
						}
						return r.Decode(&page[len(page)-1])
					})
				})
				return err
			})
		})
		if all = append(all, page...); err != nil || links.next == "" {
			return all, err
		}
		l = l.resolve(service, links.next).withEscaped(first.params...)
	}
}

const maxListEntries = 500_000

var errNotReady = failure.Transient("SAP says that its reply is not ready (HTTP 202)").Fix("Run the sync again later.")
