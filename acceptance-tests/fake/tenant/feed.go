package tenant

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const feedReach = 30 * 24 * time.Hour

// feed is the change feed behind accounts.stream.
type feed struct {
	changes []*change
	latest  map[string]*change // by UID
	streams map[uint64]*stream
}

type change struct {
	uid, operation string
	at, due        time.Time
	next           *change // of the same account
}

type stream struct {
	since    time.Time
	where    *condition
	empty    bool
	position int // under FeedCursorMoves
	lastUsed time.Time
}

func (t *Tenant) publish(uid, operation string) {
	now := t.now()
	ch := &change{uid: uid, operation: operation, at: now, due: now.Add(t.opts.FeedDelay)}
	if before := t.feed.latest[uid]; before != nil {
		before.next = ch
	}
	t.feed.latest[uid] = ch
	t.feed.changes = append(t.feed.changes, ch)
}

func (t *Tenant) createStream(c *call) reply {
	now := t.now()
	s := &stream{since: now.Add(-10 * time.Minute), where: &condition{op: opAnd}, lastUsed: now}
	if c.Form.Has("since") {
		n, err := strconv.ParseInt(c.Form.Get("since"), 10, 64)
		if err != nil {
			return failure(codeBadValue, "since must be a whole number")
		}
		if s.since = time.UnixMilli(n); c.opts.FeedInSeconds {
			s.since = time.Unix(n, 0)
		}
	}
	if oldest := now.Add(-feedReach); s.since.Before(oldest) || s.since.After(now) {
		switch {
		case c.opts.FeedBadSince == SinceRefused:
			return failure(codeBadValue, "since must be within the last 30 days")
		case c.opts.FeedBadSince == SinceEmpty:
			s.empty = true
		case s.since.After(now):
			s.since = now
		default:
			s.since = oldest
		}
	}
	if c.Form.Has("query") && !c.opts.FeedIgnoresQuery {
		q, err := parseQuery(c.Form.Get("query"), !c.opts.NoEscapes)
		if err != nil || !strings.EqualFold(q.from, "changelog") {
			return failure(codeBadValue, "query must select from changelog")
		}
		s.where = q.where
	}
	t.feed.streams[c.id()] = s
	return reply{members: []string{"streamId", quote(hexID("stream", c.id())), "cursorId", quote(cursorID(c.id(), 0))}}
}

func (t *Tenant) readStream(c *call) reply {
	if c.Form.Get("cursorId") == "" {
		return failure(codeMissing, "Missing required parameter: cursorId")
	}
	limit, err := strconv.Atoi(cmp.Or(c.Form.Get("limit"), strconv.Itoa(defaultLimit)))
	if err != nil || limit < 1 {
		return failure(codeBadValue, "limit must be a whole number above 0")
	}
	id, position := parseCursorID(c.Form.Get("cursorId"))
	s, now := t.feed.streams[id], t.now()
	if s == nil || c.action.ExpireCursor || now.Sub(s.lastUsed) > c.opts.CursorLife {
		delete(t.feed.streams, id)
		return badCursor(c)
	}
	s.lastUsed = now
	if c.action.EmptyPage {
		return reply{hasResults: !c.opts.OmitEmptyResults}
	}
	if c.opts.FeedPaging == FeedCursorMoves {
		position = s.position
	}
	if limit = min(limit, maxLimit); c.opts.ShortPages {
		limit = 1 + int(hash(id, position)%uint64(limit))
	}

	var out reply
	more := false
	for i := position; i < len(t.feed.changes) && !t.feed.changes[i].due.After(now); i++ {
		ch := t.feed.changes[i]
		if !s.shows(ch, now, c.opts) {
			continue
		}
		if more = len(out.rows) == limit; more {
			break
		}
		out.rows = append(out.rows, newRow(fmt.Sprintf(`{"uid":%s,"operation":%q,"details":{}}`, quote(ch.uid), ch.operation)))
		position = i + 1
	}
	s.position = position
	out.hasResults = len(out.rows) > 0 || !c.opts.OmitEmptyResults
	if paging := c.opts.FeedPaging; !c.action.EndScroll && (paging == FeedAlwaysNextID || paging == FeedNextIDIfMore && more) {
		out.members = []string{"nextCursorId", quote(cursorID(id, position))}
	}
	return out
}

func (s *stream) shows(ch *change, now time.Time, opts *Options) bool {
	superseded := ch.next != nil && !ch.next.due.After(now) && !opts.FeedKeepsAll
	return !s.empty && !superseded && !ch.at.Before(s.since) &&
		s.where.matches(newRow(fmt.Sprintf(`{"uid":%s,"type":%q}`, quote(ch.uid), ch.operation)))
}
