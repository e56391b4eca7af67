package odata

import (
	"context"
	"fmt"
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

// maxEmptyPages in a row are a read that will not end.
const maxEmptyPages = 1000

// trail remembers the pages of one read, so that links that lead nowhere end it.
type trail struct {
	visited map[string]bool
	empty   int
}

// follow takes note of a page with its number of rows, before the link to the next is followed.
func (t *trail) follow(from, to link, rows int) error {
	if t.visited == nil {
		t.visited = map[string]bool{}
	}
	t.visited[fmt.Sprint(from)] = true
	if t.empty++; rows > 0 {
		t.empty = 0
	}
	switch {
	case t.visited[fmt.Sprint(to)]:
		return failure.System("SAP's link to the next page of %s leads back to an earlier one", to.path).Fix(askAdmin)
	case t.empty == maxEmptyPages:
		return failure.Transient("SAP sent %d empty pages of %s in a row", maxEmptyPages, to.path).Fix("Run the sync again. %s", askAdmin)
	}
	return nil
}

// attempts is c.retry, or a function that tries once.
type attempts func(ctx context.Context, try func() error) error

func once(_ context.Context, try func() error) error { return try() }

// entry is a row of a list, which knows about how much memory it takes.
type entry interface{ size() int }

// maxKeptBytes holds some 100,000 services, or a delta token a minute for half a year.
const maxKeptBytes = 48 << 20

// list reads all pages of a small entity set.
func list[T entry](ctx context.Context, c *Client, service string, first link, try attempts) ([]T, error) {
	var all []T
	var seen trail
	for l, room := first, maxKeptBytes; ; {
		var p listPage[T]
		err := try(ctx, func() error {
			p = listPage[T]{room: room}
			return c.get(ctx, c.quickRequest(l, maxListBytes), p.read)
		})
		if all, room = append(all, p.entries...), p.room; err != nil || p.links.next == "" {
			return all, err
		}
		next := l.resolve(service, p.links.next).withEscaped(first.params...)
		if err := seen.follow(l, next, len(p.entries)); err != nil {
			return nil, err
		}
		l = next
	}
}

type listPage[T entry] struct {
	entries []T
	links   feedLinks
	room    int
}

func (p *listPage[T]) read(r reply) (err error) {
	if r.status == http.StatusAccepted {
		return errNotReady
	}
	p.links, err = readFeed(r.body, func(r *rows.Reader) error {
		return r.Each(func() error {
			var e T
			if err := r.Decode(&e); err != nil {
				return err
			}
			if p.entries, p.room = append(p.entries, e), p.room-e.size(); p.room < 0 {
				return failure.Config("SAP's list of services or delta tokens is larger than the limit of %d MiB", maxKeptBytes>>20).Fix(nameASmallService)
			}
			return nil
		})
	})
	return err
}

var errNotReady = failure.Transient("SAP says that its reply is not ready (HTTP 202)").Fix("Run the sync again later.")
