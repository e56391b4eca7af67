package odata

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"time"

	"airbyte-sap/connectors/internal/rows"
)

// The functions here are rows.Converts from Gateway's JSON to plain values.

const null = "null"

// maxNumberLength is far above ABAP's 37 digits, and below what Airbyte's parser refuses.
const maxNumberLength = 400

var looseNumber = regexp.MustCompile(`^([-+]?)0*(\d*)(?:\.(\d*))?([eE][-+]?\d{1,3})?(-?)$`)

// Number makes an exact JSON number of a decimal or a float. INF and NaN do not fit.
func Number(dst, value []byte) ([]byte, bool) {
	text := rows.Unquote(value)
	if len(text) > maxNumberLength {
		return dst, false
	}
	whole, fraction, hasPoint := bytes.Cut(bytes.TrimPrefix(text, []byte("-")), []byte("."))
	if (len(whole) == 1 || len(whole) > 1 && whole[0] != '0') && rows.Digits(whole) && rows.Digits(fraction) && hasPoint == (len(fraction) > 0) {
		return append(dst, text...), true
	}
	// ABAP itself pads numbers, and puts the sign behind.
	if text = bytes.TrimSpace(text); len(text) == 0 {
		return append(dst, null...), true
	}
	m := looseNumber.FindSubmatch(text)
	if m == nil || len(m[1]) > 0 && len(m[5]) > 0 || !bytes.ContainsAny(text[:len(text)-len(m[4])-len(m[5])], "0123456789") {
		return dst, false
	}
	if bytes.Equal(m[1], []byte("-")) || len(m[5]) > 0 {
		dst = append(dst, '-')
	}
	if dst = append(dst, m[2]...); len(m[2]) == 0 {
		dst = append(dst, '0')
	}
	if len(m[3]) > 0 {
		dst = append(append(dst, '.'), m[3]...)
	}
	return append(dst, m[4]...), true
}

// NumberText is Number in a string, for more digits than a warehouse's number type keeps.
func NumberText(dst, value []byte) ([]byte, bool) {
	start := len(dst)
	dst, fits := Number(append(dst, '"'), value)
	if fits && dst[start+1] == 'n' {
		return append(dst[:start], null...), true
	}
	return append(dst, '"'), fits
}

// Integer takes any whole number of 64 bits.
func Integer(dst, value []byte) ([]byte, bool) {
	start := len(dst)
	dst, fits := Number(dst, value)
	if !fits || dst[start] == 'n' {
		return dst, fits
	}
	return rows.Integer(dst[:start], dst[start:])
}

// GUID writes a GUID in lower case.
func GUID(dst, value []byte) ([]byte, bool) {
	start := len(dst)
	dst, fits := rows.Text(dst, value)
	for i, c := range dst[start:] {
		if c >= 'A' && c <= 'F' {
			dst[start+i] += 'a' - 'A'
		}
	}
	return dst, fits
}

// The Converts for /Date(…)/. A fraction of a second is written only if there is one.
var (
	Date           = instant(time.DateOnly)
	LocalTimestamp = instant("2006-01-02T15:04:05.999")
	Timestamp      = instant(time.RFC3339Nano)
)

func instant(layout string) rows.Convert {
	return func(dst, value []byte) ([]byte, bool) {
		if string(value) == `""` {
			return append(dst, null...), true
		}
		t, fits := parseInstant(value)
		return append(t.AppendFormat(append(dst, '"'), layout), '"'), fits
	}
}

