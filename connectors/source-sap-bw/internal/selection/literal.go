package selection

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cockroachdb/apd/v3"

	"airbyte-sap/connectors/internal/rows"
	"airbyte-sap/internal/instant"
	"airbyte-sap/protocol/failure"
)

// literal is a typed value, in the spelling of its column's kind.
type literal struct {
	text string
	// padded is the text with SAP's leading zeros, if it is all digits and shorter than its field.
	padded string
	number *apd.Decimal
}

const (
	timeLayout      = "15:04:05.999999999"
	timestampLayout = time.DateOnly + "T" + timeLayout
)

var (
	typedTimes  = []string{"150405", "15:04:05", "15:04"}
	typedMonths = []string{"2006-1", "2006.1", "2006/1", "1.2006", "1/2006", "1-2006"}
	// SAP's initial date, which means none.
	noDate = regexp.MustCompile(`^(|00000000|0000-00-00|00\.00\.0000)$`)
)

// parseLiteral reads a value as SAP people type it. The initial date is the empty text.
func parseLiteral(c Column, typed string) (literal, error) {
	if c.Kind == Text {
		return textLiteral(c, strings.TrimRight(typed, " "))
	}
	text, ok, example := strings.ToUpper(strings.Join(strings.Fields(typed), " ")), true, ""
	switch {
	case c.Kind == Number:
		return numberLiteral(c, text)
	case (c.Kind == Date || c.Kind == Timestamp) && noDate.MatchString(text):
		text = ""
	case c.Kind == Date || c.Kind == Timestamp:
		t, err := instant.Parse(text)
		if err != nil && !errors.Is(err, instant.ErrNoDate) {
			return literal{}, ambiguous(c, typed, err)
		}
		text, ok, example = t.Format(timestampLayout), err == nil, "a date as 2024-06-13, 20240613 or 13.06.2024"
		if c.Kind == Date {
			text, ok = strings.CutSuffix(text, "T00:00:00")
			ok = ok && err == nil
		} else {
			example += ", followed if need be by a time such as 22:52:32"
		}
	case c.Kind == Time:
		text, ok = respell(text, typedTimes, timeLayout)
		example = "a time as 22:52:32 or 225232"
	case c.Kind == Boolean:
		text, ok = map[string]string{"TRUE": "true", "X": "true", "1": "true", "FALSE": "false", "": "false", "0": "false"}[text]
		example = "true or false"
	case c.Kind == GUID:
		ok = guid.MatchString(text)
		text = strings.ToLower(guid.ReplaceAllString(text, "$1-$2-$3-$4-$5"))
		example = "a GUID as its 32 hexadecimal digits"
	}
	if !ok {
		return literal{}, failure.Config("%q is no value for %s", typed, c.Name).Fix("Write %s.", example)
	}
	return literal{text: text}, nil
}

var guid = regexp.MustCompile(`^([[:xdigit:]]{8})-?([[:xdigit:]]{4})-?([[:xdigit:]]{4})-?([[:xdigit:]]{4})-?([[:xdigit:]]{12})$`)

func respell(text string, layouts []string, layout string) (string, bool) {
	for _, typed := range layouts {
		if t, err := time.Parse(typed, text); err == nil {
			return t.UTC().Format(layout), true
		}
	}
	return text, false
}

// datedText is a text with the marks of a typed date, month, period or time.
var datedText = regexp.MustCompile(`^(\d{1,3}[./-]){1,2}(19|20|99)\d\d$|^(19|20|99)\d\d([./-]\d{1,3}){1,2}$|^\d\d?:\d\d:\d\d$`)

