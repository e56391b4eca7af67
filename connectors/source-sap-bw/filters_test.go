package bw_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	fake "airbyte-sap/acceptance-tests/fake/bw"
	"airbyte-sap/acceptance-tests/platform"
)

const ordersExtract = `{"infoprovider": "ORDERS"}`

func (w *world) addOrders() {
	secret := fake.Char("NOTE", 10)
	secret.NotFilterable = true
	w.add(fake.Provider{Name: "ORDERS", Fields: []fake.Field{
		fake.Key("ID", 1), fake.Char("CUSTOMER", 10), fake.Date("DAY"), fake.KeyFigure("AMOUNT", 2), secret,
		{Name: "AT", Type: fake.Time}, {Name: "RATE", Type: fake.Decimal, Precision: 5, Scale: 2}, {Name: "ITEMS", Type: fake.Int64},
		{Name: "STAMP", Type: fake.DateTimeOffset}, {Name: "OPEN", Type: fake.Boolean}, {Name: "GUID", Type: fake.GUID},
	}}).Insert(
		fake.Row{"ID": "a", "CUSTOMER": "0000001161", "DAY": "2024-06-13", "AMOUNT": "0.1", "AT": "08:00:00", "RATE": "1.25", "ITEMS": "9"},
		fake.Row{"ID": "b", "CUSTOMER": "1161", "DAY": "2024-06-14", "AMOUNT": "-5", "AT": "22:52:32", "RATE": "1.26", "ITEMS": "10", "OPEN": "true"},
		fake.Row{"ID": "c", "CUSTOMER": "0000002000", "DAY": "9999-12-31", "AMOUNT": "9007199254740993", "NOTE": "x", "STAMP": "2024-06-13T10:00:00Z"},
		fake.Row{"ID": "d", "CUSTOMER": "O'Neil &+%", "GUID": "005056A5-09B1-1EE1-B9A8-FEC11C21D78E"},
		fake.Row{"ID": "e", "CUSTOMER": "ACME", "DAY": "1999-01-01", "AMOUNT": "9007199254740992"},
		fake.Row{"ID": "f", "CUSTOMER": "acme"},
	)
}

// ranges makes a range table of rows such as "CUSTOMER|I|BT|1|2".
func ranges(rows ...string) string {
	var entries []string
	for _, row := range rows {
		var members []string
		for i, value := range strings.Split(row, "|") {
			members = append(members, `"`+[]string{"FIELDNAME", "SIGN", "OPTION", "LOW", "HIGH"}[i]+`": "`+value+`"`)
		}
		entries = append(entries, "{"+strings.Join(members, ", ")+"}")
	}
	return `"filters": [` + strings.Join(entries, ", ") + "]"
}

func rowFilter(sql string) string { return `"row_filter": "` + sql + `"` }

func TestFiltersGiveTheSameRowsWhateverSAPDoesWithThem(t *testing.T) {
	type test struct{ settings, ids, pushed string }
	const june13 = "DAY eq datetime'2024-06-13T00:00:00'"
	playEach(t, map[string]test{
		"without zeros":        {ranges("customer|i|eq|1161"), "ab", "(CUSTOMER ge '0000001161' and CUSTOMER le '1161999999')"},
		"interval of digits":   {ranges("CUSTOMER|I|BT|1000|1999"), "ab", "(CUSTOMER ge '0000001000' and CUSTOMER le '1999999999')"},
		"with zeros":           {ranges("CUSTOMER|I|EQ|0000001161"), "a", "CUSTOMER eq '0000001161'"},
		"quote":                {ranges("CUSTOMER|I|EQ|O'Neil &+%"), "d", "CUSTOMER eq 'O''Neil &+%'"},
		"text that is OData":   {ranges("CUSTOMER|I|EQ|' or ''='"), "", "CUSTOMER eq ''' or ''''='''"},
		"pattern":              {ranges("CUSTOMER|I|CP|AC+*"), "e", "(CUSTOMER ge 'AC' and CUSTOMER le 'AD')"},
		"excludes alone":       {ranges("CUSTOMER|E|EQ|1161", "CUSTOMER|E|CP|*me"), "cde", ""},
		"SAP's date":           {ranges("DAY|I|EQ|20240613"), "a", june13},
		"ISO date":             {ranges("DAY|I|EQ|2024-06-13"), "a", june13},
		"German date":          {ranges("DAY|I|EQ|13.06.2024"), "a", june13},
		"before a date":        {ranges("DAY|I|LT|20240613"), "def", ""},
		"after a date":         {ranges("DAY|I|GT|20240613"), "bc", "(DAY ge datetime'2024-06-13T00:00:00' and DAY le datetime'9999-12-31T00:00:00')"},
		"two fields":           {ranges("OPEN|I|EQ|X", "ITEMS|I|BT|9|10"), "b", "(ITEMS ge 9L and ITEMS le 10L) and OPEN eq true"},
		"time":                 {ranges("AT|I|BT|080000|12:00"), "a", "(AT ge time'PT08H00M00S' and AT le time'PT12H00M00S')"},
		"finer than the field": {ranges("RATE|I|GT|1,2555"), "b", "(RATE ge 1.25M and RATE le 999.99M)"},
		"timestamp":            {ranges("STAMP|I|EQ|2024-06-13T12:00:00+02:00"), "c", "STAMP eq datetimeoffset'2024-06-13T10:00:00Z'"},
		"GUID":                 {ranges("GUID|I|EQ|005056A509B11EE1B9A8FEC11C21D78E"), "d", "GUID eq guid'005056a5-09b1-1ee1-b9a8-fec11c21d78e'"},
		"not filterable":       {ranges("NOTE|I|EQ|x"), "c", ""},
		"exact key figure":     {rowFilter("AMOUNT > 9007199254740992"), "c", ""},
		"null is not unequal":  {rowFilter("NOT DAY = '2024-06-13'"), "bce", ""},
		"two fields ORed":      {rowFilter("DAY IS NULL OR amount < 0"), "bdf", ""},
		"both kinds":           {ranges("CUSTOMER|E|EQ|ACME") + ", " + rowFilter("ITEMS IN (0, 9) AND DAY IS NOT NULL"), "ac", "(ITEMS ge 0L and ITEMS le 9L)"},
	}, func(w *world, c test) {
		w.addOrders()
		w.extracts(with(ordersExtract, `"columns": "ID", `+c.settings))
		w.connect(fullRefresh("ORDERS"))
		r := w.sync()
		w.equal("$filter", w.lastPackage().Query["$filter"], c.pushed)
		if c.pushed == "" {
			w.says(logOf(r), "No part of the filters can run in SAP")
		} else {
			w.says(logOf(r), "SAP filters by "+c.pushed)
		}
		w.equal("rows", strings.Join(cells(r.Records, "ID"), ""), c.ids)
		for _, support := range []fake.Support{fake.Ignored, fake.Refused} {
			w.behave(fake.Options{Filter: support})
			w.equal("rows without SAP's help", strings.Join(cells(w.sync().Records, "ID"), ""), c.ids)
		}
	})
}

