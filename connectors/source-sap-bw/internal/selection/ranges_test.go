package selection

import (
	"slices"
	"strings"
	"testing"
	"time"

	"airbyte-sap/protocol/failure"
)

var table = []Column{
	{Name: "T", Length: 4, Filterable: true},
	{Name: "N", Kind: Number, Scale: 1, Min: "-99.9", Max: "99.9", Filterable: true},
	{Name: "D", Kind: Date, Max: "9999-12-31", Filterable: true},
	{Name: "U", Length: 4, Max: "9999", Filterable: true}, // only digits
	{Name: "CLOCK", Kind: Time, Min: "00:00:00", Filterable: true},
	{Name: "STAMP", Kind: Timestamp},
	{Name: "FLAG", Kind: Boolean},
	{Name: "GUID", Kind: GUID},
	{Name: "MONTH", Length: 6},
	{Name: "DAY", Length: 8},
	{Name: "_ACME_NOTE"},
}

const null = "∅"

// rowOf has the values in the table's order, and the last one in all further columns.
func rowOf(values ...string) Row {
	return func(column int) []byte {
		if value := values[min(column, len(values)-1)]; value != null {
			return append([]byte{}, value...)
		}
		return nil
	}
}

// rangesOf compiles rows such as "T|I|BT|A|C".
func rangesOf(rows ...string) (Condition, error) {
	var ranges []Range
	for _, row := range rows {
		f := append(strings.Split(row, "|"), "")
		ranges = append(ranges, Range{f[0], f[1], f[2], f[3], f[4]})
	}
	conditions, err := Ranges(table, ranges)
	return And(conditions...), err
}

// wantVerdicts tries the values, which are separated by commas.
func wantVerdicts(t *testing.T, c Condition, err error, pass, fail string) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	for want, values := range map[bool]string{true: pass, false: fail} {
		for value := range strings.SplitSeq(values, ",") {
			if c.Match(rowOf(value)) != want {
				t.Errorf("%s on %q: want %t", c, value, want)
			}
		}
	}
}

func wantMistake(t *testing.T, err error, words string) {
	t.Helper()
	if !failure.Is(err, failure.KindConfig) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want a config error with %q", err, words)
	}
}

