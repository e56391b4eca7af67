package source

import (
	"errors"
	"slices"
	"strings"
	"time"
)

var (
	// A date with slashes and the year last may have its day or its month first.
	dateLayouts = []string{"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2.1.2006", "2/1/2006", "1/2/2006", "2-1-2006", "1-2-2006",
		"2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2, 2006", "January 2, 2006"}
	timeLayouts = []string{"", "T15:04:05", " 15:04:05", "T15:04", " 15:04", " 3:04:05 PM", " 3:04 PM"}
	zoneLayouts = []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC"}
)

// parseInstant returns a typed date, with or without a time, in RFC 3339. Without a zone it is UTC.
func parseInstant(text string) (string, error) {
	text = strings.ToUpper(strings.Join(strings.Fields(text), " "))
	var readings []string
	for _, date := range dateLayouts {
		for _, clock := range timeLayouts {
			for _, zone := range zoneLayouts {
				if t, err := time.Parse(date+clock+zone, text); err == nil {
					readings = append(readings, t.UTC().Format(time.RFC3339Nano))
				}
			}
		}
	}
	switch readings = slices.Compact(readings); len(readings) {
	case 0:
		return "", errors.New("is not a date: write it as 2024-01-31 or 2024-01-31T08:00:00Z")
	case 1:
		return readings[0], nil
	}
	return "", errors.New("could mean " + readings[0] + " or " + readings[1] + ": write it with the year first, as 2024-01-31")
}
