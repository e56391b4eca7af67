package rows

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Unquote returns the text of a JSON string, and any other value as it is.
func Unquote(value []byte) []byte {
	if len(value) == 0 || value[0] != '"' {
		return value
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return value[1 : len(value)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, value) // it mends the bad UTF-8 that it reports
	return text
}

// Verbatim is the Convert that changes nothing.
func Verbatim(dst, value []byte) ([]byte, bool) { return append(dst, value...), true }

// Opening returns a Convert that keeps a value if it opens with one of the characters, such as { or [.
func Opening(characters string) Convert {
	kinds := []byte(characters)
	return func(dst, value []byte) ([]byte, bool) {
		return append(dst, value...), bytes.IndexByte(kinds, value[0]) >= 0
	}
}

var escapes = [256]uint8{'"': 1, '\\': 1}

// Text keeps a string, and turns any other value into the string that spells it.
func Text(dst, value []byte) ([]byte, bool) {
	if value[0] == '"' {
		return append(dst, value...), true
	}
	if bytes.IndexByte(value, '\t') >= 0 {
		value = bytes.ReplaceAll(value, []byte("\t"), []byte(" ")) // it can only be white space
	}
	// Valid JSON on one line has nothing else to escape, so this loop needs no branch. It runs
	// over most bytes of an account, at three times the speed of a general quoter.
	n := len(dst) + 1
	dst = slices.Grow(append(dst, '"'), 2*len(value)+1)
	dst = dst[:cap(dst)]
	for _, c := range value {
		dst[n] = '\\'
		n += int(escapes[c])
		dst[n] = c
		n++
	}
	return append(dst[:n], '"'), true
}

// Boolean takes true and false, bare or in quotes.
func Boolean(dst, value []byte) ([]byte, bool) {
	for _, word := range [...]string{"true", "false"} {
		if bytes.EqualFold(Unquote(value), []byte(word)) {
			return append(dst, word...), true
		}
	}
	return dst, false
}

// Integer takes a whole number of 64 bits, bare or in quotes, and with zeros after the point.
func Integer(dst, value []byte) ([]byte, bool) {
	text := Unquote(value)
	if len(text) < 19 && len(text) > 0 && text[0] != '0' && Digits(text) {
		return append(dst, text...), true
	}
	if bytes.ContainsAny(text, "eE") {
		// A float holds every whole number up to 2^53, and so short a text spells no finer fraction.
		f, err := strconv.ParseFloat(string(text), 64)
		whole := err == nil && len(text) <= 18 && f == math.Trunc(f) && math.Abs(f) >= 1 && math.Abs(f) < 1<<53
		return strconv.AppendInt(dst, int64(f), 10), whole
	}
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	n, err := strconv.ParseInt(string(whole), 10, 64)
	return strconv.AppendInt(dst, n, 10), err == nil && len(bytes.Trim(fraction, "0")) == 0
}

// Digits reports whether text has no character but 0 to 9.
func Digits[T ~string | ~[]byte](text T) bool {
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return false
		}
	}
	return true
}