// parseInstant reads "/Date(ms)/". An offset may follow the milliseconds, which count in UTC all the same.
func parseInstant(value []byte) (time.Time, bool) {
	before, rest, _ := bytes.Cut(value, []byte("Date("))
	ticks, after, _ := bytes.Cut(rest, []byte(")"))
	// Trimming spares unquoting, which the usual "\/Date(0)\/" would make costly.
	if len(ticks) == 0 || string(bytes.Trim(before, `"\`)) != "/" || string(bytes.Trim(after, `"\`)) != "/" {
		return time.Time{}, false
	}
	if sign := bytes.LastIndexAny(ticks, "+-"); sign > 0 && rows.Digits(ticks[sign+1:]) {
		ticks = ticks[:sign]
	}
	ms, err := strconv.ParseInt(string(ticks), 10, 64)
	if err != nil || ms < firstMillis || ms >= endMillis {
		return time.Time{}, false
	}
	if ms < gregorianMillis {
		return julian(ms)
	}
	return time.UnixMilli(ms).UTC(), true
}

const (
	dayMillis       = 86_400_000
	firstMillis     = -62135769600000 // SAP's 0001-01-01
	gregorianMillis = -12219292800000 // 1582-10-15
	endMillis       = 253402300800000 // the end of 9999
)

// julian returns the date that SAP shows for a time before the Gregorian calendar. The leap days
// that only the Julian calendar has do not fit a warehouse's date.
func julian(ms int64) (time.Time, bool) {
	const fourYears = 4*365 + 1
	days, clock := int((ms-firstMillis)/dayMillis), time.Duration((ms-firstMillis)%dayMillis)*time.Millisecond
	// The years 1 to 4 are alike in both calendars, and the Julian one repeats them for ever.
	year, month, day := time.Date(1, 1, 1+days%fourYears, 0, 0, 0, 0, time.UTC).Date()
	t := time.Date(year+days/fourYears*4, month, day, 0, 0, 0, 0, time.UTC)
	return t.Add(clock), t.Day() == day
}

// Time turns a duration such as PT22H52M32S, any part of which may be absent, into a time of day.
func Time(dst, value []byte) ([]byte, bool) {
	text := rows.Unquote(value)
	if len(text) == 0 {
		return append(dst, null...), true
	}
	text, ok := bytes.CutPrefix(text, []byte("PT"))
	if !ok || len(text) == 0 {
		return dst, false
	}
	var total time.Duration
	for i, unit := range [...]time.Duration{time.Hour, time.Minute, time.Second} {
		digits, rest, found := bytes.Cut(text, []byte("HMS")[i:i+1])
		if !found {
			continue
		}
		whole, fraction, hasFraction := bytes.Cut(digits, []byte("."))
		n, err := strconv.ParseUint(string(whole), 10, 17)
		if err != nil || hasFraction && (unit != time.Second || !rows.Digits(fraction)) {
			return dst, false
		}
		total, text = total+time.Duration(n)*unit, rest
		for _, digit := range fraction {
			unit /= 10
			total += time.Duration(digit-'0') * unit
		}
	}
	// ABAP's 240000 is the end of the day, which no warehouse's time type has.
	clock := time.Time{}.Add(min(total, 24*time.Hour-time.Microsecond))
	return append(clock.AppendFormat(append(dst, '"'), "15:04:05.999999"), '"'), len(text) == 0 && total <= 24*time.Hour
}

// Interval is a $filter for the values of a property from low to high, which are in plain spelling.
func Interval(p Property, low, high string) string {
	if low == high {
		return p.Name + " eq " + literal(p, low)
	}
	return "(" + p.Name + " ge " + literal(p, low) + " and " + p.Name + " le " + literal(p, high) + ")"
}

func literal(p Property, value string) string {
	switch p.Type {
	case "Edm.Decimal":
		return value + "M"
	case "Edm.Int64":
		return value + "L"
	case "Edm.Byte", "Edm.SByte", "Edm.Int16", "Edm.Int32", "Edm.Boolean":
		return value
	case "Edm.DateTime":
		if len(value) == len(time.DateOnly) {
			value += "T00:00:00"
		}
		return "datetime'" + value + "'"
	case "Edm.DateTimeOffset":
		return "datetimeoffset'" + value + "Z'"
	case "Edm.Time":
		return "time'PT" + value[:2] + "H" + value[3:5] + "M" + value[6:] + "S'"
	case "Edm.Guid":
		return "guid'" + value + "'"
	}
	return "'" + strings.ReplaceAll(value, "'", "''") + "'"
}