func textLiteral(c Column, text string) (literal, error) {
	if c.UpperCase {
		text = strings.ToUpper(text)
	}
	// BW keeps dates, months, fiscal periods and times as digits in a text, which the typed form would never match.
	switch isDated := datedText.MatchString(text); {
	case c.Length == len("20060102") && (isDated || len(text) > c.Length):
		t, err := instant.Parse(text)
		if err != nil && !errors.Is(err, instant.ErrNoDate) {
			return literal{}, ambiguous(c, text, err)
		}
		if err == nil && t.Equal(t.Truncate(24*time.Hour)) {
			text = t.Format("20060102")
		}
	case c.Length == len("200601") && isDated:
		text, _ = respell(text, typedMonths, "200601")
		text, _ = respell(text, []string{"15:04:05"}, "150405")
	case c.Length == len("2006001") && isDated:
		text = fiscalPeriod.ReplaceAllString(text, "$2$1")
	}
	l := literal{text: text}
	if text != "" && len(text) < c.Length && rows.Digits(text) {
		l.padded = strings.Repeat("0", c.Length-len(text)) + text
	}
	return l, nil
}

var fiscalPeriod = regexp.MustCompile(`^(\d{3})[./](\d{4})$`)

func ambiguous(c Column, typed string, err error) error {
	return failure.Config("%q is no clear value for %s", typed, c.Name).Fix("It %v.", err)
}

var (
	plainNumber = regexp.MustCompile(`^[-+]?(\d{1,80}(\.\d{0,80})?|\.\d{1,80})(E[-+]?\d{1,3})?$`)
	// With one mark before three digits, such as 1,234, nobody can tell which of the two is meant.
	commaDecimal = regexp.MustCompile(`^[-+]?(\d+,(\d{1,2}|\d{4,})|\d{1,3}(\.\d{3})+,\d+|\d{1,3}(\.\d{3}){2,})$`)
	commaGrouped = regexp.MustCompile(`^[-+]?(\d{1,3}(,\d{3})+\.\d+|\d{1,3}(,\d{3}){2,})$`)
)

func numberLiteral(c Column, typed string) (literal, error) {
	text := typed
	if digits, isNegative := strings.CutSuffix(text, "-"); isNegative { // as SAP GUI shows it
		text = "-" + digits
	}
	switch {
	case commaDecimal.MatchString(text):
		text = strings.NewReplacer(".", "", ",", ".").Replace(text)
	case commaGrouped.MatchString(text):
		text = strings.ReplaceAll(text, ",", "")
	}
	number, _, err := apd.NewFromString(text)
	if err != nil || !plainNumber.MatchString(text) {
		return literal{}, failure.Config("%q is not clearly a number, which %s needs", typed, c.Name).
			Fix("Write it as 1234.5: with a point before the decimals, and nothing between the thousands.")
	}
	number.Reduce(number)
	return literal{text: number.Text('f'), number: number}, nil
}

// compare orders a row's value against the literal.
func (l literal) compare(c Column, value []byte) int {
	switch {
	case c.Kind == Number:
		var n apd.Decimal
		_, _, _ = n.SetString(string(value)) // a row's numbers are valid, and an initial one is zero
		return n.Cmp(l.number)
	case l.padded != "" && utf8.RuneCount(value) == c.Length:
		// $metadata does not say which fields SAP pads with zeros. A value that fills its field may be one.
		return bytes.Compare(value, []byte(l.padded))
	}
	return bytes.Compare(value, []byte(l.text))
}

// Compare orders two values of a column. Texts of digits go by their number, so 10 is above 9.
func Compare(c Column, a, b string) int {
	if c.Kind == Text && rows.Digits(a) && rows.Digits(b) && len(a) != len(b) {
		width := max(len(a), len(b))
		a, b = strings.Repeat("0", width-len(a))+a, strings.Repeat("0", width-len(b))+b
	}
	return exactly(c, b).compare(c, []byte(a))
}

// exactly makes a literal of a value that is in its kind's spelling already.
func exactly(c Column, value string) literal {
	l := literal{text: value}
	if c.Kind == Number {
		l.number = new(apd.Decimal)
		_, _, _ = l.number.SetString(value) // as in compare
	}
	return l
}

// IsValue reports whether text is a value of the column, in its kind's spelling.
func IsValue(c Column, text string) bool {
	l, err := parseLiteral(c, text)
	return err == nil && (l.text == text || c.Kind == Number && plainNumber.MatchString(strings.ToUpper(text)))
}

// Unpunctuated returns a date or time as ABAP holds it, such as 20240613.
var Unpunctuated = strings.NewReplacer("-", "", ":", "", "T", "").Replace
