package odata

import (
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"airbyte-sap/connectors/internal/rows"
)

const misfit = "does not fit"

// converted runs a Convert behind other output, which it must leave alone.
func converted(t *testing.T, convert rows.Convert, value string) string {
	t.Helper()
	out, fits := convert([]byte("before:"), []byte(value))
	text, kept := strings.CutPrefix(string(out), "before:")
	if !kept || fits && !json.Valid([]byte(text)) {
		t.Fatalf("%s gives %q", value, out)
	}
	if !fits {
		return misfit
	}
	return text
}

func TestEdmValues(t *testing.T) {
	for name, c := range map[string]struct {
		convert rows.Convert
		values  map[string]string
	}{
		"Number": {Number, map[string]string{
			`"1234.50"`: "1234.50", `-8`: "-8", `"0.000"`: "0.000", `"007.5"`: "7.5", `" 12.50-"`: "-12.50", `"+.5"`: "0.5", `"5."`: "5",
			`"1.5E+10"`: "1.5E+10", `""`: "null", `"9999999999999999999999999999999999999"`: "9999999999999999999999999999999999999",
			`"INF"`: misfit, `"-INF"`: misfit, `"NaN"`: misfit, `"1,5"`: misfit, `"-"`: misfit, `"."`: misfit, `"-1-"`: misfit, `"E5"`: misfit,
			`true`: misfit, `{}`: misfit, strings.Repeat("9", 1001): misfit,
		}},
		"NumberText": {NumberText, map[string]string{`"20200826160717.7307930"`: `"20200826160717.7307930"`, `12`: `"12"`, `" "`: "null", `"x"`: misfit}},
		"Integer": {Integer, map[string]string{
			`"-1"`: "-1", `"1-"`: "-1", `"0"`: "0", `8`: "8", `"1.000"`: "1", `""`: "null", `"-9223372036854775808"`: "-9223372036854775808",
			`"9223372036854775808"`: misfit, `"1.5"`: misfit,
		}},
		"Date": {Date, map[string]string{
			`"/Date(1569369600000)/"`: `"2019-09-25"`, `"\/Date(0)\/"`: `"1970-01-01"`, `"/Date(-86400000)/"`: `"1969-12-31"`,
			`"/Date(253402214400000)/"`: `"9999-12-31"`, `"/Date(-62135769600000)/"`: `"0001-01-01"`, `""`: "null",
			`"/Date(-12219292800000)/"`: `"1582-10-15"`, `"/Date(-12219379200000)/"`: `"1582-10-04"`,
			`"/Date(253402300800000)/"`: misfit, `"/Date(-62135769600001)/"`: misfit, `"/Date()/"`: misfit, `"/Date(1)"`: misfit, `0`: misfit,
		}},
		"LocalTimestamp": {LocalTimestamp, map[string]string{`"/Date(1598456777120)/"`: `"2020-08-26T15:46:17.12"`, `"/Date(-1)/"`: `"1969-12-31T23:59:59.999"`}},
		"Timestamp": {Timestamp, map[string]string{
			`"/Date(1598456777000+0000)/"`: `"2020-08-26T15:46:17Z"`, `"/Date(-1000-0060)/"`: `"1969-12-31T23:59:59Z"`, `"/Date(1+x)/"`: misfit,
		}},
		"Time": {Time, map[string]string{
			`"PT22H52M32S"`: `"22:52:32"`, `"PT20M"`: `"00:20:00"`, `"PT0S"`: `"00:00:00"`, `"PT1.25S"`: `"00:00:01.25"`, `""`: "null",
			`"PT24H00M00S"`: `"23:59:59.999999"`, `"PT24H1S"`: misfit, `"PT"`: misfit, `"PT5S3M"`: misfit, `"PT-1H"`: misfit, `"PT1.5H"`: misfit, `"225232"`: misfit,
		}},
		"GUID": {GUID, map[string]string{`"005056A5-09B1-1EE1-B9A8-FEC11C21D78E"`: `"005056a5-09b1-1ee1-b9a8-fec11c21d78e"`}},
	} {
		for value, want := range c.values {
			if got := converted(t, c.convert, value); got != want {
				t.Errorf("%s(%s) = %s, want %s", name, value, got, want)
			}
		}
	}
}

