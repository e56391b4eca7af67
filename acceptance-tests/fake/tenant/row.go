package tenant

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// row is one immutable version of a JSON object, with the places of its top-level members.
type row struct {
	raw     string
	members []member
	slot    *slot
	rank    uint64 // its place in an unordered result
}

// member is `"name": value` at raw[start:end].
type member struct{ start, nameEnd, value, end uint32 }

func newRow(raw string) *row {
	r := &row{raw: strings.TrimSpace(raw)}
	if !strings.HasPrefix(r.raw, "{") {
		return r
	}
	members := make([]member, 0, 32)
	gjson.Parse(r.raw).ForEach(func(k, v gjson.Result) bool {
		members = append(members, member{uint32(k.Index), uint32(k.Index + len(k.Raw) - 1), uint32(v.Index), uint32(v.Index + len(v.Raw))})
		return true
	})
	r.members = slices.Clone(members)
	return r
}

func (r *row) isObject() bool { return r.members != nil }

func (r *row) name(m member) string { return r.raw[m.start+1 : m.nameEnd] }

// field is a member's raw value, or "" if there is none.
func (r *row) field(name string) string {
	for _, m := range r.members {
		if r.name(m) == name {
			return r.raw[m.value:m.end]
		}
	}
	return ""
}

func (r *row) text(name string) string { return gjson.Parse(r.field(name)).String() }

// noNumber is the number of a value that has none. It sorts first and lies in no range.
var noNumber = math.Inf(-1)

func (r *row) number(name string) float64 { return numberOf(gjson.Parse(r.field(name))) }

// numberOf reads a value as a search index would: a date is its milliseconds, and digits in quotes
// are a number.
func numberOf(v gjson.Result) float64 {
	if v.Type == gjson.Number {
		return v.Num
	}
	if v.Type != gjson.String {
		return noNumber
	}
	if at, err := time.Parse(time.RFC3339, v.Str); err == nil {
		return float64(at.UnixMilli())
	}
	if n, err := strconv.ParseInt(v.Str, 10, 64); err == nil {
		return float64(n)
	}
	return noNumber
}

// with is the row after setting members, given as names and raw values in turn.
func (r *row) with(pairs ...string) *row {
	var names []string
	values := map[string]string{}
	set := func(name, value string) {
		if _, ok := values[name]; !ok {
			names = append(names, name)
		}
		values[name] = value
	}
	for _, m := range r.members {
		set(r.name(m), r.raw[m.value:m.end])
	}
	for pair := range slices.Chunk(pairs, 2) {
		set(pair[0], pair[1])
	}
	for i, name := range names {
		names[i] = `"` + name + `":` + values[name]
	}
	return newRow("{" + strings.Join(names, ",") + "}")
}

// stamped is the row with a date field and its Timestamp twin set.
func (r *row) stamped(name string, at time.Time) *row {
	return r.with(name, quote(iso(at)), name+"Timestamp", millis(at))
}

func millis(at time.Time) string { return strconv.FormatInt(at.UnixMilli(), 10) }

func quote(s string) string {
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(s) // a string always encodes
	return strings.TrimSuffix(out.String(), "\n")
}
