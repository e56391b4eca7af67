package bw_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	fake "airbyte-sap/acceptance-tests/fake/bw"
	"airbyte-sap/acceptance-tests/platform"
)

// queues are the ways in which SAP's delta queue may behave.
var queues = map[string]fake.Options{
	"plain":                     {},
	"bare tokens":               {InitLink: fake.DeltaBare, DeltaLink: fake.DeltaBare, Links: fake.LinkRelative},
	"escaped tokens":            {InitLink: fake.DeltaEscaped, DeltaLink: fake.DeltaEscaped, BareLinks: true},
	"tokens in __next":          {InitLink: fake.DeltaInNext, DeltaLink: fake.DeltaInNext},
	"init without a link":       {InitLink: fake.DeltaMissing},
	"init listed late":          {InitLink: fake.DeltaMissing, ListTokenLate: true},
	"paged list of tokens":      {DeltaLinksPageSize: 1},
	"subscription per set":      {SubscriptionPerSet: true},
	"unbound subscription":      {UnboundSubscription: true},
	"delta needs tracking":      {DeltaNeedsTracking: true},
	"new token without changes": {EmptyDelta: fake.EmptyNewToken},
	"no token without changes":  {EmptyDelta: fake.EmptyNoToken},
	"replay to the present":     {Replay: fake.ReplayWithNewChanges},
	"replay of one delta":       {Replay: fake.ReplayOneDelta},
	"replay, listed late":       {Replay: fake.ReplayOneDelta, ListTokenLate: true},
	"before images":             {BeforeImages: true},
	"differences in cubes":      {AdditiveCubeImages: true},
	"full deletes that count 0": {DeleteCounterZero: true, DeletesKeepFields: true, ReversalsAsDeletes: true},
	"odd packages":              {PageSizes: []int{0, 1, -1}, EmptyLastPackage: true, ReadOnce: true, Polls: 1},
}

func (w *world) change() {
	w.sap.DemoChange()
	w.cube.UpdateAt(1, fake.Row{"COST": "7.77"})
	w.cube.UpdateAt(2, fake.Row{"COUNTRY": "DE"})
}

func (w *world) wantTruth() {
	w.Helper()
	w.wantRows(materials, w.materials)
	w.wantSums(cube, w.cube)
}

func (w *world) token(stream string) string {
	return gjson.GetBytes(w.conn.State(stream), "queue.token").Str
}

func (w *world) connectQueues(o fake.Options) {
	w.Helper()
	w.behave(o)
	w.config["package_size"] = 4
	w.extracts(cubeExtract, materialsExtract)
	w.connect()
}

func TestTheQueueBringsAllRowsAndThenOnlyChanges(t *testing.T) {
	all := map[string]fake.Options{
		"no links at all":       {InitLink: fake.DeltaMissing, DeltaLink: fake.DeltaMissing},
		"no links, new tokens":  {DeltaLink: fake.DeltaMissing, EmptyDelta: fake.EmptyNewToken, ListTokenLate: true},
		"purge drops its links": {PurgeDropsLinks: true},
	}
	maps.Copy(all, queues)
	playEach(t, all, func(w *world, o fake.Options) {
		w.connectQueues(o)
		w.sync()
		w.wantTruth()
		for range 2 {
			w.equal("records without changes", len(w.sync().Records), 0)
			time.Sleep(72 * time.Hour) // retention limits a replay, not the gap between syncs
			w.change()
			if n := len(w.sync().RecordsOf(materials)); n > 4 {
				w.Errorf("%d records for three changes", n)
			}
			w.wantTruth()
			tokens := w.cube.Tokens(fake.DemoUser)
			w.equal("token", w.token(cube), tokens[len(tokens)-1])
		}
		w.equal("inits and terminations", []int{w.sap.Stats().Inits, w.sap.Stats().Terminations}, []int{2, 0})
	})
}

func TestSumsStayRightAfterFailedSyncs(t *testing.T) {
	playEach(t, queues, func(w *world, o fake.Options) {
		w.connectQueues(o)
		failMidway := func() {
			w.Helper()
			token := w.token(cube)
			w.refuse(always, fake.PackageGone(), isPackage(2))
			w.fails(w.try(), transientError)
			w.equal("token after a failure", w.token(cube), token)
			w.sap.SetHook(nil)
		}
		failMidway()
		w.syncAndLoseState()
		w.sync()
		w.wantTruth()

		w.change()
		failMidway()
		w.change()
		w.syncAndLoseState()
		w.change()
		w.syncAndLoseState()
		w.change()
		w.sync()
		w.wantTruth()
	})
}

