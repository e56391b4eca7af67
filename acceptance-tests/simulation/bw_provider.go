package simulation

import (
	"fmt"
	"strconv"
	"time"

	"airbyte-sap/acceptance-tests/fake/bw"
	"airbyte-sap/acceptance-tests/platform"
)

// providerKind is how a provider changes, and how its changes are read.
type providerKind string

const (
	keyed   providerKind = "keyed queue"
	cube    providerKind = "cube queue"
	summed  providerKind = "keyed queue, summed" // what a user makes of one that sends differences
	stamped providerKind = "column delta"
	journal providerKind = "column delta without a key" // rows are only added
)

const rowID = "_sap_row_id"

// provider is an InfoProvider and the stream that reads it.
type provider struct {
	*bwSystem
	ledger
	name    string
	kind    providerKind
	mode    platform.Mode
	odp     *bw.ODP
	extract map[string]any
	passes  func(bw.Row) bool
	serial  int
}

func newProvider(s *bwSystem, i int, d dice) *provider {
	p := &provider{bwSystem: s, name: fmt.Sprint("ZP", i), kind: pick(d, keyed, keyed, cube, cube, cube, stamped, stamped, journal)}
	p.ledger = newLedger()
	id := bw.Key("ID", 6)
	id.Key = p.kind == keyed || p.kind == stamped
	def := bw.Provider{Name: p.name, Fields: []bw.Field{id, bw.Char("REGION", 2), bw.KeyFigure("AMOUNT", 2), {Name: "SERIAL", Type: bw.Int32}}}
	if id.Key {
		def.Kind = bw.Attributes
	}
	service := bw.Service{Name: "Z_ODP_" + p.name + "_SRV"}
	if s.options.SubscriptionPerSet && d.oneIn(2) {
		service.Name = "Z_ODP_SHARED_SRV"
	}
	p.extract = map[string]any{"infoprovider": p.name}
	if s.options.CatalogClosed || d.oneIn(2) {
		p.extract["service"] = service.Name
	}
	delta := func(operator string, columns ...string) map[string]any {
		return map[string]any{"ID": "one", "TYPE": []string{"SINGLE", "MULTI"}[len(columns)-1], "OPERATOR": operator, "COLUMNS": columns}
	}
	p.mode = platform.IncrementalDedup
	switch p.kind {
	case stamped:
		def.NoDelta = d.oneIn(2)
		def.Fields = append(def.Fields, bw.Date("MADE_ON"), bw.Date("EDITED_ON"), bw.Date("CH_ON"),
			bw.Field{Name: "CH_AT", Type: bw.Time}, bw.Field{Name: "CH_STAMP", Type: bw.DateTimeOffset})
		p.extract["delta_settings"] = pick(d, delta("GE", "CH_ON"), delta("GE", "CH_ON", "CH_AT"), delta("GE", "CH_STAMP"),
			delta("GE", "MADE_ON", "EDITED_ON"), delta("GE", "SERIAL"), delta("GT", "SERIAL"))
		// A new row has no such date, so SAP's own filter on the watermark would hide it.
		if s.options.Filter != bw.Honoured && d.oneIn(5) {
			p.extract["delta_settings"] = delta("GE", "EDITED_ON")
		}
	case journal:
		p.extract["delta_settings"], p.mode = delta("GT", "SERIAL"), platform.IncrementalAppend
	default:
	}
	if d.oneIn(8) {
		p.mode = platform.FullRefreshOverwrite
	}
	p.odp = s.system.AddProvider(service, def)
	p.chooseFilter(d)
	for range d.IntN(pick(d, 3, 12)) {
		p.odp.Insert(p.newRow(d))
	}
	s.tell("%s: %s of %d rows, %v, %v", p.name, p.kind, p.odp.Len(), p.mode, p.extract)
	return p
}

func (p *provider) isQueue() bool {
	return p.mode.Source == "incremental" && p.kind != stamped && p.kind != journal
}

