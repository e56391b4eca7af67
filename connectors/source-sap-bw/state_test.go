package bw_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	fake "airbyte-sap/acceptance-tests/fake/bw"
	"airbyte-sap/acceptance-tests/platform"
)

const byChangeDate = `"delta_settings": {"COLUMNS": ["CH_ON"]}`

func TestChangedSettingsStopTheSync(t *testing.T) {
	type test struct{ before, after, words string }
	playEach(t, map[string]test{
		"filter added":        {"", ranges("MATL_TYPE|I|EQ|FERT"), "other filters"},
		"filter's value":      {ranges("MATL_TYPE|I|EQ|ROH"), ranges("MATL_TYPE|I|EQ|FERT"), "other filters"},
		"filter's sign":       {ranges("MATL_TYPE|I|EQ|ROH"), ranges("MATL_TYPE|E|EQ|ROH"), "other filters"},
		"row filter":          {rowFilter("NET_WEIGHT > 1") + "," + byChangeDate, rowFilter("NET_WEIGHT >= 1") + "," + byChangeDate, "another row_filter"},
		"columns":             {`"columns": "MATL_TYPE"`, `"columns": "MATL_TYPE, CH_ON"`, "columns setting"},
		"key":                 {byChangeDate, `"primary_key": ["MATERIAL", "MATL_TYPE"], ` + byChangeDate, "another key"},
		"provider":            {"", `"service": "ZCOPY_SRV"`, "another InfoProvider"},
		"queue to column":     {"", byChangeDate, "other kind of delta"},
		"column to queue":     {byChangeDate, "", "other kind of delta"},
		"other delta columns": {byChangeDate, `"delta_settings": {"COLUMNS": ["CREATEDON"]}`, "other COLUMNS"},
	}, func(w *world, c test) {
		w.sap.AddProvider(fake.Service{Name: "ZCOPY_SRV", Unlisted: true}, fake.Provider{Name: materials, Kind: fake.Attributes, Fields: w.materials.Fields()})
		w.extracts(with(materialsExtract, c.before))
		w.connect()
		w.sync()
		state := w.conn.State(materials)

		w.extracts(with(materialsExtract, c.after))
		w.connect()
		w.conn.SetState(materials, state)
		r := w.try()
		w.fails(r, configError, c.words, startAgain)
		w.equal("records", len(r.Records), 0)

		w.extracts(with(materialsExtract, c.before))
		w.conn.Catalog = w.catalog()
		w.sync()
	})
}

func (w *world) catalog() platform.Catalog {
	w.Helper()
	catalog, err := platform.Configure(w.ok(w.discover()).Streams)
	if err != nil {
		w.Fatal(err)
	}
	return catalog
}

func TestAnotherClientStopsTheSync(t *testing.T) {
	play(t, func(w *world) {
		w.behave(fake.Options{DefaultClient: fake.DemoClient})
		w.extracts(with(materialsExtract, byChangeDate))
		w.connect()
		w.sync()
		delete(w.config, "client")
		w.fails(w.try(), configError, "another client", startAgain)
	})
}

func TestAnotherHostStopsAColumnDelta(t *testing.T) {
	play(t, func(w *world) {
		w.extracts(with(materialsExtract, byChangeDate))
		w.connect()
		w.sync()
		w.config["base_url"] = "https://production.invalid"
		w.fails(w.try(), configError, "another host", startAgain)
	})
}

func TestAnotherSpellingIsNoChange(t *testing.T) {
	play(t, func(w *world) {
		w.extracts(with(materialsExtract, `"columns": "MATL_TYPE, CH_ON", `+ranges("CH_ON|I|GE|19980101", "MATL_TYPE|I|EQ|ROH", "MATL_TYPE|I|EQ|FERT")+
			", "+rowFilter("NET_WEIGHT > 1 AND BASE_UOM = 'PCE'")))
		w.connect()
		w.sync()
		w.config["package_size"], w.config["base_url"] = 99, "https://moved.invalid" // the queue's token proves the system
		w.extracts(`{"infoprovider": "0material$p", "name": "0MATERIAL", "service": "zmaterial_attr_srv", "columns": "ch_on,0matl_type", ` +
			ranges("matl_type|i|eq|FERT", "MATL_TYPE|I|EQ|ROH", "CH_ON|I|GE|01.01.1998") + ", " + rowFilter("(base_uom='PCE') and 1.0 < net_weight") + "}")
		w.equal("records", len(w.sync().Records), 0)
	})
}

func TestADamagedStateIsRefused(t *testing.T) {
	type test struct{ settings, old, damaged, words string }
	playEach(t, map[string]test{
		"newer version": {"", `"version":1`, `"version":2`, "format version 2"},
		"odd token":     {"", `"token":"D`, `"token":"'&D`, "corrupt"},
		"unknown field": {"", `"queue"`, `"queues"`, "corrupt"},
		"odd watermark": {byChangeDate, `"CH_ON":"`, `"CH_ON":"x`, "corrupt"},
	}, func(w *world, c test) {
		w.extracts(with(materialsExtract, c.settings))
		w.connect()
		w.sync()
		w.conn.SetState(materials, json.RawMessage(strings.Replace(string(w.conn.State(materials)), c.old, c.damaged, 1)))
		w.fails(w.try(), configError, c.words, startAgain)
	})
}

// The files in testdata are never rewritten: every later release must open them. Their filters use
// each kind of condition, since the state holds a hash of how conditions are spelled.
func TestStatesOfFormatVersion1Open(t *testing.T) {
	play(t, func(w *world) {
		config, err := os.ReadFile("testdata/state_v1_extracts.json")
		if err != nil {
			w.Fatal(err)
		}
		state, err := os.ReadFile("testdata/state_v1.json")
		if err != nil {
			w.Fatal(err)
		}
		w.config["extracts"] = json.RawMessage(config)
		w.addOrders()
		w.connect()
		w.sync() // in virtual time SAP makes the same tokens as when the state was saved
		w.materials.Insert(fake.Row{"MATERIAL": "000000000000001500", "MATL_TYPE": "FERT", "MATL_GROUP": "A100", "NET_WEIGHT": "2", "CREATEDON": "1999-12-30"})
		w.cube.Insert(fake.Row{"COUNTRY": "DE", "CALDAY": "1999-12-30"})
		w.sap.ODP("FactsOfORDERS").Insert(fake.Row{"ID": "g", "DAY": "1999-01-01", "AT": "00:00:01"}, fake.Row{"ID": "h", "DAY": "1998-01-01"},
			fake.Row{"ID": "i", "DAY": "1999-06-01"})

		r := w.ok(w.connector().Read(w.Context(), w.conn.Catalog, state, platform.Faults{}))
		w.equal("keyed queue", cells(r.RecordsOf("keyed"), "MATERIAL"), []string{"000000000000001500"})
		w.equal("keyless queue", cells(r.RecordsOf("keyless"), "_sap_row_id"), []string{w.token("keyless") + "-1"})
		// The first three are dated in the future, and f is blank.
		w.equal("column delta", cells(r.RecordsOf("by_column"), "ID"), []string{"a", "b", "c", "f", "g", "i"})
		w.equal("keyless column delta", cells(r.RecordsOf("keyless_by_column"), "ID"), []string{"i"})
	})
}
