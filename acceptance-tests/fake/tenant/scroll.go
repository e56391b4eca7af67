package tenant

import (
	"encoding/base64"
	"encoding/binary"
	"maps"
	"time"
)

// scroll is an open cursor. It keeps the pages that it served, since an id may be sent again.
type scroll struct {
	result
	id       uint64
	method   string
	query    string
	pageSize int
	read     int // rows passed
	pages    []page
	lastUsed time.Time
}

type page struct {
	rows  []*row
	total int
	last  bool
}

// cursorID names a position in a scroll or a feed. It starts with characters that a form must escape.
func cursorID(owner uint64, position int) string {
	id := binary.BigEndian.AppendUint64([]byte{0xfb, 0xff, 0xbf}, owner)
	return base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint64(id, uint64(position)))
}

func parseCursorID(id string) (owner uint64, position int) {
	raw, err := base64.StdEncoding.DecodeString(id)
	if err != nil || len(raw) != 19 {
		return 0, 0
	}
	return binary.BigEndian.Uint64(raw[3:]), int(binary.BigEndian.Uint32(raw[15:]))
}

func (t *Tenant) openScroll(c *call, found result) reply {
	now := t.now()
	maps.DeleteFunc(t.scrolls, func(_ uint64, s *scroll) bool { return now.Sub(s.lastUsed) > c.opts.CursorLife })
	s := &scroll{
		result: found, id: c.id(), method: c.Method, query: c.Query,
		pageSize: min(c.query.limit, maxLimit, c.opts.MaxPage), lastUsed: now,
	}
	t.scrolls[s.id] = s
	return s.serve(c, 0)
}

func (t *Tenant) continueScroll(c *call) reply {
	id, number := parseCursorID(c.Form.Get("cursorId"))
	s, now := t.scrolls[id], t.now()
	if s == nil || s.method != c.Method || number == 0 || number > len(s.pages) {
		return badCursor(c)
	}
	if c.action.ExpireCursor || now.Sub(s.lastUsed) > c.opts.CursorLife {
		delete(t.scrolls, id)
		return badCursor(c)
	}
	s.lastUsed = now
	t.settle()
	return s.serve(c, number)
}

func badCursor(c *call) reply {
	return failure(c.opts.ExpiredCursorCode, "The cursorId is invalid or has expired")
}

func (s *scroll) serve(c *call, number int) reply {
	if number == len(s.pages) {
		s.pages = append(s.pages, s.cut(c.opts))
	}
	p := s.pages[number]
	next := quote(cursorID(s.id, number+1))
	if p.last {
		switch c.opts.End {
		case EndMissing:
			next = ""
		case EndBlank:
			next = `""`
		case EndNull:
			next = "null"
		case EndSameID:
			next = quote(cursorID(s.id, max(number, 1)))
		}
	}
	return s.page(c, p.rows, p.total, next)
}

// cut takes the next page off the result.
func (s *scroll) cut(opts *Options) page {
	size := s.pageSize
	if opts.ShortPages {
		size = 1 + int(hash(s.id, len(s.pages))%uint64(size))
	}
	var rows []*row
	for ; s.read < len(s.rows) && len(rows) < size; s.read++ {
		switch r := s.rows[s.read]; {
		case !opts.LiveCursors || r.slot.shown == r:
			rows = append(rows, r)
		case opts.TotalShrinks:
			s.total--
		}
	}
	trailing := opts.TrailingEmptyPage && len(rows) == size
	return page{rows: rows, total: s.total, last: s.read == len(s.rows) && !trailing}
}