var plainNumber = regexp.MustCompile(`^-?\d{1,40}(\.\d{1,40})?([eE][-+]?\d{1,3})?$`)

// No value gives broken JSON, and a number keeps its exact value.
func FuzzEdmValue(f *testing.F) {
	for _, seed := range []string{"", "1234.50", " 007.5-", "1.5E+10", "0e0", "NaN", "/Date(0+0000)/", "PT1H2M3.5S", "\\\n\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		quoted, _ := json.Marshal(text)
		for _, convert := range []rows.Convert{NumberText, Date, LocalTimestamp, Timestamp, Time, GUID} {
			converted(t, convert, string(quoted))
		}
		if converted(t, Number, string(quoted)) == misfit && plainNumber.MatchString(text) {
			t.Fatalf("%s is a number", text)
		}
		for _, convert := range []rows.Convert{Number, Integer} {
			out := converted(t, convert, string(quoted))
			if out == misfit || out == "null" {
				continue
			}
			plain := strings.TrimSpace(text)
			if digits, isNegative := strings.CutSuffix(plain, "-"); isNegative {
				plain = "-" + digits
			}
			got, _ := new(big.Rat).SetString(out)
			if want, ok := new(big.Rat).SetString(plain); !ok || got.Cmp(want) != 0 {
				t.Fatalf("%q becomes %s", text, out)
			}
		}
	})
}

// sapDate counts days by the Julian day number, in the calendar that was in force.
func sapDate(ms int64) (year, month, day int64) {
	number := 2440588 + time.UnixMilli(ms).UTC().Truncate(24*time.Hour).Unix()/86400
	f := number + 1401
	if number >= 2299161 {
		f += (4*number+274277)/146097*3/4 - 38
	}
	e := 4*f + 3
	h := 5*(e%1461/4) + 2
	month = (h/153+2)%12 + 1
	return e/1461 - 4716 + (14-month)/12, month, h%153/5 + 1
}

func FuzzInstant(f *testing.F) {
	for _, ms := range []int64{0, -1, firstMillis, gregorianMillis, gregorianMillis - 1, endMillis - 1, -30609792000000, -14825894400000} {
		f.Add(uint64(ms - firstMillis))
	}
	f.Fuzz(func(t *testing.T, n uint64) {
		ms := firstMillis + int64(n%(endMillis-firstMillis))
		year, month, day := sapDate(ms)
		want := fmt.Sprintf(`"%04d-%02d-%02dT%s"`, year, month, day, time.UnixMilli(ms).UTC().Format("15:04:05.999"))
		if month == 2 && day == 29 && year%100 == 0 && year%400 != 0 {
			want = misfit
		}
		if got := converted(t, LocalTimestamp, `"/Date(`+strconv.FormatInt(ms, 10)+`)/"`); got != want {
			t.Errorf("%d is %s, want %s", ms, got, want)
		}
	})
}

func FuzzTime(f *testing.F) {
	f.Add(uint32(0))
	f.Add(uint32(86_399_999))
	f.Fuzz(func(t *testing.T, ms uint32) {
		clock := time.UnixMilli(int64(ms % dayMillis)).UTC()
		value := fmt.Sprintf(`"PT%dH%02dM%sS"`, clock.Hour(), clock.Minute(), clock.Format("05.999"))
		if got := converted(t, Time, value); got != clock.Format(`"15:04:05.999"`) {
			t.Errorf("%s is %s", value, got)
		}
	})
}

func TestFilterLiterals(t *testing.T) {
	for _, c := range [][3]string{
		{"Edm.String", "O'Neil", "'O''Neil'"},
		{"Edm.Decimal", "12.5", "12.5M"},
		{"Edm.Int32", "8", "8"},
		{"Edm.Int64", "64", "64L"},
		{"Edm.DateTime", "2019-03-11", "datetime'2019-03-11T00:00:00'"},
		{"Edm.DateTimeOffset", "2019-03-11T11:39:42", "datetimeoffset'2019-03-11T11:39:42Z'"},
		{"Edm.Time", "12:34:56", "time'PT12H34M56S'"},
	} {
		if got := Interval(Property{Name: "F", Type: c[0]}, c[1], c[1]); got != "F eq "+c[2] {
			t.Errorf("got %s, want the literal %s", got, c[2])
		}
	}
}
