package bw

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/xml"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// appendJSON writes a value in its Edm JSON form.
func (f *Field) appendJSON(b []byte, value string, options *Options) []byte {
	if raw, ok := strings.CutPrefix(value, rawMark); ok {
		return append(b, raw...)
	}
	switch f.Type {
	case Byte, SByte, Int16, Int32, Boolean:
		return append(b, value...)
	case Double, Single:
		if options.DoublesAsNumbers && !strings.Contains(value, "N") {
			return append(b, value...)
		}
	case DateTime, DateTimeOffset:
		return f.appendDate(b, value, options)
	}
	return appendString(b, f.text(value, options))
}

func (f *Field) appendDate(b []byte, value string, options *Options) []byte {
	if value == "" {
		return append(b, "null"...)
	}
	slash := "/"
	if options.EscapeDates {
		slash = `\/`
	}
	// Always in UTC: libraries disagree on whether the ticks beside another offset are local.
	return fmt.Appendf(b, `"%sDate(%d%s)%[1]s"`, slash, instant(value).UnixMilli(), when(f.Type == DateTimeOffset, "+0000"))
}

// text is a value as Atom has it, which for most types is also the content of its JSON string.
func (f *Field) text(value string, options *Options) string {
	if strings.HasPrefix(value, rawMark) {
		return strings.Trim(value[len(rawMark):], `"`)
	}
	switch f.Type {
	case Time:
		return duration(value, options.ShortTimes)
	case Binary:
		data, _ := hex.DecodeString(value)
		return base64.StdEncoding.EncodeToString(data)
	case DateTime:
		if len(value) == len("2006-01-02") {
			return value + "T00:00:00"
		}
	}
	return value
}

func duration(clock string, short bool) string {
	text := "PT"
	for i, part := range strings.Split(clock, ":") {
		if short {
			n, _ := strconv.Atoi(part)
			if part = strconv.Itoa(n); n == 0 && (i < 2 || text != "PT") {
				continue
			}
		}
		text += part + "HMS"[i:i+1]
	}
	return text
}

var literalAffixes = map[Type][2]string{
	String: {"'", "'"}, Decimal: {"", "M"}, Int64: {"", "L"}, Double: {"", "D"}, Single: {"", "F"}, Binary: {"X'", "'"},
	DateTime: {"datetime'", "'"}, DateTimeOffset: {"datetimeoffset'", "'"}, Time: {"time'", "'"}, GUID: {"guid'", "'"},
}

// appendLiteral writes a value as it stands in a row's URI.
func (f *Field) appendLiteral(b []byte, value string) []byte {
	if f.Type != Binary {
		value = f.text(value, &Options{})
	}
	value = strings.ReplaceAll(url.QueryEscape(strings.ReplaceAll(value, "'", "''")), "+", "%20")
	affix := literalAffixes[f.Type]
	return append(append(append(b, affix[0]...), value...), affix[1]...)
}

// appendString writes a JSON string. Unlike a library, it lets invalid UTF-8 through.
func appendString(b []byte, s string) []byte {
	b = append(b, '"')
	for i := range len(s) {
		switch c := s[i]; {
		case c == '"' || c == '\\':
			b = append(b, '\\', c)
		case c < ' ':
			b = fmt.Appendf(b, `\u%04x`, c)
		default:
			b = append(b, c)
		}
	}
	return append(b, '"')
}

func quoteJSON(s string) string { return string(appendString(nil, s)) }

func escapeXML(s string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(s))
	return b.String()
}
