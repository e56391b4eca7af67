package bw

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// subscription is one user's claim on a provider's changes.
type subscription struct {
	selection
	links  []*link // oldest first, never empty
	purged int     // the queue before this place is gone
}

// link is a token and the place in the queue that it stands for.
type link struct {
	token      string
	place      int
	created    time.Time
	initial    bool
	unlisted   bool
	terminated time.Time
}

// Tokens returns the tokens of the user's live subscription, oldest first, or none.
func (p *ODP) Tokens(user string) []string {
	defer p.system.lock()()
	var tokens []string
	if sub := p.subscription(strings.ToUpper(user)); sub != nil {
		for _, l := range sub.links {
			tokens = append(tokens, l.token)
		}
	}
	return tokens
}

// TakeOver runs an init under the user's name, as a second pipeline would.
func (p *ODP) TakeOver(user string) {
	defer p.system.lock()()
	p.subscribe(strings.ToUpper(user), p.newToken(), selection{})
}

// Terminate ends the user's subscription, as an administrator would.
func (p *ODP) Terminate(user string) {
	defer p.system.lock()()
	p.terminate(strings.ToUpper(user))
}

// Purge removes every delta that was fetched, whatever its age. Unfetched changes stay.
func (p *ODP) Purge() {
	defer p.system.lock()()
	for _, sub := range p.subscriptions {
		p.purge(sub, 0)
	}
}

// newToken counts by provider, so that reads of other providers do not change it.
func (p *ODP) newToken() string {
	p.tokens++
	return fmt.Sprintf("D%s_%06d%03d", p.system.wallClock().Format("20060102150405"), p.tokens%1e6, p.serial%1000)
}

func (p *ODP) subscribe(user, token string, asked selection) *subscription {
	if !p.system.options.SubscriptionPerSet {
		for _, sibling := range p.service.odps {
			delete(sibling.subscriptions, user)
		}
	}
	first := &link{token: token, place: len(p.queue), created: p.system.now(), initial: true}
	p.subscriptions[user] = &subscription{selection: asked, links: []*link{first}}
	return p.subscriptions[user]
}

func (p *ODP) terminate(user string) bool {
	sub := p.subscription(user)
	if sub == nil {
		return false
	}
	for _, l := range sub.links {
		l.terminated = p.system.now()
	}
	p.terminated[user] = append(p.terminated[user], sub.links...)
	delete(p.subscriptions, user)
	return true
}

// subscription returns the user's subscription, or nil. The cleanup job is taken to have just run,
// which is the worst case for a client.
func (p *ODP) subscription(user string) *subscription {
	sub := p.subscriptions[user]
	if sub != nil {
		p.purge(sub, cmp.Or(p.system.options.Retention, 24*time.Hour))
	}
	return sub
}

func (p *ODP) purge(sub *subscription, age time.Duration) {
	for _, l := range sub.links[1:] {
		if !l.unlisted && (age == 0 || p.system.now().Sub(l.created) >= age) {
			sub.purged = max(sub.purged, l.place)
		}
	}
	if p.system.options.PurgeDropsLinks {
		sub.links = slices.DeleteFunc(sub.links, func(l *link) bool { return l.place < sub.purged })
	}
}

// openDelta fills an extraction with the changes after its token.
func (p *ODP) openDelta(c *call, e *extraction) *Fault {
	sub, i := p.subscription(c.User), -1
	if sub != nil {
		i = slices.IndexFunc(sub.links, func(l *link) bool { return l.token == e.from })
	}
	if i < 0 {
		return e.openStale(c.options.StaleToken)
	}
	start, latest := sub.links[i], sub.links[len(sub.links)-1]
	changed := latest.place < len(p.queue)
	untracked := c.options.DeltaNeedsTracking && !c.Tracked
	e.subscription, e.end = sub, latest
	switch {
	case start != latest && c.options.Replay == ReplayOneDelta:
		e.end = sub.links[i+1]
	case start != latest && (c.options.Replay == ReplayToLatestToken || !changed):
	case changed || c.options.EmptyDelta == EmptyNewToken:
		e.end = &link{token: e.id, place: len(p.queue), created: p.system.now(), unlisted: c.options.ListTokenLate}
		if !untracked {
			sub.links = append(sub.links, e.end)
		}
	}
	e.records = p.queue[min(max(start.place, sub.purged), e.end.place):e.end.place]
	if untracked || e.end == start && c.options.EmptyDelta == EmptyNoToken {
		e.end = nil
	}
	return nil
}

func (e *extraction) openStale(answer StaleToken) *Fault {
	switch answer {
	case StaleEmpty:
		e.records, e.end = nil, &link{token: e.from}
	case StaleAllRows:
		e.tracked = false
	default:
		return OpenFailed()
	}
	return nil
}

var linkColumns = columnsOf(
	Field{Name: "DeltaToken", Key: true, NotFilterable: true},
	Field{Name: "CreatedAt", Type: DateTime},
	Field{Name: "IsInitialLoad", Type: Boolean, NotFilterable: true},
)

// deltaLinks serves DeltaLinksOf.
func (p *ODP) deltaLinks(c *call) (reply, *Fault) {
	links := slices.DeleteFunc(slices.Clone(p.terminated[c.User]), func(l *link) bool {
		return c.options.LinksLinger == 0 || p.system.now().Sub(l.terminated) >= c.options.LinksLinger
	})
	if sub := p.subscription(c.User); sub != nil {
		links = append(links, sub.links...)
	}
	var records []*record
	for _, l := range links {
		if !l.unlisted {
			shown, _ := time.Parse("20060102150405", l.token[1:15])
			records = append(records, &record{values: []string{l.token, shown.Format("2006-01-02T15:04:05"), strconv.FormatBool(l.initial)}})
		}
	}
	page, next, fault := pageOf(c, records, c.options.DeltaLinksPageSize)
	f := feed{set: p.DeltaSet, entityType: p.service.schema + "." + p.DeltaSet, key: linkColumns[:1], columns: linkColumns, records: page, next: next}
	return c.render(f), cmp.Or(c.allow("$skiptoken"), fault)
}
