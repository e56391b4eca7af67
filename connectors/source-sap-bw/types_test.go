package bw_test

import (
	"testing"

	"github.com/tidwall/gjson"

	fake "airbyte-sap/acceptance-tests/fake/bw"
)

func TestTypes(t *testing.T) {
	decimal := func(precision, scale int) fake.Field {
		return fake.Field{Type: fake.Decimal, Precision: precision, Scale: scale}
	}
	const localTimestamp = "string date-time timestamp_without_timezone"
	// An empty want is null, and a value that does not fit is reported as well.
	cases := []struct {
		field                fake.Field
		stored, schema, want string
		misfit               bool
	}{
		{fake.Char("", 10), "0000001161", "string", `"0000001161"`, false},
		{fake.Char("", 10), "", "string", `""`, false},
		{fake.Char("", 10), "a\n\"ü\xff", "string", "\"a\\u000a\\\"ü\uFFFD\"", false},
		{fake.KeyFigure("", 2), "1234567890123456789012345678901.25", "number", "1234567890123456789012345678901.25", false},
		{fake.KeyFigure("", 2), fake.Raw(`"12.50-"`), "number", "-12.50", false},
		{fake.KeyFigure("", 2), fake.Raw(`"*****"`), "number", "", true},
		{decimal(15, 3), "-0.125", "number", "-0.125", false},
		{decimal(21, 7), "20200826160717.7307930", "string", `"20200826160717.7307930"`, false},
		{fake.Field{Type: fake.Byte}, "255", "integer", "255", false},
		{fake.Field{Type: fake.Int32}, "-8", "integer", "-8", false},
		{fake.Field{Type: fake.Int64}, "9223372036854775807", "integer", "9223372036854775807", false},
		{fake.Field{Type: fake.Double}, "1.5E+10", "number", "1.5E+10", false},
		{fake.Field{Type: fake.Double}, "NaN", "number", "", true},
		{fake.Field{Type: fake.Single}, "-INF", "number", "", true},
		{fake.Field{Type: fake.Boolean}, "true", "boolean", "true", false},
		{fake.Date(""), "2024-06-13", "string date", `"2024-06-13"`, false},
		{fake.Date(""), "1969-12-31", "string date", `"1969-12-31"`, false},
		{fake.Date(""), "9999-12-31", "string date", `"9999-12-31"`, false},
		{fake.Date(""), "0001-01-01", "string date", `"0001-01-01"`, false},
		{fake.Date(""), "1000-01-01", "string date", `"1000-01-01"`, false},
		{fake.Date(""), "", "string date", "", false},
		{fake.Date(""), fake.Raw(`"tomorrow"`), "string date", "", true},
		{fake.Field{Type: fake.DateTime}, "2024-06-13T10:00:00.123", localTimestamp, `"2024-06-13T10:00:00.123"`, false},
		{fake.Field{Type: fake.DateTimeOffset}, "2024-06-13T10:00:00+02:00", "string date-time timestamp_with_timezone", `"2024-06-13T08:00:00Z"`, false},
		{fake.Field{Type: fake.Time}, "00:20:00", "string time time_without_timezone", `"00:20:00"`, false},
		{fake.Field{Type: fake.GUID}, "005056A5-09B1-1EE1-B9A8-FEC11C21D78E", "string", `"005056a5-09b1-1ee1-b9a8-fec11c21d78e"`, false},
		{fake.Field{Type: fake.Binary}, "0AFF", "string", `"Cv8="`, false},
	}
	name := func(i int) string { return "F" + string(rune('A'+i/10)) + string(rune('0'+i%10)) }
	playEach(t, map[string]fake.Options{
		"plain": {}, "other spellings": {DoublesAsNumbers: true, ShortTimes: true, EscapeDates: true},
	}, func(w *world, o fake.Options) {
		w.behave(o)
		fields, row := []fake.Field{fake.Key("ID", 4)}, fake.Row{"ID": "1"}
		for i, c := range cases {
			c.field.Name = name(i)
			fields, row[name(i)] = append(fields, c.field), c.stored
		}
		w.add(fake.Provider{Name: "TYPES", Fields: fields}).Insert(row)
		w.extracts(`{"infoprovider": "TYPES"}`)
		w.connect()
		record := w.sync().Records[0]
		reported := map[string]bool{}
		for _, change := range record.Meta.Changes {
			reported[change.Field] = true
		}
		for i, c := range cases {
			w.equal("type of "+c.stored, w.typeOf(name(i)), c.schema)
			got := record.Get(name(i))
			if got.Type == gjson.Null {
				got.Raw = ""
			}
			w.equal("value of "+c.stored, got.Raw, c.want)
			w.equal("report of "+c.stored, reported[name(i)], c.misfit)
		}
		w.equal("counter", w.typeOf(fake.EntityCounter)+" "+record.Get(fake.EntityCounter).Raw, "integer 1")
	})
}

// typeOf is a column's JSON type, format and Airbyte type in the first stream.
func (w *world) typeOf(column string) string {
	property := gjson.GetBytes(w.conn.Catalog.Streams[0].Stream.JSONSchema, "properties."+column)
	text := property.Get("type.1").Str
	for _, keyword := range []string{"format", "airbyte_type"} {
		if v := property.Get(keyword); v.Exists() {
			text += " " + v.Str
		}
	}
	return text
}

func TestDecimalsAsStrings(t *testing.T) {
	play(t, func(w *world) {
		w.config["decimals_as_strings"] = true
		w.extracts(with(materialsExtract, `"row_filter": "NET_WEIGHT > 9"`))
		w.materials.UpdateAt(0, fake.Row{"NET_WEIGHT": "10.5"})
		w.connect()
		record := w.sync().Records[0]
		w.equal("key figure", w.typeOf("NET_WEIGHT")+" "+record.Get("NET_WEIGHT").Raw, `string "10.500"`)
		w.equal("counter", w.typeOf(fake.EntityCounter), "integer")
	})
}

func TestDatesInAKey(t *testing.T) {
	play(t, func(w *world) {
		from := fake.Date("DATEFROM")
		from.Key = true
		p := w.add(fake.Provider{Name: "PERIODS", Fields: []fake.Field{fake.Key("ID", 4), from}})
		p.Insert(fake.Row{"ID": "1"})
		w.extracts(`{"infoprovider": "PERIODS"}`)
		w.connect()
		w.equal("empty date", cells(w.sync().Records, "DATEFROM"), []string{"0001-01-01"})

		p.Delete(fake.Row{"ID": "1"})
		w.sync()
		w.equal("rows after its delete", len(w.conn.Rows("PERIODS")), 0)

		p.Insert(fake.Row{"ID": "2", "DATEFROM": fake.Raw(`"tomorrow"`)})
		w.fails(w.try(), configError, "DATEFROM")
	})
}
