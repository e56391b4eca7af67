package selection

import (
	"cmp"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestRowFilter(t *testing.T) {
	for sql, c := range map[string]struct{ pass, fail string }{
		"T = 'A'":                         {"A,A ", "a,∅"},
		"t != 'A'":                        {"B,", "A,∅"},
		"NOT T = 'A'":                     {"B", "A,∅"},
		"NOT (T = 'A' AND T IS NOT NULL)": {"B,∅", "A"},
		"T <> 'A' OR T IS NULL":           {"B,∅", "A"},
		"T NOT IN ('A', 'B')":             {"C", "A,B,∅"},
		"T not between 'B' and 'D'":       {"A,E", "C,∅"},
		"T NOT LIKE 'A%'":                 {"B,a", "A,AB,∅"},
		"T LIKE '_#%' ESCAPE '#'":         {"A%,ü%", "AB,%"},
		"T LIKE 'A*+'":                    {"A*+", "ABC"},
		"T = 'A' OR T = 'B' AND T = 'C'":  {"A", "B,C"},
		"T = 'O''N'":                      {"O'N", "ON"},
		"T = ' OR '":                      {" OR", "OR"},
		"T IN (61, '7')":                  {"0061,61,0007", "061"},
		`WHERE "T" = 'A';`:                {"A", "B"},
		"0MONTH = 202406":                 {"202406", "202407"},
		"5 < N":                           {"5.1", "5,∅"},
		"N >= -0.1 AND N <= 1e1":          {"-0.10,10", "-0.11,10.000000000000000000001"},
		"N > 0.3":                         {"0.30000000000000000001", "0.3"},
		"D >= 2024-06-13":                 {"2024-06-13", "2024-06-12,∅"},
		"D < '13.06.2024'":                {"2024-06-12", "2024-06-13,∅"},
		"D LIKE '2024%'":                  {"2024-06-13", "2023-06-13"},
		"FLAG = TRUE":                     {"true", "false,∅"},
		"T = DAY":                         {"A,61", "∅"},
		"T\u00a0=\n'A'":                   {"A", "B"},
	} {
		condition, err := RowFilter(table, sql)
		wantVerdicts(t, condition, err, c.pass, c.fail)
	}
}

func TestAMistakeShowsItsPosition(t *testing.T) {
	for sql, words := range map[string]string{
		"N >":                    "position 4 (its end)",
		"(N > 1":                 "position 7 (its end)",
		"N > 1 N < 2":            "position 7",
		"T = 'ü' AND N ! 1":      "position 15",
		"T = 'open":              "position 5",
		"T = ‘A’":                "straight single quotes",
		"N > 1 AND MONAT = 1":    `position 11 (near "MONAT = 1"): there is no field "MONAT"`,
		"T = FERT":               "put it in single quotes",
		"N = 'many'":             "position 5",
		"N = ''":                 "position 5",
		"T IN ('A', NULL)":       "position 12",
		"D = '00000000'":         "IS NULL",
		"1 = 1":                  "a field's name belongs here",
		"N = T":                  "different types",
		"N LIKE '1%'":            "not text",
		"T LIKE 'A' ESCAPE '##'": "one character",
		"UPPER(T) = 'A'":         "position 6",
		"N > 1; DROP TABLE T":    "position 8",
	} {
		_, err := RowFilter(table, sql)
		wantMistake(t, err, words)
	}
}

func TestLimitsOfARowFilter(t *testing.T) {
	nested := func(open string, n int) string {
		return strings.Repeat(open, n) + "N > 1" + strings.Repeat(")", n*strings.Count(open, "("))
	}
	for _, sql := range []string{
		nested("(", MaxFilterDepth), nested("NOT ", MaxFilterDepth), strings.Repeat("(NOT N = 0) AND ", 500) + "N > 1",
		"N IN (" + strings.Repeat("1234567, ", 5000) + "2)", "N > 1 OR DAY LIKE '" + strings.Repeat("(", 1000) + "'",
	} {
		c, err := RowFilter(table, sql)
		wantVerdicts(t, c, err, "2", "0")
	}
	for _, sql := range []string{nested("(", MaxFilterDepth+1), nested("NOT ", 20_000), nested("NOT (", 51), nested("N = 1 OR (", 5000), strings.Repeat("(", MaxFilterBytes)} {
		_, err := RowFilter(table, sql)
		wantMistake(t, err, "deeper than the limit")
	}
	_, err := RowFilter(table, "N > 1"+strings.Repeat(" ", MaxFilterBytes))
	wantMistake(t, err, "longer than the limit")
}

// reference is a condition as SQL, and as a function of a row's T and N to 0, ½ (unknown) or 1.
type reference struct {
	sql  string
	eval func(text, number string) float64
}

var (
	someLetters = rapid.StringOfN(rapid.RuneFrom([]rune("AB'ü")), 0, 3, -1)
	someNumber  = rapid.SampledFrom([]string{"-100", "-1.25", "-0.05", "0", "0.0", "0.05", "1.2", "1.25", "9", "10", "99.9", "99.95", "1000"})
)

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func orNull(g *rapid.Generator[string]) *rapid.Generator[string] {
	return rapid.OneOf(g, g, g, rapid.Just(null))
}

func compareNumbers(a, b string) int {
	x, _ := new(big.Rat).SetString(a)
	y, _ := new(big.Rat).SetString(b)
	return x.Cmp(y)
}

func like(text, pattern []rune) bool {
	switch {
	case len(pattern) == 0:
		return len(text) == 0
	case pattern[0] == '%':
		return like(text, pattern[1:]) || len(text) > 0 && like(text[1:], pattern)
	}
	return len(text) > 0 && (pattern[0] == '_' || pattern[0] == text[0]) && like(text[1:], pattern[1:])
}

func drawReference(t *rapid.T, depth int) reference {
	known := func(value string, test func() bool) float64 {
		if value == null {
			return 0.5
		}
		return map[bool]float64{true: 1}[test()]
	}
	op := rapid.SampledFrom([]string{"=", "<>", "<", "<=", ">", ">="}).Draw(t, "operator")
	holds := func(order int) bool { return strings.Contains(op, "<=>"[order+1:order+2]) }
	text, number := someLetters.Draw(t, "text"), someNumber.Draw(t, "number")
	switch kind := rapid.IntRange(0, 5+3*min(depth, 1)).Draw(t, "kind"); kind {
	case 0:
		return reference{"T " + op + quoted(text), func(v, _ string) float64 { return known(v, func() bool { return holds(cmp.Compare(v, text)) }) }}
	case 1:
		return reference{number + op + " n", func(_, v string) float64 { return known(v, func() bool { return holds(compareNumbers(number, v)) }) }}
	case 2:
		return reference{"N IS NULL", func(_, v string) float64 { return known("", func() bool { return v == null }) }}
	case 3:
		return reference{"T NOT IN ('A', " + quoted(text) + ")", func(v, _ string) float64 { return known(v, func() bool { return v != "A" && v != text }) }}
	case 4:
		return reference{"N BETWEEN -100 AND " + number, func(_, v string) float64 { return known(v, func() bool { return compareNumbers(v, number) <= 0 }) }}
	case 5:
		pattern := rapid.StringOfN(rapid.RuneFrom([]rune("AB'%_")), 0, 4, -1).Draw(t, "pattern")
		return reference{"T LIKE " + quoted(pattern), func(v, _ string) float64 { return known(v, func() bool { return like([]rune(v), []rune(pattern)) }) }}
	case 6:
		a := drawReference(t, depth-1)
		return reference{"not " + a.sql, func(s, n string) float64 { return 1 - a.eval(s, n) }}
	default:
		a, b, c := drawReference(t, depth-1), drawReference(t, depth-1), drawReference(t, depth-1)
		return reference{fmt.Sprintf("(%s OR %s AND %s)", a.sql, b.sql, c.sql),
			func(s, n string) float64 { return max(a.eval(s, n), min(b.eval(s, n), c.eval(s, n))) }}
	}
}

func agreesWithReference(t *rapid.T) {
	want := drawReference(t, 3)
	c, err := RowFilter(table, want.sql)
	if err != nil {
		t.Fatalf("%s: %v", want.sql, err)
	}
	for range 10 {
		text, number := orNull(someLetters).Draw(t, "T"), orNull(someNumber).Draw(t, "N")
		if got := c.Match(rowOf(text, number)); got != (want.eval(text, number) == 1) {
			t.Fatalf("%s on %q, %s gives %t", want.sql, text, number, got)
		}
	}
}

func TestRowFilterAgreesWithAReference(t *testing.T) { checkSeeded(t, 300, agreesWithReference) }

// Any text is a condition or a config error, and brackets around a condition do not change it.
func FuzzRowFilter(f *testing.F) {
	for _, seed := range []string{"N > 1 AND (T LIKE 'A#%' ESCAPE '#' OR NOT D IN (20240613, '1.1.2024'))", "T NOT BETWEEN 0 AND 'B'", "N = N", "CLOCK IS NOT NULL", "'", "\xff("} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		c, err := RowFilter(table, sql)
		if err != nil {
			wantMistake(t, err, "row_filter")
			return
		}
		c.Bounds(table)
		for _, row := range []Row{rowOf(null), rowOf("A", "1", "2024-06-13", "0061", "12:00:00", "2024-06-13T12:00:00", "true", "")} {
			if negated, err := RowFilter(table, "NOT ("+sql+")"); err == nil && negated.Match(row) && c.Match(row) {
				t.Errorf("%q and its negation pass the same row", sql)
			}
		}
		if again, err := RowFilter(table, "("+sql+")"); err == nil && again.String() != c.String() {
			t.Errorf("%q is %s, but %s in brackets", sql, c, again)
		}
	})
}

func TestADateThatATextCannotHoldIsRefused(t *testing.T) {
	for sql, want := range map[string]string{"MONTH <= '2024-06-30'": "longer than MONTH", "DAY >= '06/07/2024'": "could mean"} {
		if _, err := RowFilter(table, sql); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", sql, err, want)
		}
	}
}

func TestValuesFollowWhatSAPSaysOfAField(t *testing.T) {
	columns := []Column{{Name: "TYPE", Length: 4, UpperCase: true}, {Name: "PERIOD", Length: 7}}
	c, err := RowFilter(columns, "TYPE = 'fert' AND PERIOD = '006.2024'")
	if err != nil || !c.Match(func(i int) []byte { return []byte([]string{"FERT", "2024006"}[i]) }) {
		t.Errorf("%s does not match, %v", c, err)
	}
}
