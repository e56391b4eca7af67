package gigya

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"

	"airbyte-sap/connectors/internal/rows"
	"airbyte-sap/protocol/failure"
)

const maxPasses = 6

// Scroll is a query to be read whole.
type Scroll struct {
	Query
	Plan *rows.Plan
	// Row gets each row as it arrives, while its request still holds a slot: it must not call SAP.
	Row func(*rows.Row) error
	// Page is called after each page, and may call SAP.
	Page func() error
	// Total, if set, learns once how many rows to expect.
	Total func(rows int64)
}

// Scroll delivers every row that matches from its start to its end, or fails. A row may come
// twice only when a long scroll has to be read again.
//
// A pass that brings fewer rows than SAP counted either ended early or lost rows to deletions and
// changes, and one more count cannot tell which. So a small query is read again in one request,
// which nothing can interrupt. A large one is accepted when twice in a row the count after
// the pass explains the shortfall.
func (c *Client) Scroll(ctx context.Context, s Scroll) error {
	sc := scroller{client: c, Scroll: s, seen: newSeen()}
	defer sc.seen.release()
	var problem error
	var atOnce, triedAtOnce, explained bool
	for n := range maxPasses {
		if n > 0 {
			c.Log.Info(fmt.Sprintf("Reading a window again. %v.", problem))
		}
		p, err := sc.pass(ctx, atOnce)
		switch {
		case err != nil:
			return err
		case p.lost != nil:
			problem, explained = p.lost, false
			continue
		case p.isWhole(atOnce):
			return nil
		}
		problem = p.shortfall()
		if atOnce = !triedAtOnce && p.want <= MaxUncursored; atOnce {
			triedAtOnce = true
			continue
		}
		left, err := sc.count(ctx)
		if err != nil {
			return err
		}
		wasExplained := explained
		if explained = p.isExplained(left, s.Grows); explained && wasExplained {
			if left > p.got {
				c.Log.Warn(fmt.Sprintf("Twice in a row %v, while rows were being added and removed. The missing ones count as removed.", problem))
			}
			return nil
		}
	}
	return failure.Transient("SAP did not deliver all rows of a query in %d tries: %w", maxPasses, problem).
		Fix("Run the sync again. If it lasts, run check, which shows whether the key may use cursors, and give SAP support the callId.")
}

type scroller struct {
	client *Client
	Scroll
	seen         *seen
	wasUncounted bool
}

// pass is one reading of a query.
type pass struct {
	got, want int64
	// least is below want when counts from before and after the cursor opened have to stand in for its own.
	least int64
	last  string // names the last reply
	lost  error  // why the pass was given up
	// largest and latest are the sizes of pages that had rows.
	largest, latest int
	endsBare        bool // the last reply had neither results nor a count
}

// isWhole has only the end of a cursor to go by where SAP gives no count. It then believes an
// empty list only from the request without a cursor, which comes second, and nothing else from that.
func (p pass) isWhole(isUncursored bool) bool {
	if p.want == Unknown {
		return !p.endsBare && isUncursored == (p.got == 0)
	}
	// Between the two counts, a small query is worth reading again. A large one must have ended
	// as a whole one does, on a page that is not full.
	return p.got >= p.want || p.got >= p.least && (isUncursored || p.want > MaxUncursored && p.latest < p.largest)
}

// isExplained reports whether removals account for the shortfall, given how many rows are left.
// Where rows are added too no count can show that, so the shortfall must be slight and the pass
// must have ended as a whole one does, on a page that is not full.
func (p pass) isExplained(left int64, grows bool) bool {
	if left == Unknown || p.want == Unknown {
		return false
	}
	return left <= p.got || grows && left != p.want && p.latest < p.largest && (p.want-p.got)*100 <= p.want
}

func (p pass) shortfall() error {
	if p.want == Unknown {
		return fmt.Errorf("%s gave neither rows nor a count", p.last)
	}
	return fmt.Errorf("%s ended after %d of %d rows", p.last, p.got, p.want)
}

func (s *scroller) pass(ctx context.Context, atOnce bool) (p pass, err error) {
	before := int64(Unknown)
	countsFirst := s.Table.uncounted || s.wasUncounted
	if countsFirst {
		if before, err = s.count(ctx); err != nil {
			return p, err
		}
	}
	form, cursor := queryForm(s.text("LIMIT %d", s.client.PageSize), true), ""
	if atOnce {
		form = queryForm(s.text("LIMIT %d", MaxUncursored), false)
	}
	for {
		reply, err := s.client.search(ctx, s.Table, form, s.sink(&p, cursor == ""))
		// SAP does not say how it refuses an expired cursor. A refusal with another cause will
		// come again when the query is opened anew.
		if refusal, ok := errors.AsType[*Error](err); ok && cursor != "" && !refusal.isRateLimit() {
			p.lost = fmt.Errorf("its cursor was lost: %w", refusal)
			return p, nil
		}
		if err != nil {
			return p, err
		}
		p.last, p.endsBare = reply.source(s.Table.method), !reply.hasResults && reply.total == nil
		p.largest, p.latest = max(p.largest, reply.rows), cmp.Or(reply.rows, p.latest)
		if err := s.Page(); err != nil {
			return p, err
		}
		if cursor == "" {
			if p.least, p.want, err = s.wanted(ctx, reply, before); err != nil {
				return p, err
			}
			if reply.total == nil && !countsFirst && p.want != Unknown {
				s.wasUncounted, p.lost = true, fmt.Errorf("%s has no totalCount", p.last)
				return p, nil
			}
		}
		if atOnce || reply.next == "" || reply.next == cursor || reply.rows == 0 {
			return p, nil
		}
		form, cursor = url.Values{"cursorId": {reply.next}}, reply.next
	}
}

func (s *scroller) sink(p *pass, isFirstPage bool) sink {
	return sink{
		plan: s.Plan,
		begin: func() {
			if isFirstPage {
				p.got = 0
			}
			s.seen.nextReply(isFirstPage)
		},
		row: func(row *rows.Row) error {
			counted, delivered := s.seen.mark(row.Content())
			if !counted {
				p.got++
			}
			if delivered {
				return nil
			}
			return s.Row(row)
		},
	}
}

// wanted is how many rows the pass must bring. Where the first page does not say, the number lies
// between the counts before and after it.
func (s *scroller) wanted(ctx context.Context, first page, before int64) (least, want int64, err error) {
	least, want = first.totalOrUnknown(), first.totalOrUnknown()
	if want == Unknown {
		least, err = s.count(ctx)
		if least, want = min(least, before), max(least, before); least == Unknown {
			least = want
		}
	}
	if s.Total != nil && want != Unknown {
		s.Total(want)
		s.Total = nil
	}
	return least, want, err
}

// count is Unknown where SAP will not count. The end of the cursor is then all there is to go by.
func (s *scroller) count(ctx context.Context) (int64, error) {
	total, _, err := s.client.Count(ctx, s.Query)
	if isRefused(err) && failure.Is(err, failure.KindSystem) {
		return Unknown, nil
	}
	return total, err
}