func TestReplaysWithoutADeltaLink(t *testing.T) {
	playEach(t, map[string]fake.Replay{
		"to the latest token": fake.ReplayToLatestToken, "to the present": fake.ReplayWithNewChanges, "one delta": fake.ReplayOneDelta,
	}, func(w *world, replay fake.Replay) {
		w.connectQueues(fake.Options{DeltaLink: fake.DeltaMissing, Replay: replay})
		w.sync()
		w.change()
		w.syncAndLoseState()
		w.change()
		w.sync()
		w.wantTruth()

		// With two later tokens nothing says how far a replay has reached.
		for range 2 {
			w.change()
			w.syncAndLoseState()
		}
		w.fails(w.try(), configError, cube, "2 later tokens", startAgain)
		w.wantRows(materials, w.materials)
	})
}

func TestRowIDsCountFromTheToken(t *testing.T) {
	play(t, func(w *world) {
		w.extracts(with(cubeExtract, germanFilter))
		w.connect(fullRefresh(cube))
		full := cells(w.sync().Records, "_sap_row_id")
		w.equal("ids of a full refresh", full[:2], []string{"init-1", "init-2"})
		w.behave(fake.Options{Filter: fake.Ignored})
		w.connect()
		w.equal("ids of an init", cells(w.sync().Records, "_sap_row_id"), full)
		token := w.token(cube)
		w.cube.Insert(fake.Row{"COUNTRY": "FR"}, fake.Row{"COUNTRY": "DE"}, fake.Row{"COUNTRY": "DE"})
		w.equal("ids of a delta", cells(w.sync().Records, "_sap_row_id"), []string{token + "-1", token + "-2"})
	})
}

func TestTheCursorRisesWhateverTheClocksDo(t *testing.T) {
	playEach(t, map[string]string{"queue": "", "column delta": `"delta_settings": {"COLUMNS": ["CH_ON"]}`}, func(w *world, settings string) {
		w.extracts(with(materialsExtract, settings))
		w.connect()
		w.sap.Advance(3 * time.Hour)
		last := w.sap.Now().UnixMicro()
		for range 3 {
			w.sap.DemoChange()
			for _, r := range w.sync().Records {
				cursor := r.Get("_ab_cdc_cursor").Int()
				if cursor <= last {
					w.Errorf("the cursor %d follows %d", cursor, last)
				}
				last = cursor
			}
			w.sap.Advance(-time.Hour)
		}
	})
}

func TestFiltersOnAKeyedQueue(t *testing.T) {
	playEach(t, map[string]fake.Options{
		"plain": {}, "unbound": {UnboundSubscription: true}, "all images": {BeforeImages: true, DeletesKeepFields: true},
	}, func(w *world, o fake.Options) {
		w.behave(o)
		p := w.add(fake.Provider{Name: "STOCK", Fields: []fake.Field{fake.Key("ID", 1), fake.Char("TYPE", 4), fake.KeyFigure("WEIGHT", 0)}})
		set := func(change func(fake.Row), rows ...string) {
			for _, row := range rows {
				f := strings.Fields(row)
				change(fake.Row{"ID": f[0], "TYPE": f[1], "WEIGHT": f[2]})
			}
		}
		set(func(r fake.Row) { p.Insert(r) }, "A FERT 1", "B FERT 1", "C FERT 1", "D FERT 1", "E ROH 1", "X FERT 1", "Y FERT 1")
		w.extracts(with(`{"infoprovider": "STOCK"}`, ranges("ID|I|BT|A|M", "TYPE|I|EQ|FERT")+", "+rowFilter("WEIGHT > 0")))
		w.connect()
		w.equal("init", cells(w.sync().Records, "ID"), []string{"A", "B", "C", "D"})
		w.equal("$filter", w.lastPackage().Query["$filter"], "(ID ge 'A' and ID le 'M')")

		set(p.Update, "A FERT 2", "B ROH 1", "C FERT 0", "E FERT 1", "X FERT 2")
		set(p.Delete, "D - 0", "Y - 0")
		var got []string
		for _, r := range w.sync().Records {
			if cell(r, "_ab_cdc_deleted_at") != "" {
				got = append(got, "deleted "+cell(r, "ID"))
			} else {
				got = append(got, cell(r, "ID"))
			}
			w.equal("a tombstone shows what the filter keeps out", cell(r, "TYPE") == "ROH", false)
		}
		w.equal("changes", got, []string{"A", "deleted B", "deleted C", "E", "deleted D"})
		w.wantRows("STOCK", p, func(r fake.Row) bool { return r["ID"] == "A" || r["ID"] == "E" })
	})
}

