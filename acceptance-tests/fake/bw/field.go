package bw

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cockroachdb/apd/v3"
)

// Type is an Edm type.
type Type string

// The Edm types, each with the way a Row spells its values.
const (
	String         Type = "Edm.String"         // as it is
	Decimal        Type = "Edm.Decimal"        // -12.50
	Byte           Type = "Edm.Byte"           // 8
	SByte          Type = "Edm.SByte"          // -8
	Int16          Type = "Edm.Int16"          // -8
	Int32          Type = "Edm.Int32"          // -8
	Int64          Type = "Edm.Int64"          // -8
	Double         Type = "Edm.Double"         // 1.5E+10, INF, -INF, NaN
	Single         Type = "Edm.Single"         // as Double
	Boolean        Type = "Edm.Boolean"        // true
	DateTime       Type = "Edm.DateTime"       // 2024-06-13 or 2024-06-13T10:00:00.123; blank is SAP's empty date
	DateTimeOffset Type = "Edm.DateTimeOffset" // RFC 3339; blank is null
	Time           Type = "Edm.Time"           // 22:52:32
	GUID           Type = "Edm.Guid"           // hyphenated
	Binary         Type = "Edm.Binary"         // hexadecimal
)

// Row holds values by field name, spelled as their Type says. A missing field has SAP's initial value.
type Row map[string]string

const rawMark = "\x00raw:"

// Null is a JSON null in a field of any type.
const Null = rawMark + "null"

// Raw is a value that is sent as the given JSON text, unchecked. It passes every $filter.
func Raw(json string) string { return rawMark + json }

// Field is a column of a provider.
type Field struct {
	Name, Label                 string
	Type                        Type // String if blank
	MaxLength, Precision, Scale int
	Key                         bool
	Measure                     bool   // a key figure: summable, and not filterable
	Unit                        string // the field with a measure's currency or unit
	NotFilterable               bool
	DateOnly                    bool // sap:display-format="Date"
	Nullable                    bool // only what $metadata claims: an empty date is null regardless
}

// Char is a text field.
func Char(name string, length int) Field { return Field{Name: name, Type: String, MaxLength: length} }

// Key is a text field in the key.
func Key(name string, length int) Field {
	return Field{Name: name, Type: String, MaxLength: length, Key: true}
}

// Date is a date field.
func Date(name string) Field { return Field{Name: name, Type: DateTime, DateOnly: true} }

// KeyFigure is a decimal measure.
func KeyFigure(name string, scale int) Field {
	return Field{Name: name, Type: Decimal, Precision: 33, Scale: scale, Measure: true}
}

const (
	integerPattern = `-?\d+`
	decimalPattern = `-?\d+(?:\.\d+)?`
	floatPattern   = decimalPattern + `(?:[eE][-+]?\d+)?`
	datePattern    = `\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])`
	clockPattern   = `(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d`
	stampPattern   = datePattern + `T` + clockPattern + `(?:\.\d{1,7})?`
	offsetPattern  = stampPattern + `(?:Z|[-+]\d\d:\d\d)`
	guidPattern    = `[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`
	hexPattern     = `(?:[[:xdigit:]]{2})*`
)

// syntax is how a type's values are written in a Row and, with the value as group 1, in a $filter.
type syntax struct {
	initial        string
	value, literal *regexp.Regexp
}

func spelled(initial, value, literal string) syntax {
	return syntax{initial, regexp.MustCompile(`^(?:` + value + `)$`), regexp.MustCompile(`^(?:` + literal + `)$`)}
}

