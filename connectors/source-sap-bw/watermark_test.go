package bw_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	fake "airbyte-sap/acceptance-tests/fake/bw"
	"airbyte-sap/acceptance-tests/platform"
)

func (w *world) addDocuments(keyed bool, settings string, fields ...fake.Field) *fake.ODP {
	w.Helper()
	id := fake.Char("ID", 1)
	id.Key = keyed
	p := w.add(fake.Provider{Name: "DOCS", NoDelta: true, Fields: append([]fake.Field{id, fake.KeyFigure("AMOUNT", 0)}, fields...)})
	w.extracts(`{"infoprovider": "DOCS", "delta_settings": {` + settings + `}}`)
	w.connect()
	return p
}

func ids(r *platform.Result) string { return strings.Join(cells(r.Records, "ID"), "") }

func TestColumnDelta(t *testing.T) {
	const (
		ge, gt = `"COLUMNS": ["A"]`, `"OPERATOR": "GT", "COLUMNS": ["A"]`
		multi  = `"TYPE": "MULTI", "OPERATOR": "GT", "COLUMNS": ["A", "B"]`
	)
	date, clock, text := fake.Date(""), fake.Field{Type: fake.Time}, fake.Char("", 8)
	// Rows are "ID A B", with _ for an empty value. want is what the second sync brings.
	type test struct {
		settings      string
		fields        []fake.Field
		first, second string
		want          string
	}
	playEach(t, map[string]test{
		"GE reads the boundary again": {ge, []fake.Field{date}, "a 1999-01-01, b 1999-02-01", "d 1999-02-01, e 1999-03-01, f 1999-01-15", "bde"},
		"GT does not":                 {gt, []fake.Field{date}, "a 1999-01-01, b 1999-02-01", "d 1999-02-01, e 1999-03-01", "e"},
		"no value at first":           {gt, []fake.Field{date}, "a _", "b 1999-01-01", "ab"},
		"end of time":                 {gt, []fake.Field{date}, "a 1999-01-01, b 9999-12-31", "c 1999-03-01", "bc"},
		"next week":                   {gt, []fake.Field{date}, "a 1999-01-01, b 2000-01-08", "c 1999-03-01", "bc"},
		"end of time as text":         {gt, []fake.Field{text}, "a 19990101, b 99991231", "c 19990301", "bc"},
		"end of time as a number": {gt, []fake.Field{{Type: fake.Decimal, Precision: 21, Scale: 7}},
			"a 19990101000000.5, b 99991231235959", "c 19990101000000.5000001", "bc"},
		"last month of time": {gt, []fake.Field{fake.Char("", 6)}, "a 199901, b 999912", "c 199903", "bc"},
		"running number":     {gt, []fake.Field{{Type: fake.Int64}}, "a 9, b 8", "c 10, d 7", "c"},
		"number as text":     {gt, []fake.Field{text}, "a 9, b 8", "c 10, d 7", "c"},
		"document number":    {gt, []fake.Field{fake.Char("", 10)}, "a 4500000001", "b 4500000002", "b"},
		"timestamp": {gt, []fake.Field{{Type: fake.DateTimeOffset}},
			"a 1999-12-31T23:00:00Z", "b 1999-12-31T23:00:00.001Z, c 1999-12-31T22:59:59.999Z", "b"},
		"any of two columns": {multi, []fake.Field{date, date}, "a 1999-01-01 1999-06-01", "b 1999-02-01 _, c 1998-01-01 1999-07-01, d 1998-01-01 1999-05-01", "bc"},
		"date with its time": {multi, []fake.Field{date, clock},
			"a 1999-01-01 23:00:00, b 1999-02-01 10:00:00", "c 1999-02-01 10:00:01, d 1999-02-02 01:00:00, e 1999-01-31 23:30:00, f 1999-02-01 09:00:00", "cd"},
		"timestamp date with its time": {multi, []fake.Field{{Type: fake.DateTime}, clock}, "a 1999-02-01 10:00:00", "b 1999-02-01 10:00:01, c 1999-02-01 09:00:00", "b"},
		"text date with a text time":   {multi, []fake.Field{text, fake.Char("", 6)}, "a 19990201 230000", "b 19990202 120000, c 19990201 220000", "b"},
		"text date with a number":      {multi, []fake.Field{text, fake.Char("", 6)}, "a 19990201 100000", "b 19990101 100001, c 19990101 000001", "b"},
		"text date with its time":      {multi, []fake.Field{text, clock}, "a 19990201 10:00:00, b 99991231 00:00:00", "c 19990201 10:00:01, d 19990201 09:00:00", "bc"},
	}, func(w *world, c test) {
		for i := range c.fields {
			c.fields[i].Name = "AB"[i : i+1]
		}
		p := w.addDocuments(true, c.settings, c.fields...)
		insert := func(rows string) {
			for text := range strings.SplitSeq(rows, ", ") {
				row := fake.Row{}
				for i, value := range strings.Fields(text) {
					row[[]string{"ID", "A", "B"}[i]] = strings.Trim(value, "_")
				}
				p.Insert(row)
			}
		}
		insert(c.first)
		w.equal("first sync", len(w.sync().Records), p.Len())
		insert(c.second)
		w.equal("second sync", ids(w.ok(w.read(platform.Faults{}))), c.want)
		w.behave(fake.Options{Filter: fake.Ignored})
		w.equal("second sync without SAP's help", ids(w.sync()), c.want)
	})
}