func TestRangeTable(t *testing.T) {
	const guid = "005056a5-09b1-1ee1-b9a8-fec11c21d78e"
	for name, c := range map[string]struct{ rows, pass, fail string }{
		"EQ":                    {"T|I|EQ|B", "B,B  ", "A,b,BB, B,∅"},
		"NE":                    {"T|I|NE|B", "A,,∅", "B"},
		"GT":                    {"T|I|GT|B", "BA,C", "A,B"},
		"GE":                    {"T|I|GE|B", "B,C", "A,"},
		"LT":                    {"T|I|LT|B", "A,,∅", "B,C"},
		"LE":                    {"T|I|LE|B", "A,B", "BA"},
		"BT":                    {"T|I|BT|B|D", "B,C,D", "A,DA"},
		"NB":                    {"T|I|NB|B|D", "A,DA", "B,C,D"},
		"CP":                    {"T|I|CP|A+*", "AB,ABC,Aü,A\n", "A,aB,BAB"},
		"NP":                    {"T|I|NP|A*", "B,a,∅", "A,AB"},
		"CP with # and a dot":   {"T|I|CP|#*.#+", "*.+", "A.+,*x+,*.A"},
		"any include":           {"T|I|EQ|A;T|I|EQ|C", "A,C", "B"},
		"no exclude":            {"T|E|EQ|A;T|E|EQ|C", "B,∅", "A,C"},
		"exclude wins":          {"T|E|EQ|B;T|I|BT|A|C", "A,C", "B,D"},
		"two NE are ORed":       {"T|I|NE|A;T|I|NE|B;T|E|EQ|Z", "A,B,C", "Z"},
		"fields are ANDed":      {"T|I|GE|B;DAY|I|LE|C", "B,C", "A,D"},
		"blank text":            {"T|I|EQ|", ",∅, ", "A"},
		"quote":                 {"T|I|EQ|O'N", "O'N", "O''N"},
		"zeros":                 {"T|I|EQ|61", "0061,61", "061,6100"},
		"zeros in an interval":  {"T|I|BT|9|11", "0009,0010,0011", "0008,0012,0100,9000"},
		"zeros in an exclude":   {"T|E|EQ|61", "0062", "0061,61"},
		"no zeros with letters": {"T|I|EQ|6A", "6A", "006A"},
		"number":                {"N|I|BT|9|10.5", "9,9.0,10.50,1E+1", "8.99,10.51,90,∅"},
		"exact number":          {"N|I|GT|9007199254740992", "9007199254740993", "9007199254740992.0"},
		"German number":         {"N|I|EQ|1.234,5-", "-1234.50", "1234.5"},
		"English number":        {"N|I|EQ|1,234.5", "1234.5", "1.2345"},
		"blank number":          {"N|I|GT|", "0.1", "0,∅,-1"},
		"blank time":            {"CLOCK|I|EQ|", "00:00:00,∅", "00:00:01"},
		"initial HIGH":          {"D|I|EQ|20240613|00000000", "2024-06-13", "2024-06-14"},
		"initial HIGH date":     {"D|I|EQ|20240613|00.00.0000", "2024-06-13", "2024-06-14"},
		"initial HIGH number":   {"N|I|EQ|1|0.000", "1", "0"},
		"initial HIGH time":     {"CLOCK|I|EQ|120000|00:00:00", "12:00:00", "00:00:00"},
		"dates":                 {"D|I|BT|1.6.2024|2024-06-13", "2024-06-01,2024-06-13", "2024-05-31,2024-06-14,∅"},
		"initial date":          {"D|I|EQ|00000000", "∅", "0001-01-01"},
		"it is the lowest":      {"D|I|LT|20240613", "∅,0001-01-01", "2024-06-13"},
		"date pattern":          {"D|I|CP|202406*;D|I|CP|2023-++-01", "2024-06-13,2023-02-01", "2024-07-06,2023-02-02"},
		"time":                  {"CLOCK|I|BT|080000|12:30", "08:00:00,12:30:00", "07:59:59.9,12:30:00.1"},
		"timestamp":             {"STAMP|I|GT|13.06.2024 12:00:00+02:00", "2024-06-13T10:00:00.001", "2024-06-13T10:00:00"},
		"ABAP's timestamp":      {"STAMP|I|EQ|20240613100000", "2024-06-13T10:00:00", "2024-06-13T00:00:00"},
		"flag":                  {"FLAG|I|EQ|x", "true", "false,∅"},
		"GUID":                  {"GUID|I|EQ|005056A509B11EE1B9A8FEC11C21D78E", guid, "∅"},
		"month in a text":       {"MONTH|I|EQ|06.2024", "202406", "062024"},
		"short month in a text": {"MONTH|I|GE|6.2024", "202406,202501", "202405"},
		"short date in a text":  {"DAY|I|GE|3.6.2024", "20240603", "20240602"},
		"date with slashes":     {"D|I|EQ|6/13/2024", "2024-06-13", "2024-06-12"},
		"date in a text":        {"DAY|I|EQ|13.06.2024", "20240613", "13062024"},
		"InfoObject's name":     {" 0month |I|EQ|A;/acme/note|I|EQ|A;/BIC/T|I|EQ|A", "A", "B"},
	} {
		t.Run(name, func(t *testing.T) {
			condition, err := rangesOf(strings.Split(c.rows, ";")...)
			wantVerdicts(t, condition, err, c.pass, c.fail)
		})
	}
}

