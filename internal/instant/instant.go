// Package instant reads dates and times as people type them.
package instant

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

var (
	// The layouts of one group can fit the same text: with slashes, the day or the month may come first.
	dateLayouts = [][]string{
		{"2006-1-2"}, {"20060102"}, {"2.1.2006"}, {"2006/1/2"}, {"2006.1.2"}, {"2/1/2006", "1/2/2006"}, {"2-1-2006", "1-2-2006"},
		{"2 Jan 2006"}, {"2 January 2006"}, {"2-Jan-2006"}, {"Jan 2, 2006"}, {"January 2, 2006"},
	}
	timeLayouts = []string{"", "T15:04:05", " 15:04:05", "T15:04", " 15:04", "T150405", " 150405", " 3:04:05 PM", " 3:04 PM"}
	zoneLayouts = []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC"}
)

// ErrNoDate is the error for a text that is no date in any spelling.
var ErrNoDate = errors.New("is not a date: write it as 2024-01-31 or 2024-01-31T08:00:00Z")

// Parse reads a date, with or without a time. Without a zone it is UTC. Its errors continue a
// sentence that begins with the value's name.
func Parse(text string) (time.Time, error) {
	text = strings.ToUpper(strings.Join(strings.Fields(text), " "))
	if t, err := time.Parse("20060102150405", text); err == nil { // ABAP's timestamp
		return t, nil
	}
	for _, group := range dateLayouts {
		var readings []time.Time
		for _, date := range group {
			if t, ok := parse(date, text); ok {
				readings = append(readings, t.UTC())
			}
		}
		if len(readings) == 2 && !readings[0].Equal(readings[1]) {
			return time.Time{}, fmt.Errorf("could mean %s or %s: write it with the year first",
				readings[0].Format(time.DateOnly), readings[1].Format(time.DateOnly))
		}
		if len(readings) > 0 {
			return readings[0], nil
		}
	}
	return time.Time{}, ErrNoDate
}

func parse(date, text string) (time.Time, bool) {
	for _, clock := range timeLayouts {
		for _, zone := range zoneLayouts {
			if t, err := time.Parse(date+clock+zone, text); err == nil {
				return t, true
			}
			if clock == "" {
				break // 2024-01-02-03 is no date with a zone
			}
		}
	}
	return time.Time{}, false
}
