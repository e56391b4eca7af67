package selection

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// checkSeeded runs a property from a fixed seed, unless rapid's own flags say otherwise.
func checkSeeded(t *testing.T, checks int, property func(*rapid.T)) {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(checks), "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			if err := f.Value.Set(value); err != nil {
				t.Fatal(err)
			}
			defer func() { _ = f.Value.Set(f.DefValue) }()
		}
	}
	rapid.Check(t, property)
}

func TestBounds(t *testing.T) {
	for rows, want := range map[string]string{
		"T|I|EQ|A":                     "T A..A",
		"T|I|EQ|a":                     "T a..a",
		"T|I|EQ|A;T|I|BT|C|D;T|E|EQ|C": "T A..D",
		"T|I|EQ|61":                    "T 0061..6199",
		"T|I|CP|AZ*":                   "T AZ..B",
		"T|I|LE|B;N|I|GE|0.05":         "T ..B N 0..99.9",
		"U|I|GT|7":                     "U 0007..9999",
		"D|E|LT|20240613":              "D 2024-06-13..9999-12-31",
		"N|I|BT|-1000|-0.01":           "N -99.9..0",
		"T|I|GE|A":                     "", // no text is known to be the highest
		"T|I|BT|a|b":                   "", // SAP may turn these to upper case
		"T|I|CP|6*":                    "",
		"T|I|NE|A":                     "",
		"T|I|EQ|A;T|I|CP|*B":           "",
		"D|I|LE|20240613":              "", // the empty date has no literal
		"MONTH|I|EQ|202406":            "", // not filterable
	} {
		c, err := rangesOf(strings.Split(rows, ";")...)
		var got []string
		for _, b := range c.Bounds(table) {
			got = append(got, fmt.Sprintf("%s %s..%s", table[b.Column].Name, b.Low, b.High))
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, %v, want %q", rows, got, err, want)
		}
	}
}

// sapPasses is a bound as SAP applies it. With alpha it pads a literal of digits to the field's length.
func sapPasses(b Bound, value string, alpha bool) bool {
	c := table[b.Column]
	if value == null { // the database has the initial value
		value = map[Kind]string{Number: "0"}[c.Kind]
	}
	if c.Kind == Number {
		return compareNumbers(b.Low, value) <= 0 && compareNumbers(value, b.High) <= 0
	}
	if value = strings.TrimRight(value, " "); c.Kind == Text && alpha {
		return pad(b.Low) <= value && value <= pad(b.High)
	}
	return b.Low <= value && value <= b.High
}

func pad(text string) string {
	if text == "" || strings.Trim(text, "0123456789") != "" {
		return text
	}
	return strings.Repeat("0", 4-len(text)) + text
}

var (
	someDigits = rapid.StringOfN(rapid.RuneFrom([]rune("019")), 1, 4, -1)
	someText   = rapid.OneOf(someDigits, rapid.StringOfN(rapid.RuneFrom([]rune("019AZa- ü")), 0, 4, -1))
	someDate   = rapid.SampledFrom([]string{"0001-01-01", "2024-06-12", "2024-06-13", "9999-12-31"})
	// The values of the table's first columns, as typed and as stored.
	typedValues  = []*rapid.Generator[string]{someText, someNumber, rapid.OneOf(someDate, rapid.Just("")), someDigits}
	storedValues = []*rapid.Generator[string]{
		someText, rapid.SampledFrom([]string{"-99.9", "-1.3", "-1.2", "-0.1", "0.0", "0.1", "1.2", "1.3", "9.0", "99.9"}), orNull(someDate), someDigits,
	}
)

// drawCondition leaves out what does not compile, such as a reversed interval.
func drawCondition(t *rapid.T, column int) Condition {
	name, value := table[column].Name, typedValues[column]
	var ranges []Range
	for range rapid.IntRange(0, 3).Draw(t, "ranges") {
		r := Range{Field: name, Sign: rapid.SampledFrom([]string{"I", "I", "E"}).Draw(t, "sign"), Low: value.Draw(t, "low"),
			Option: rapid.SampledFrom(strings.Fields("EQ BT GE LE GT LT CP NE NB NP")).Draw(t, "option")}
		switch r.Option {
		case "BT", "NB":
			r.High = value.Draw(t, "high")
		case "CP", "NP":
			r.Low += rapid.SampledFrom([]string{"*", "+", ""}).Draw(t, "wildcard")
		}
		if _, err := Ranges(table, []Range{r}); err == nil {
			ranges = append(ranges, r)
		}
	}
	conditions, _ := Ranges(table, ranges)
	sql := rapid.SampledFrom([]string{"", "F BETWEEN ? AND ?", "F IN (?, ?)", "NOT F < ? AND NOT ? < F", "F = ? OR N = 0", "F = ? OR F IS NULL",
		"NOT (F < ? OR F > ?)", "NOT NOT F <= ?", "F LIKE ?", "NOT F <> ?"}).Draw(t, "sql")
	for sql = strings.ReplaceAll(sql, "F", name); strings.Contains(sql, "?"); {
		sql = strings.Replace(sql, "?", quoted(value.Draw(t, "value")), 1)
	}
	if c, err := RowFilter(table, sql); err == nil {
		conditions = append(conditions, c)
	}
	return And(conditions...)
}

func TestBoundsNeverChangeTheResult(t *testing.T) {
	narrowed := 0
	checkSeeded(t, 1500, func(t *rapid.T) {
		c := drawCondition(t, rapid.IntRange(0, len(typedValues)-1).Draw(t, "column"))
		bounds, alpha := c.Bounds(table), rapid.Bool().Draw(t, "alpha")
		for range 20 {
			values := make([]string, len(storedValues))
			for i, g := range storedValues {
				if values[i] = g.Draw(t, table[i].Name); table[i].Kind == Text && alpha {
					values[i] = pad(strings.TrimRight(values[i], " "))
				}
			}
			dropped := slices.ContainsFunc(bounds, func(b Bound) bool { return !sapPasses(b, values[b.Column], alpha) })
			if dropped && c.Match(rowOf(values...)) {
				t.Fatalf("%s passes %q, which SAP drops by %+v", c, values, bounds)
			}
			if dropped {
				narrowed++
			}
		}
	})
	if narrowed < 1000 {
		t.Errorf("bounds dropped only %d rows, which proves little", narrowed)
	}
}

func TestABoundOfZerosSurvivesPadding(t *testing.T) {
	c, err := rangesOf("T|I|BT|0|B")
	wantVerdicts(t, c, err, "0-1", "C")
	for _, b := range c.Bounds(table) {
		if !sapPasses(b, "0-1", true) {
			t.Errorf("SAP drops 0-1 by %+v", b)
		}
	}
}