func TestAnEmptyTablePassesEverything(t *testing.T) {
	if c, err := rangesOf(); err != nil || !c.Match(rowOf(null)) {
		t.Errorf("got %s, %v", c, err)
	}
}

func TestMistakesInARangeTable(t *testing.T) {
	for row, words := range map[string]string{
		"MONAT|I|EQ|A":         `filters[1]: there is no field "MONAT". The nearest are MONTH`,
		"T|I|BT|A":             "no HIGH",
		"T|I|EQ|A|B":           "takes no HIGH",
		"T|I|BT|B|A":           "lower value first",
		"N|I|BT|10|9":          "lower value first",
		"T|I|EQ|A, B, C":       "has 4 characters",
		"N|I|EQ|1,234":         "not clearly a number",
		"N|I|EQ|NaN":           "not clearly a number",
		"N|I|EQ|1E999999":      "not clearly a number",
		"N|I|CP|1*":            "not text",
		"D|I|EQ|06/07/2024":    "could mean 2024-07-06 or 2024-06-07",
		"DAY|I|GE|6/7/2024":    "could mean",
		"D|I|EQ|yesterday":     "13.06.2024",
		"D|I|EQ|20240230":      "no value for D",
		"D|I|CP|*.06.2024":     "year first",
		"CLOCK|I|EQ|25:00":     "22:52:32",
		"FLAG|I|EQ|perhaps":    "true or false",
		"GUID|I|EQ|005056A509": "32 hexadecimal",
	} {
		_, err := rangesOf("T|I|EQ|A", row)
		wantMistake(t, err, words)
	}
}

// A value that is accepted has one spelling, which is accepted too and which the value matches.
func FuzzRangeValue(f *testing.F) {
	for _, seed := range []string{"", "61", "O'N", "1.234,5-", "1e3", "13.06.2024", "00000000", "12:30", "X", "2024-06-13T12:00:00.5+02:00",
		"06.2024", "005056A509B11EE1B9A8FEC11C21D78E"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		for _, c := range table {
			conditions, err := Ranges(table, []Range{{Field: c.Name, Sign: "I", Option: "EQ", Low: typed}})
			if err != nil {
				wantMistake(t, err, c.Name)
				continue
			}
			l, _ := parseLiteral(c, typed)
			if l.text == "" {
				wantVerdicts(t, conditions[0], nil, null, "1")
				continue
			}
			if !conditions[0].Match(func(int) []byte { return []byte(l.text) }) {
				t.Errorf("%q in %s does not find %q", typed, c.Name, l.text)
			}
			// An exponent may spell more digits than can be typed.
			if again, err := parseLiteral(c, l.text); len(l.text) <= 80 && (err != nil || again.text != l.text) {
				t.Errorf("%q in %s is %q, and that is %q, %v", typed, c.Name, l.text, again.text, err)
			}
			conditions[0].Bounds(table)
		}
	})
}

func FuzzDateSpellings(f *testing.F) {
	f.Add(uint32(0))
	f.Add(uint32(739_049))
	f.Fuzz(func(t *testing.T, days uint32) {
		date := time.Date(1, 1, 1+int(days%3_652_059), 0, 0, 0, 0, time.UTC)
		for _, layout := range []string{"20060102", "2006-01-02", "02.01.2006", "2.1.2006"} {
			if l, err := parseLiteral(Column{Kind: Date}, date.Format(layout)); err != nil || l.text != date.Format(time.DateOnly) {
				t.Errorf("%s is read as %q, %v", date.Format(layout), l.text, err)
			}
		}
	})
}

func TestNearestNamesComeFirst(t *testing.T) {
	got := Nearest("0materail", []string{"A", "B", "C", "0MAT_PLANT", "0MATERIAL", "0MATERIAL", "D", "E"})
	if len(got) != 5 || !slices.Equal(got[:2], []string{"0MATERIAL", "0MAT_PLANT"}) {
		t.Errorf("got %v", got)
	}
}
