package odata

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"net/http"
	"net/url"
	"strings"
	"time"

	"airbyte-sap/connectors/internal/rows"
	"airbyte-sap/connectors/internal/transport"
	"airbyte-sap/protocol/failure"
)

const trackChanges = "odata.track-changes"

// Extraction is a read of a set, package by package.
type Extraction struct {
	Set *Set
	// Select and Filter are left out if empty.
	Select      []string
	Filter      string
	PackageSize int
	// Subscribe makes it an init, which ends the user's earlier subscription.
	Subscribe bool
	// After makes it a delta: the changes after this token.
	After string

	Plan *rows.Plan
	// Row gets each row exactly once and in order, on another goroutine. It must not call SAP.
	Row func(*rows.Row) error
	// Package is called after each package, and may call SAP.
	Package func() error
}

// Extract delivers all rows or fails. It returns the delta token of the last package, if that has one.
func (c *Client) Extract(ctx context.Context, e Extraction) (token string, err error) {
	x := extractor{client: c, Extraction: e}
	own := x.ownParams()
	l := own
	if e.After != "" {
		l = l.withEscaped(param{deltaToken, "'" + url.PathEscape(e.After) + "'"})
	}
	for seen := (trail{}); ; {
		x.number++
		links, count, err := x.readPackage(ctx, l)
		if refusal, ok := errors.AsType[*Error](err); ok && x.number == 1 && x.Filter != "" && failure.Is(err, failure.KindSystem) {
			// Which filters a provider takes is not documented, and all rows are a superset too.
			c.Log.Warn(fmt.Sprintf("Reading without SAP's part of the filters, which it may have refused: %v.", refusal))
			e.Filter = ""
			return c.Extract(ctx, e)
		}
		if err == nil {
			err = e.Package()
		}
		if err != nil {
			return "", failure.In(fmt.Sprintf("Package %d", x.number), err)
		}
		if links.next == "" {
			return l.resolve(e.Set.Service, links.delta).token(), nil
		}
		next := l.resolve(e.Set.Service, links.next)
		if _, hasMore := next.param(skipToken); !hasMore && next.token() != "" {
			return next.token(), nil // the delta link, in the place of the next one
		}
		next = next.withEscaped(own.params...)
		if err := seen.follow(l, next, count); err != nil {
			return "", err
		}
		l = next
	}
}

type extractor struct {
	client *Client
	Extraction
	number int // of the current package
}

func (x *extractor) ownParams() link {
	return under(x.Set.Service, x.Set.Name).with("$select", strings.Join(x.Select, ",")).with("$filter", x.Filter)
}

var seed = maphash.MakeSeed()

// delivery makes a package exact across tries. A package that is read again must begin with the
// rows that were delivered before, and those are skipped.
type delivery struct {
	rows int
	hash uint64
}

func (d *delivery) add(row *rows.Row) {
	d.rows, d.hash = d.rows+1, d.hash*31+maphash.Bytes(seed, row.Content())
}

const restart = "Run the sync again: it restarts the extraction."

var errPackageChanged = transport.Final(failure.Transient("it broke off, and SAP sent other rows when asked again").Fix(restart))

var errUntracked = failure.Config("SAP did not confirm a delta subscription (its reply lacks Preference-Applied: %s)", trackChanges).
	Fix("Check that the InfoProvider supports delta, and that no proxy drops the Prefer headers. Or use delta_settings, or full refresh.")

func (x *extractor) readPackage(ctx context.Context, l link) (links feedLinks, count int, err error) {
	var delivered delivery
	err = x.client.retry(ctx, func() error {
		return x.await(ctx, l, func(r reply) (err error) {
			isTracked := strings.Contains(strings.ToLower(strings.Join(r.header.Values("Preference-Applied"), ",")), trackChanges)
			var read delivery
			links, err = readFeed(r.body, func(r *rows.Reader) error {
				if x.Subscribe && x.number == 1 && !isTracked {
					return errUntracked
				}
				return r.RowsAhead(x.Plan, func(row *rows.Row) error {
					switch read.add(row); {
					case read.rows > delivered.rows:
						delivered = read
						return x.Row(row)
					case read.rows == delivered.rows && read != delivered:
						return errPackageChanged
					}
					return nil
				})
			})
			if err == nil && read.rows < delivered.rows {
				return errPackageChanged
			}
			return err
		})
	})
	if refusal, ok := errors.AsType[*Error](err); ok && delivered.rows > 0 && failure.Is(err, failure.KindSystem) {
		err = failure.Transient("it broke off, and SAP refused to send it again: %w", refusal).Fix(restart)
	}
	return links, delivered.rows, err
}

// await asks until SAP has the package ready, for no longer than the extraction timeout.
func (x *extractor) await(ctx context.Context, l link, read func(reply) error) error {
	c := x.client
	r := request{link: l, prefer: fmt.Sprintf("odata.maxpagesize=%d", x.PackageSize)}
	if x.Subscribe || x.After != "" { // a delta may need it to give the next token
		r.prefer = trackChanges + ", " + r.prefer
	}
	waiting := startWaiting(c.Log, x.number)
	defer waiting.stop()
	for {
		left := c.ExtractionTimeout - waiting.elapsed()
		r.limits = transport.Limits{Reply: left, Silence: c.RequestTimeout, Bytes: maxPackageBytes, TooLarge: "Lower package_size.", Ahead: true}
		pause := time.Duration(0)
		err := c.get(ctx, r, func(answer reply) error {
			if answer.status == http.StatusOK {
				waiting.stop()
				return read(answer)
			}
			if location := answer.header.Get("Location"); location != "" {
				r.link = r.link.resolve(x.Set.Service, location).with("$format", "json")
			}
			pause = max(transport.RetryAfter(answer.header), c.CheckInterval)
			return nil
		})
		if errors.Is(err, transport.ErrNoReply) || pause > 0 && waiting.elapsed()+pause >= c.ExtractionTimeout {
			return transport.Final(failure.Transient("SAP did not have it ready within %s", c.ExtractionTimeout).
				Fix("Raise extraction_timeout_seconds or lower package_size. ODQMON and SM37 show what the extraction is doing."))
		}
		if pause == 0 {
			return err
		}
		if err := transport.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}