var (
	smallInteger = spelled("0", integerPattern, `(`+integerPattern+`)`)
	syntaxes     = map[Type]syntax{
		String:  spelled("", `(?s).*`, `(?s)'((?:[^']|'')*)'`),
		Decimal: spelled("0", decimalPattern, `(`+decimalPattern+`)[mM]`),
		Byte:    smallInteger, SByte: smallInteger, Int16: smallInteger, Int32: smallInteger,
		Int64:          spelled("0", integerPattern, `(`+integerPattern+`)[lL]`),
		Double:         spelled("0", floatPattern+`|-?INF|NaN`, `(`+floatPattern+`)[dD]`),
		Single:         spelled("0", floatPattern+`|-?INF|NaN`, `(`+floatPattern+`)[fF]`),
		Boolean:        spelled("false", `true|false`, `(true|false)`),
		DateTime:       spelled("", `|`+datePattern+`|`+stampPattern, `datetime'(`+stampPattern+`)'`),
		DateTimeOffset: spelled("", `|`+offsetPattern, `datetimeoffset'(`+offsetPattern+`)'`),
		Time:           spelled("00:00:00", clockPattern, `time'PT(\d\dH\d\dM\d\d)S'`),
		GUID:           spelled("00000000-0000-0000-0000-000000000000", guidPattern, `guid'(`+guidPattern+`)'`),
		Binary:         spelled("", hexPattern, `(?:X|binary)'(`+hexPattern+`)'`),
	}
	integerRanges = map[Type][2]string{
		Byte: {"0", "255"}, SByte: {"-128", "127"}, Int16: {"-32768", "32767"},
		Int32: {"-2147483648", "2147483647"}, Int64: {"-9223372036854775808", "9223372036854775807"},
	}
	arithmetic = apd.BaseContext.WithPrecision(80)
)

// fits reports whether the field can hold a value.
func (f *Field) fits(value string) bool {
	if f.Type == String {
		return f.MaxLength == 0 || utf8.RuneCountInString(value) <= f.MaxLength
	}
	if !syntaxes[f.Type].value.MatchString(value) {
		return false
	}
	if limits, bounded := integerRanges[f.Type]; bounded {
		return f.compare(value, limits[0]) >= 0 && f.compare(value, limits[1]) <= 0
	}
	return true
}

// stored checks a value, and gives a decimal its field's scale.
func (f *Field) stored(value string) string {
	if strings.HasPrefix(value, rawMark) {
		return value
	}
	if value == "" {
		value = syntaxes[f.Type].initial
	}
	if !f.fits(value) {
		panic(fmt.Sprintf("bw: %q does not fit %s (%s); use Raw to send it anyway", value, f.Name, f.Type))
	}
	if f.Type != Decimal {
		return value
	}
	whole, fraction, _ := strings.Cut(value, ".")
	if len(fraction) < f.Scale {
		return whole + "." + fraction + strings.Repeat("0", f.Scale-len(fraction))
	}
	return value
}

func (f *Field) numeric() bool {
	_, integer := integerRanges[f.Type]
	return integer || f.Type == Decimal || f.Type == Double || f.Type == Single
}

// compare orders two values as the database does. An empty date is the lowest.
func (f *Field) compare(a, b string) int {
	switch {
	case f.Type == String:
		return strings.Compare(strings.TrimRight(a, " "), strings.TrimRight(b, " "))
	case f.numeric():
		return number(a).Cmp(number(b))
	case (f.Type == DateTime || f.Type == DateTimeOffset) && a != "" && b != "":
		return instant(a).Compare(instant(b))
	default:
		return strings.Compare(strings.ToUpper(a), strings.ToUpper(b))
	}
}

// number reads a numeric value. A raw one counts as zero.
func number(value string) *apd.Decimal {
	d, _, err := apd.NewFromString(value)
	if err != nil {
		return new(apd.Decimal)
	}
	return d
}

// minus is a - b, or the raw one of them.
func minus(a, b string) string {
	for _, value := range []string{a, b} {
		if strings.HasPrefix(value, rawMark) {
			return value
		}
	}
	var d apd.Decimal
	_, _ = arithmetic.Sub(&d, number(a), number(b))
	return d.Text('f')
}

// instant reads a date or timestamp in SAP's calendar, which is Julian before 1582-10-15.
func instant(value string) time.Time {
	digits := func(text string) (n int) {
		for _, c := range text {
			n = n*10 + int(c-'0')
		}
		return n
	}
	year, month, day := digits(value[:4]), digits(value[5:7]), digits(value[8:10])
	midnight := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if value < "1582-10-15" {
		const epochDayNumber = 2440588
		early := (14 - month) / 12 // January and February end the year before
		y, m := year+4800-early, month+12*early-3
		dayNumber := day + (153*m+2)/5 + 365*y + y/4 - 32083
		midnight = time.Unix(int64(dayNumber-epochDayNumber)*86400, 0).UTC()
	}
	clock, err := time.Parse(time.RFC3339, "1970-01-01"+value[10:])
	if err != nil {
		if clock, err = time.Parse(time.RFC3339, "1970-01-01"+value[10:]+"Z"); err != nil {
			return midnight
		}
	}
	return midnight.Add(time.Duration(clock.UnixNano()))
}
