package simulation

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"airbyte-sap/acceptance-tests/fake/bw"
	"airbyte-sap/acceptance-tests/platform"
)

// ledger is what the simulation knows of a stream since its last refresh.
type ledger struct {
	// truths are the provider's contents at each moment of the current sync.
	truths      []content
	stateBefore []byte
	lastDeleted string

	// left has the IDs that were deleted or have left the filter.
	left map[string]bool
	// orphans are the rows of failed inits that no later init has replaced, each with its key.
	orphans map[string]string

	// isDisturbed is set when somebody else has changed the subscription or the filters.
	isDisturbed bool
	// unsavedSince is the start of the first sync, since the last saved state, whose state was lost.
	unsavedSince time.Time
	began        time.Time
}

func newLedger() ledger { return ledger{left: map[string]bool{}, orphans: map[string]string{}} }

// content is a table's amounts in cents, by whatever else tells its rows apart.
type content map[entry]int64

type entry struct{ id, region, serial string }

func cents(amount string) int64 {
	f, _ := strconv.ParseFloat(amount, 64) // what is no number counts as nothing, and shows as a difference
	return int64(math.Round(f * 100))
}

// add sums, so that a row that comes twice shows as well as one that is missing.
func (p *provider) add(c content, field func(name string) string) {
	e := entry{field("ID"), field("REGION"), field("SERIAL")}
	if p.kind == summed {
		e = entry{id: e.id}
	}
	if c[e] += cents(field("AMOUNT")); c[e] == 0 {
		delete(c, e)
	}
}

func (p *provider) noteTruth() {
	truth := content{}
	for _, row := range p.odp.Rows() {
		if p.passes(row) {
			p.add(truth, func(name string) string { return row[name] })
		}
	}
	p.truths = append(p.truths, truth)
}

func (p *provider) hasState() bool { return gjson.GetBytes(p.conn.State(p.name), "version").Exists() }

func (p *provider) beginSync() {
	p.began, p.truths, p.stateBefore = time.Now(), nil, nil
	if p.noteTruth(); p.hasState() {
		p.stateBefore = p.conn.State(p.name)
	} else {
		p.isDisturbed, p.unsavedSince = false, time.Time{} // an init starts afresh
	}
}

func (p *provider) endSync(records []platform.Record) {
	isSaved := p.hasState() && !bytes.Equal(canonical(p.stateBefore), canonical(p.conn.State(p.name)))
	switch {
	case isSaved:
		p.unsavedSince = time.Time{}
	case p.unsavedSince.IsZero():
		p.unsavedSince = p.began
	}
	if p.stateBefore != nil || !p.isQueue() {
		return
	}
	for _, r := range records {
		key := r.Get("ID").Str
		if p.kind != keyed {
			key = r.Get(rowID).Str
		}
		if isSaved {
			maps.DeleteFunc(p.orphans, func(_, orphan string) bool { return orphan == key })
		} else {
			p.orphans[string(r.Data)] = key
		}
	}
}

// canonical undoes the platform's reordering of a state's keys.
func canonical(state []byte) []byte {
	return []byte(gjson.GetBytes(state, `@pretty:{"sortKeys":true}`).Raw)
}

// needsRefresh reports whether the life holds a reason for which the stream cannot go on.
func (p *provider) needsRefresh() bool {
	if p.isDisturbed || !p.isQueue() {
		return p.isDisturbed
	}
	// The connector may err on the safe side by as long as it takes to open an extraction.
	mayBePurged := !p.unsavedSince.IsZero() && time.Since(p.unsavedSince) > p.options.Retention-2*time.Hour
	tokens := p.odp.Tokens(bw.DemoUser)
	later := len(tokens) - 1 - slices.Index(tokens, gjson.GetBytes(p.conn.State(p.name), "queue.token").Str)
	reachIsUnknown := p.options.DeltaLink == bw.DeltaMissing && p.kind != keyed && later > 1
	return mayBePurged || reachIsUnknown
}

func (p *provider) refresh() {
	p.conn.Refresh(p.name)
	p.ledger = newLedger()
}

// verify requires the table to be what the provider held at some moment of the sync.
func (p *provider) verify() {
	got, stale := content{}, content{}
	seen := map[string]bool{}
	for _, r := range p.conn.Rows(p.name) {
		field := func(name string) string { return r.Get(name).String() }
		_, isOrphan := p.orphans[string(r.Data)]
		switch id := field("ID"); {
		case r.Get("_ab_cdc_deleted_at").Exists():
		case isOrphan && (p.left[id] || p.kind != keyed && len(p.left) > 0):
			// The first exemption. Without a key, the row that stays is the last, whichever was deleted.
			p.event("exempt, deleted between a failed init and its retry", p.name+" "+id)
		case p.mode == platform.IncrementalAppend && seen[id]:
			// Nothing deduplicates what a failed sync left in such a table.
			if p.report.Tally["sync failed"] == 0 {
				p.problem("%s has the row %s twice, and no sync has failed", p.name, id)
			}
		case p.kind == stamped && p.mode == platform.IncrementalDedup && p.left[id]:
			p.add(stale, field)
		default:
			seen[id] = true
			p.add(got, field)
		}
	}
	for _, truth := range p.truths {
		// The second exemption: a column delta keeps a row that is gone. One that is back must be right.
		all := maps.Clone(got)
		for e, amount := range stale {
			if _, isCurrent := truth[e]; isCurrent {
				all[e] = amount
			}
		}
		if maps.Equal(all, truth) {
			return
		}
	}
	maps.Copy(got, stale)
	p.problem("%s (%s) is not what SAP held at any moment of the sync: %s", p.name, p.kind, differences(got, p.truths[0]))
}

func differences(got, want content) []string {
	both := maps.Clone(want)
	maps.Copy(both, got)
	var found []string
	for e := range both {
		if got[e] != want[e] {
			found = append(found, fmt.Sprintf("%v has %d for %d", e, got[e], want[e]))
		}
	}
	slices.Sort(found)
	return found
}
