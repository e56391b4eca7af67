package tenant

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxLimit       = 10000
	maxStart       = 5000
	defaultTimeout = 20 * time.Second
	maxTimeout     = 60 * time.Second
	auditTime      = "@timestamp"
)

// encryptedFields allow no range and no ORDER BY, and nor do their parts.
var encryptedFields = []string{"email", "emails", "loginIDs", "profile.email", "profile.username"}

// result is all that a query found.
type result struct {
	source     Source
	rows       []*row
	total      int
	projection projection
}

func (t *Tenant) search(c *call) reply {
	if _, ok := c.timeout(); !ok {
		return failure(codeBadValue, "timeout must be between 1 and 60000")
	}
	open := c.Form.Get("openCursor")
	switch {
	case open != "" && open != "true" && open != "false":
		return failure(codeBadValue, "openCursor must be true or false")
	case c.Form.Has("cursorId") && (c.Form.Has("query") || open == "true"):
		return failure(codeBadValue, "cursorId cannot be used with query or openCursor")
	case c.Form.Has("cursorId"):
		return t.continueScroll(c)
	case c.Query == "":
		return failure(codeMissing, "Missing required parameter: query")
	case c.queryErr != nil:
		return failure(codeBadValue, "Invalid query: "+c.queryErr.Error())
	}
	scrolling := open == "true"
	if scrolling && (!c.opts.SecretOpensCursor || c.Auth != AuthSecret) {
		if c.opts.Cursors == CursorsRefused {
			return failure(codeDenied, "openCursor is not permitted for these credentials")
		}
		scrolling = c.opts.Cursors == CursorsAllowed
	}
	for _, refusal := range []reply{t.checkSource(c), checkFields(c), checkPaging(c.query, scrolling)} {
		if refusal.code != 0 {
			return refusal
		}
	}
	return t.run(c, scrolling)
}

func (t *Tenant) run(c *call, scrolling bool) reply {
	q := c.query
	sources, ok := searched(c)
	if !ok {
		return failure(codeBadValue, "accountTypes must be full, lite or full,lite")
	}
	if c.Source == AuditLog && !boundAudit(q.where, t.now(), c.opts) {
		return failure(codeBadValue, "The time range may not exceed 6 months")
	}
	order := q.order
	if c.opts.IgnoreOrderBy {
		order = nil
	}
	start, want := max(q.start, 0), math.MaxInt
	if !scrolling {
		want = start + min(q.limit, maxLimit, c.opts.MaxCursorless)
	}

	t.settle()
	found := result{source: c.Source, projection: newProjection(c.Source, q.fields, c.opts)}
	for _, source := range sources {
		if tb := t.tables[source]; tb != nil {
			rows, total := tb.find(source, q.where, order, want)
			found.rows, found.total = append(found.rows, rows...), found.total+total
		}
	}
	if len(sources) > 1 {
		sortRows(found.rows, order)
	}
	switch {
	case q.count:
		found.projection = projection{}
		return found.page(c, []*row{newRow(fmt.Sprintf(`{"count(*)":%d}`, found.total))}, found.total, "")
	case scrolling:
		return t.openScroll(c, found)
	default:
		return found.page(c, found.rows[min(start, len(found.rows)):min(want, len(found.rows))], found.total, "")
	}
}

// page is a reply of rows. Next is the raw value of nextCursorId, if it has one.
func (r *result) page(c *call, rows []*row, total int, next string) reply {
	if c.action.EmptyPage {
		rows, next = nil, ""
	}
	out := reply{rows: rows, projection: r.projection, hasResults: len(rows) > 0 || !c.opts.OmitEmptyResults}
	if !c.opts.NoCounts && (r.source != Communications || c.opts.CommunicationCounts) {
		out.members = []string{"objectsCount", strconv.Itoa(len(rows)), "totalCount", strconv.Itoa(total)}
	}
	if next != "" && !c.action.EndScroll {
		out.members = append(out.members, "nextCursorId", next)
	}
	return out
}

// sourceOf is the source that a method reads for a FROM name.
func (t *Tenant) sourceOf(method, from string) Source {
	switch method {
	case "audit.search":
		return AuditLog
	case "ds.search":
		for _, name := range t.dataStoreTypes() {
			if strings.EqualFold(name, from) {
				return DataStore(name)
			}
		}
		return DataStore(from)
	}
	for _, source := range []Source{EmailAccounts, Communications} {
		if strings.EqualFold(string(source), from) {
			return source
		}
	}
	return Accounts // as SAP does for any name that it does not know
}