func fieldsOf(r platform.Record) string {
	return strings.Join(slices.Sorted(maps.Keys(gjson.ParseBytes(r.Data).Map())), " ")
}

func TestOnlyTheSelectedColumnsLeaveSAPAndTheConnector(t *testing.T) {
	play(t, func(w *world) {
		w.addOrders()
		w.extracts(with(ordersExtract, `"columns": "customer; Day, AT", "full_refresh_only": true, `+rowFilter("AMOUNT < 0")))
		w.connect(platform.Select{Stream: "ORDERS", Fields: []string{"ID", "CUSTOMER", "DAY"}})
		w.equal("fields", fieldsOf(w.sync().Records[0]), "CUSTOMER DAY ID")
		w.equal("$select", w.lastPackage().Query["$select"], "ID,CUSTOMER,DAY,AMOUNT,ODQ_CHANGEMODE,ODQ_ENTITYCNTR")
	})
}

func TestAFullRefreshLeavesOutWhatIsDeselected(t *testing.T) {
	type test struct{ stream, field string }
	playEach(t, map[string]test{"row id": {cube, "COST"}, "key": {texts, "TXTMD"}}, func(w *world, c test) {
		w.connect(platform.Select{Stream: c.stream, Mode: platform.FullRefreshOverwrite, Fields: []string{c.field}})
		w.equal("fields", strings.TrimSuffix(fieldsOf(w.sync().Records[0]), " _ab_cdc_cursor"), c.field)
	})
}

func TestCheckProvesColumnsAndFilters(t *testing.T) {
	type test struct{ settings, words string }
	playEach(t, map[string]test{
		"column":            {`"columns": "CUSTOMR"`, `columns: there is no field "CUSTOMR". The nearest are CUSTOMER`},
		"key":               {`"primary_key": ["NUMBER"]`, `primary_key: there is no field "NUMBER"`},
		"filter's field":    {ranges("ID|I|EQ|a", "DAYS|I|EQ|1"), `filters[1]: there is no field "DAYS"`},
		"filter's value":    {ranges("DAY|I|EQ|31.06.2024"), "13.06.2024"},
		"row filter":        {rowFilter("AMOUNT > 0 AND AND"), "position 16"},
		"delta column":      {`"delta_settings": {"COLUMNS": ["DATE"]}`, `delta_settings.COLUMNS: there is no field "DATE"`},
		"delta without one": {`"delta_settings": {"ID": "x"}`, "no COLUMNS"},
		"time alone":        {`"delta_settings": {"COLUMNS": ["AT"]}`, "date column right before"},
		"delta on a flag":   {`"delta_settings": {"COLUMNS": ["OPEN"]}`, "does not rise"},
		"SINGLE with two":   {`"delta_settings": {"COLUMNS": ["DAY", "STAMP"]}`, "Set TYPE to MULTI"},
	}, func(w *world, c test) {
		w.addOrders()
		w.extracts(cubeExtract, with(ordersExtract, c.settings))
		w.fails(w.check(), configError, "Extract ORDERS", c.words)
	})
}