func TestColumnDeltaAsksSAPOnlyForLaterRows(t *testing.T) {
	play(t, func(w *world) {
		for i := range w.materials.Len() {
			w.materials.UpdateAt(i, fake.Row{"CH_ON": "1999-06-01"})
		}
		w.materials.UpdateAt(0, fake.Row{"CH_ON": "1999-12-24"})
		w.extracts(with(materialsExtract, `"delta_settings": {"COLUMNS": ["CH_ON"]}`))
		w.connect()
		w.sync()
		w.materials.UpdateAt(1, fake.Row{"CH_ON": "1999-12-30", "MATL_GROUP": "NEW"})
		w.equal("records", len(w.sync().Records), 2)
		w.equal("$filter", w.lastPackage().Query["$filter"], "(CH_ON ge datetime'1999-12-24T00:00:00' and CH_ON le datetime'9999-12-31T00:00:00')")
		w.wantRows(materials, w.materials)
		w.equal("inits", w.sap.Stats().Inits, 0)
	})
}

func TestAWatermarkNeverPassesSAPsLocalTime(t *testing.T) {
	play(t, func(w *world) {
		// It is still 1999 in Hawaii, where this system runs, and one row is dated tomorrow.
		p := w.addDocuments(true, `"COLUMNS": ["A"]`, fake.Date("A"))
		p.Insert(fake.Row{"ID": "a", "A": "1999-12-30"}, fake.Row{"ID": "b", "A": "2000-01-01"})
		w.sync()
		p.Insert(fake.Row{"ID": "c", "A": "1999-12-31"})
		w.sync()
		w.wantRows("DOCS", p)
	})
}

func TestKeylessColumnDeltaBringsEachRowOnce(t *testing.T) {
	play(t, func(w *world) {
		// It is ten in the morning in Sydney, where this system runs.
		p := w.addDocuments(false, `"OPERATOR": "GT", "COLUMNS": ["A", "B"], "TYPE": "MULTI"`, fake.Date("A"), fake.Field{Name: "B", Type: fake.Time})
		for _, clock := range []string{"10:00:00", "11:00:00"} {
			p.Insert(fake.Row{"ID": "a", "A": "2000-01-01", "B": clock})
			w.sync()
			time.Sleep(time.Hour)
		}
		w.wantRows("DOCS", p)
	})
}