func (p *provider) chooseFilter(d dice) {
	type filter struct {
		ranges    []map[string]string
		condition string
		passes    func(bw.Row) bool
	}
	rangeOf := func(field, sign, option, low, high string) []map[string]string {
		return []map[string]string{{"FIELDNAME": field, "SIGN": sign, "OPTION": option, "LOW": low, "HIGH": high}}
	}
	all := filter{passes: func(bw.Row) bool { return true }}
	choices := []filter{all, all, {rangeOf("ID", "I", "BT", "2", "15"), "", func(r bw.Row) bool { return r["ID"] >= "000002" && r["ID"] <= "000015" }}}
	// A difference does not say what the row's other fields were before.
	if p.kind != summed && (p.kind != keyed || !p.options.AdditiveImages) {
		choices = append(choices,
			filter{rangeOf("REGION", "I", "BT", "DE", "FR"), "", func(r bw.Row) bool { return r["REGION"] <= "FR" }},
			filter{rangeOf("REGION", "E", "EQ", "DE", ""), "", func(r bw.Row) bool { return r["REGION"] != "DE" }},
			filter{nil, "REGION IN ('DE', 'US')", func(r bw.Row) bool { return r["REGION"] != "FR" }})
		if p.kind != cube {
			choices = append(choices, filter{nil, "AMOUNT >= 30", func(r bw.Row) bool { return cents(r["AMOUNT"]) >= 3000 }})
		}
	}
	f := pick(d, choices...)
	p.extract["filters"], p.extract["row_filter"], p.passes = f.ranges, f.condition, f.passes
}

func (p *provider) newRow(d dice) bw.Row {
	row := p.revision(d, "MADE_ON")
	row["ID"] = fmt.Sprintf("%06d", p.serial)
	if p.kind == stamped && d.oneIn(15) {
		row["EDITED_ON"] = "9999-12-31"
	}
	return row
}

// revision is the fields that a change sets. Dates are in the system's own time zone.
func (p *provider) revision(d dice, dated string) bw.Row {
	p.serial++
	row := bw.Row{
		"REGION": pick(d, "DE", "FR", "US"), "AMOUNT": fmt.Sprintf("%d.%02d", 1+d.IntN(99), d.IntN(100)), "SERIAL": strconv.Itoa(p.serial),
	}
	if now := p.system.Now().In(p.options.Zone); p.kind == stamped {
		row["CH_ON"], row["CH_AT"], row["CH_STAMP"] = now.Format(time.DateOnly), now.Format(time.TimeOnly), now.UTC().Format(time.RFC3339)
		row[dated] = row["CH_ON"]
	}
	return row
}

func (p *provider) change(d dice) {
	defer p.noteTruth()
	rows := p.odp.Rows()
	if len(rows) == 0 || p.kind == journal || d.oneIn(3) {
		row := p.newRow(d)
		if p.kind != journal && p.lastDeleted != "" && d.oneIn(2) {
			row["ID"], p.lastDeleted = p.lastDeleted, ""
		}
		p.odp.Insert(row)
		p.event("insert", fmt.Sprint(p.name, " ", row))
		return
	}
	i := d.IntN(len(rows))
	if d.oneIn(3) {
		p.odp.DeleteAt(i)
		p.lastDeleted = rows[i]["ID"]
		p.left[rows[i]["ID"]] = true
		p.event("delete", p.name+" "+rows[i]["ID"])
		return
	}
	changes := p.revision(d, "EDITED_ON")
	if p.kind == cube && d.oneIn(2) {
		changes = bw.Row{"AMOUNT": changes["AMOUNT"]}
	}
	p.odp.UpdateAt(i, changes)
	if p.passes(rows[i]) && !p.passes(p.odp.Rows()[i]) {
		p.left[rows[i]["ID"]] = true
	}
	p.event("update", fmt.Sprint(p.name, " ", rows[i]["ID"], " ", changes))
}

// meddle is somebody else at the subscription.
func (p *provider) meddle(d dice) {
	if !p.isQueue() {
		return
	}
	switch n := d.IntN(3); {
	case n == 0:
		p.odp.TakeOver(bw.DemoUser)
		p.event("subscription taken over", p.name)
	case n == 1 || !p.options.PurgeDropsLinks: // an early purge that leaves no trace breaks delta_retention_hours
		p.odp.Terminate(bw.DemoUser)
		p.event("subscription ended", p.name)
	default:
		p.odp.Purge()
		p.event("queue purged", p.name)
	}
	p.isDisturbed = true
}

// refilter is a user who changes the filters and does not think of a refresh.
func (p *provider) refilter(d dice) {
	if p.hasState() {
		p.chooseFilter(d)
		p.isDisturbed = true
		p.event("filters changed", fmt.Sprint(p.extract))
	}
}