func searched(c *call) ([]Source, bool) {
	sources, ok := map[string][]Source{
		"": {Accounts}, "full": {Accounts}, "lite": {LiteAccounts}, "full,lite": {Accounts, LiteAccounts},
	}[c.Form.Get("accountTypes")]
	if c.Source != Accounts {
		sources = []Source{c.Source}
	}
	return sources, ok
}

func (t *Tenant) checkSource(c *call) reply {
	q := c.query
	if c.Source == AuditLog && (q.count || q.fields != nil || !strings.EqualFold(q.from, string(AuditLog))) {
		return failure(codeBadValue, "Only SELECT * FROM auditLog is supported")
	}
	if c.Source.isDataStore() && t.tables[c.Source] == nil && !c.opts.UnknownTypeIsEmpty {
		return failure(codeBadValue, "Unknown type: "+q.from)
	}
	return reply{}
}

func checkPaging(q *query, scrolling bool) reply {
	switch {
	case q.start > maxStart:
		return failure(codeBadValue, "START may not exceed 5000")
	case scrolling && q.start >= 0:
		return failure(codeBadValue, "START cannot be used with a cursor")
	case scrolling && q.limit == 0:
		return failure(codeBadValue, "A cursor needs a LIMIT above 0")
	}
	return reply{}
}

func checkFields(c *call) reply {
	for _, field := range c.query.fields {
		if c.opts.DeniedFieldsFail && under(field, c.opts.DeniedFields) {
			return failure(codeDenied, "No access to field "+field)
		}
	}
	for _, by := range c.query.order {
		if under(by.field, encryptedFields) {
			return failure(codeBadValue, "Cannot order by encrypted field "+by.field)
		}
	}
	for _, test := range c.query.where.tests() {
		if problem := checkTest(c, test); problem != "" {
			return failure(codeBadValue, problem+": "+test.field)
		}
	}
	return reply{}
}

func checkTest(c *call, test *condition) string {
	unverified := c.Source == Communications && test.field == "timestamp" || c.Source.isDataStore() && test.field == "lastUpdated"
	switch {
	case test.isRange() && under(test.field, encryptedFields):
		return "No range on an encrypted field"
	case unverified && c.opts.RefuseUnverifiedFilters:
		return "Field is not searchable"
	case isEpochField(test.field) && slices.ContainsFunc(test.literals, func(l literal) bool { return l.quoted }):
		return "A number takes no quotes"
	case test.field == "errCode" && slices.ContainsFunc(test.literals, func(l literal) bool { return !l.quoted }):
		return "The value needs quotes"
	}
	return ""
}

func under(field string, roots []string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(field+".", root+".") })
}

// boundAudit narrows a query to what the audit log will show, and is false if it is refused instead.
func boundAudit(where *condition, now time.Time, opts *Options) bool {
	var from, to time.Time
	for _, term := range where.terms {
		if _, ok := term.span(); !ok || term.field != auditTime || !term.isRange() {
			continue
		}
		bound := term.literals[0]
		if !bound.quoted || opts.AuditWholeSeconds && strings.Contains(bound.text, ".") {
			continue
		}
		if at := time.UnixMilli(int64(bound.number)).UTC(); term.op[0] == '>' {
			from = at
		} else {
			to = at
		}
	}
	bounded := !from.IsZero() && !to.IsZero()
	wide := bounded && to.After(from.AddDate(0, 6, 0))
	floors := []time.Time{now.AddDate(0, -opts.AuditRetentionMonths, 0)}
	if wide || !bounded {
		floors = append(floors, now.AddDate(0, 0, -30))
	}
	for _, floor := range floors {
		where.require(&condition{op: ">=", field: auditTime, path: []string{auditTime}, literals: []literal{{number: float64(floor.UnixMilli())}}})
	}
	return !wide || !opts.AuditRefusesWide
}

func (c *call) timeout() (time.Duration, bool) {
	if !c.Form.Has("timeout") {
		return defaultTimeout, true
	}
	ms, err := strconv.ParseInt(c.Form.Get("timeout"), 10, 32)
	timeout := time.Duration(ms) * time.Millisecond
	return timeout, err == nil && timeout > 0 && timeout <= maxTimeout
}