func TestAFailedColumnDeltaKeepsItsWatermark(t *testing.T) {
	play(t, func(w *world) {
		w.config["package_size"] = 1
		p := w.addDocuments(true, `"COLUMNS": ["A"]`, fake.Date("A"))
		p.Insert(fake.Row{"ID": "a", "A": "1999-01-01"})
		w.sync()
		p.Insert(fake.Row{"ID": "b", "A": "1999-09-01"}, fake.Row{"ID": "c", "A": "1999-02-01"})
		w.refuse(1, fake.PackageGone(), isPackage(3))
		w.fails(w.try(), transientError)
		w.sync()
		w.wantRows("DOCS", p)

		p.Insert(fake.Row{"ID": "d", "A": fake.Raw(`"soon"`)})
		w.fails(w.try(), configError, "delta column A")
	})
}

func TestANewIDStartsAfresh(t *testing.T) {
	play(t, func(w *world) {
		w.extracts(with(materialsExtract, `"delta_settings": {"ID": "one", "COLUMNS": ["CH_ON"]}`))
		w.connect()
		w.sync()
		w.extracts(with(materialsExtract, `"delta_settings": {"ID": "two", "COLUMNS": ["CREATEDON"]}`))
		w.equal("records", len(w.sync().Records), w.materials.Len())
		w.equal("records of the sync after it", len(w.sync().Records), 1)
	})
}

func TestRowsWithoutADeltaValueAreNotLost(t *testing.T) {
	type test struct {
		field        fake.Field
		value, blank string
	}
	playEach(t, map[string]test{
		"date":                  {fake.Date("A"), "1999-01-01", ""},
		"date as text":          {fake.Char("A", 8), "19990101", "00000000"},
		"timestamp as a number": {fake.Field{Name: "A", Type: fake.Decimal, Precision: 15}, "19990101000000", "0"},
	}, func(w *world, c test) {
		p := w.addDocuments(true, `"COLUMNS": ["A"]`, c.field)
		p.Insert(fake.Row{"ID": "a", "A": c.value}, fake.Row{"ID": "b", "A": c.blank})
		w.says(logOf(w.sync()), "WARN DOCS: Some rows have no value")
		p.Insert(fake.Row{"ID": "c", "A": c.blank})
		w.sync()
		w.wantRows("DOCS", p)
	})
}

func TestKeylessColumnDeltaNeverDoublesAFutureOrBlankRow(t *testing.T) {
	play(t, func(w *world) {
		p := w.addDocuments(false, `"OPERATOR": "GT", "COLUMNS": ["A"]`, fake.Date("A"))
		p.Insert(fake.Row{"ID": "a", "A": "1999-01-01"}, fake.Row{"ID": "b", "A": "9999-12-31"}, fake.Row{"ID": "c", "A": "2000-01-08"}, fake.Row{"ID": "d"})
		w.says(logOf(w.sync()), "WARN DOCS: Some rows have no value")
		for range 3 {
			w.sync()
			time.Sleep(10 * 24 * time.Hour)
		}
		w.wantRows("DOCS", p)
	})
}

func TestKeylessColumnDeltaNeverLosesRowsToAFutureOne(t *testing.T) {
	play(t, func(w *world) {
		p := w.addDocuments(false, `"OPERATOR": "GT", "COLUMNS": ["A"]`, fake.Date("A"))
		p.Insert(fake.Row{"ID": "a", "A": "1999-01-01"}, fake.Row{"ID": "b", "A": "2000-01-08"})
		w.sync()
		time.Sleep(10 * 24 * time.Hour)
		p.Insert(fake.Row{"ID": "c", "A": "2000-01-08"})
		if r := w.try(); r.Succeeded() {
			w.wantRows("DOCS", p)
		} else {
			w.fails(r, configError, "primary_key")
		}
	})
}

func TestARunningNumberIsNotTakenForManyDates(t *testing.T) {
	play(t, func(w *world) {
		w.config["package_size"] = 1000
		p := w.addDocuments(false, `"OPERATOR": "GT", "COLUMNS": ["A"]`, fake.Field{Name: "A", Type: fake.Int32})
		for year := 2001; year < 2100; year++ {
			for month := 1; month <= 13; month++ {
				p.Insert(fake.Row{"ID": "a", "A": strconv.Itoa(100*year + month)})
			}
		}
		w.equal("first sync", len(w.sync().Records), p.Len())
		w.equal("second sync", len(w.sync().Records), 0)
	})
}
