package bw

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// extraction is one read of a provider. Its rows are fixed when it opens.
type extraction struct {
	id           string
	user         string
	from         string // the token that a delta started from
	records      []*record
	columns      []*column
	init         bool
	tracked      bool
	subscription *subscription // nil if the read belongs to none
	end          *link         // what the last package hands over, or nil
	lastRead     time.Time
}

// position is where a package starts.
type position struct {
	*extraction
	number, offset int
	read           bool
}

// selection is what a request asks of the rows.
type selection struct {
	filter  filter
	columns []*column // nil for all, including those added later
	top     int       // negative for all
}

// Busy makes the next n attempts to open an extraction fail with RSODP_ODATA/013.
func (p *ODP) Busy(n int) {
	defer p.system.lock()()
	p.busy = n
}

// data serves a package.
func (p *ODP) data(c *call) (reply, *Fault) {
	asked, fault := p.parseSelection(c)
	if fault != nil {
		return reply{}, fault
	}
	if p.preparing(c) {
		return c.accepted(), nil
	}
	at := c.continued
	if at == nil {
		e, fault := p.openExtraction(c, asked)
		if fault != nil {
			return reply{}, fault
		}
		at = &position{extraction: e, number: 1}
	}
	cancelled := at.subscription != nil && at.subscription != p.subscriptions[at.user]
	if at.user != c.User || at.read && c.options.ReadOnce || cancelled {
		return reply{}, PackageGone()
	}
	at.read, at.lastRead = true, p.system.now()
	r := c.render(p.cut(c, at))
	if r.delay = c.options.PackageDelay; at.number == 1 {
		r.delay += c.options.FirstPackageDelay
	}
	var applied []string
	if c.Tracked && at.tracked {
		applied = append(applied, "odata.track-changes")
	}
	if c.pageSize > 0 {
		applied = append(applied, "odata.maxpagesize="+strconv.Itoa(c.pageSize))
	}
	if applied != nil {
		r.header = http.Header{"Preference-Applied": {strings.Join(applied, ",")}}
	}
	return r, nil
}

func (p *ODP) parseSelection(c *call) (selection, *Fault) {
	asked := selection{top: -1}
	fault := c.allow("$filter", "$select", "$top", "$inlinecount", "$skiptoken", "!deltatoken")
	if _, sent := c.Query["$filter"]; sent && c.options.Filter == Refused {
		fault = Unsupported("$filter")
	} else if fault == nil && c.options.Filter == Honoured {
		asked.filter, fault = parseFilter(c, p.columns)
	}
	if _, sent := c.Query["$select"]; sent && fault == nil {
		asked.columns, fault = parseSelect(c, p.columns)
	}
	if text, sent := c.Query["$top"]; sent && c.options.Top != Ignored {
		var err error
		if asked.top, err = strconv.Atoi(text); err != nil || asked.top < 0 || c.options.Top == Refused {
			fault = Unsupported("$top=" + text)
		}
	}
	return asked, fault
}

// preparing counts the polls for one package, and reports whether more must follow.
func (p *ODP) preparing(c *call) bool {
	key := c.User + " " + c.DeltaToken + " " + c.Query["$skiptoken"]
	if p.polls[key] >= c.options.Polls {
		delete(p.polls, key)
		return false
	}
	p.polls[key]++
	return true
}

func (c *call) accepted() reply {
	r := reply{status: http.StatusAccepted, header: http.Header{}}
	if c.options.PollRetryAfter > 0 {
		r.header.Set("Retry-After", strconv.Itoa(int(c.options.PollRetryAfter.Seconds())))
	}
	if c.options.PollLocation {
		r.header.Set("Location", ForeignHost+c.URL)
	}
	return r
}

func (p *ODP) openExtraction(c *call, asked selection) (*extraction, *Fault) {
	if p.busy > 0 {
		p.busy--
		return nil, OpenFailed()
	}
	if p.open != nil && c.options.BusyFor > 0 && p.system.now().Sub(p.open.lastRead) < c.options.BusyFor {
		return nil, OpenFailed()
	}
	e := &extraction{id: p.newToken(), user: c.User, from: c.DeltaToken, records: p.rows, columns: p.columns,
		tracked: !p.noDelta && !c.options.IgnoreTracking}
	if e.from != "" {
		if fault := p.openDelta(c, e); fault != nil {
			return nil, fault
		}
	} else if e.tracked = e.tracked && c.Tracked; e.tracked {
		p.system.stats.Inits++
		e.init, e.subscription = true, p.subscribe(c.User, e.id, asked)
		e.end = e.subscription.links[0]
		e.end.unlisted = c.options.ListTokenLate
	}
	e.records = slices.Clone(e.records)
	e.narrow(asked)
	if e.subscription != nil && !e.init && !c.options.UnboundSubscription {
		e.narrow(e.subscription.selection)
	}
	if asked.top >= 0 {
		e.records = e.records[:min(asked.top, len(e.records))]
	}
	p.open = e
	return e, nil
}

func (e *extraction) narrow(to selection) {
	e.records = slices.DeleteFunc(e.records, func(r *record) bool { return !to.filter.pass(r) })
	if to.columns != nil {
		e.columns = intersect(e.columns, to.columns)
	}
}

// cut makes the package at a position, with its link to what follows.
func (p *ODP) cut(c *call, at *position) feed {
	rest := at.records[at.offset:]
	size := min(cmp.Or(c.pageSize, len(rest)), len(rest))
	if caps := c.options.PageSizes; len(caps) > 0 && caps[(at.number-1)%len(caps)] >= 0 {
		size = min(size, caps[(at.number-1)%len(caps)])
	}
	c.Rows = size
	f := feed{set: p.set, entityType: p.service.schema + "." + p.set, key: p.declaredKey(), columns: at.columns, records: rest[:size]}
	if c.Query["$inlinecount"] == "allpages" {
		f.count = strconv.Itoa(len(at.records))
	}
	if at.init {
		f.records = make([]*record, size)
		for i := range size {
			f.records[i] = &record{rest[i].values, "C", "1"}
		}
	}
	if size < len(rest) || size > 0 && c.options.EmptyLastPackage {
		next := &position{extraction: at.extraction, number: at.number + 1, offset: at.offset + size}
		token := fmt.Sprintf("%s_%010d_%010d_%010d", at.id, 1, next.offset, at.number)
		p.positions[token] = cmp.Or(p.positions[token], next)
		f.next = c.link(c.resource, "$skiptoken="+token)
		return f
	}
	if p.open == at.extraction {
		p.open = nil
	}
	if at.end != nil {
		at.end.unlisted = false
		c.handOver(&f, at.extraction)
	}
	return f
}

// handOver puts the extraction's token in its last package.
func (c *call) handOver(f *feed, e *extraction) {
	form := c.options.DeltaLink
	if e.init {
		form = c.options.InitLink
	}
	link := func(quote string) string { return c.link(f.set, "!deltatoken="+quote+e.end.token+quote) }
	switch form {
	case DeltaQuoted:
		f.delta = link("'")
	case DeltaBare:
		f.delta = link("")
	case DeltaEscaped:
		f.delta = link("%27")
	case DeltaInNext:
		f.next = link("'")
	}
}