func TestFiltersOnAKeylessQueue(t *testing.T) {
	playEach(t, map[string]fake.Options{"bound": {}, "unbound": {UnboundSubscription: true}, "refused": {Filter: fake.Refused}}, func(w *world, o fake.Options) {
		w.behave(o)
		w.extracts(with(cubeExtract, germanFilter))
		w.connect()
		w.sync()
		w.change()
		w.cube.UpdateAt(slices.IndexFunc(w.cube.Rows(), inGermany), fake.Row{"COUNTRY": "FR"})
		w.cube.DeleteAt(slices.IndexFunc(w.cube.Rows(), inGermany))
		w.sync()
		w.wantSums(cube, w.cube, inGermany)
	})
}

func TestDifferencesNeverReplaceARow(t *testing.T) {
	play(t, func(w *world) {
		w.behave(fake.Options{AdditiveImages: true, DeletesKeepFields: true})
		w.extracts(materialsExtract)
		w.connect()
		w.sync()
		w.materials.UpdateAt(0, fake.Row{"NET_WEIGHT": "77"})
		w.fails(w.try(), configError, "primary_key to _sap_row_id", startAgain)

		w.extracts(with(materialsExtract, `"primary_key": ["_sap_row_id"]`))
		w.connect()
		w.sync()
		w.materials.UpdateAt(0, fake.Row{"NET_WEIGHT": "78"})
		w.materials.DeleteAt(1)
		w.sync()
		w.wantSums(materials, w.materials)
	})
}

func TestSettingsThatWouldFalsifyATableAreRefused(t *testing.T) {
	type test struct {
		extracts []string
		words    []string
	}
	playEach(t, map[string]test{
		"GE without a key":       {[]string{with(cubeExtract, `"delta_settings": {"COLUMNS": ["CALDAY"]}`)}, []string{"would double", "primary_key", "GT"}},
		"range on a key figure":  {[]string{with(cubeExtract, ranges("COST|I|GT|0"))}, []string{"COST", "reversals", "full_refresh_only"}},
		"SQL on a key figure":    {[]string{with(cubeExtract, rowFilter("COUNTRY = 'DE' OR COST > 0"))}, []string{"COST", "reversals"}},
		"filter on change mode":  {[]string{with(materialsExtract, rowFilter("ODQ_CHANGEMODE <> 'D'"))}, []string{"hide changes"}},
		"key that is not SAP's":  {[]string{with(materialsExtract, `"primary_key": ["MATL_TYPE"]`)}, []string{"Remove primary_key"}},
		"two streams on a queue": {[]string{cubeExtract, `{"infoprovider": "0d_nw_c01$f", "name": "again"}`}, []string{"same delta queue", "cancel"}},
	}, func(w *world, c test) {
		w.extracts(c.extracts...)
		w.fails(w.check(), configError, c.words...)
		w.connect()
		w.fails(w.try(), configError, c.words...)
		w.equal("requests for rows", len(w.sap.Requests(fake.DataRequest)), 0)

		c.extracts[0] = with(c.extracts[0], `"full_refresh_only": true`)
		w.extracts(c.extracts...)
		w.ok(w.check())
		w.connect()
		w.sync()
	})
}

func TestDeselectedAndNewFieldsNeedNoNewInit(t *testing.T) {
	play(t, func(w *world) {
		w.extracts(materialsExtract)
		w.connect(platform.Select{Stream: materials, Fields: []string{"MATL_TYPE"}})
		w.sync()
		w.materials.AddField(fake.Char("BRAND", 4))
		w.materials.UpdateAt(0, fake.Row{"BRAND": "ACME"})
		w.equal("fields", fieldsOf(w.sync().Records[0]), "MATERIAL MATL_TYPE _ab_cdc_cursor")

		state := w.conn.State(materials)
		w.connect()
		w.conn.SetState(materials, state)
		w.materials.UpdateAt(1, fake.Row{"BRAND": "ZETA", "MATL_GROUP": "Z1"})
		r := w.sync().Records[0]
		w.equal("fields selected later", cell(r, "BRAND")+cell(r, "MATL_GROUP"), "ZETAZ1")
		w.equal("inits", w.sap.Stats().Inits, 1)
	})
}
