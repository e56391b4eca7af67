package streams

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"time"
)

// Java, and so Airbyte, takes offsets up to 18 hours.
var rfc3339 = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]((0\d|1[0-7]):[0-5]\d|18:00))$`)

func FuzzConvertInstant(f *testing.F) {
	for _, text := range []string{
		"", "Z", "2026-01-05", "0001-01-01T00:00:00Z", "2026-01-05T10:00:00", "2026-01-05T10:00:00.250Z", "2026-01-05T10:00:00-05:00",
		"2026-01-05T1:00:00Z", "2026-01-05T10:00:00,5Z", "2026-02-30T10:00:00Z", "2026-01-05T10:00:00Z\"", "2026-01-05T10:00:00+24:60",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want := "" // it does not fit
		for _, zoned := range []string{text, text + "Z"} {
			if _, err := time.Parse(time.RFC3339, zoned); err == nil && rfc3339.MatchString(zoned) {
				want = `"` + zoned + `"`
			}
		}
		if text == "" || strings.HasPrefix(text, "0001-") {
			want = "null"
		}
		value, _ := json.Marshal(text) // a string always encodes
		got, fits := convertInstant([]byte("before:"), value)
		if fits != (want != "") || fits && string(got) != "before:"+want {
			t.Errorf("%q became %s (fits: %t), want %q", text, got, fits, want)
		}
	})
}
