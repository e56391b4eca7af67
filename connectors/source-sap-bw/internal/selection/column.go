// Package selection evaluates ABAP range tables and SQL row filters, and works out the part of
// them that SAP can apply. It does no I/O.
package selection

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"airbyte-sap/protocol/failure"
)

// Kind says how a column's values are spelled and compared.
type Kind int

// The kinds, with the spelling of a value.
const (
	Text      Kind = iota
	Number         // -1234.5
	Date           // 2024-06-13
	Time           // 22:52:32, with a fraction if it is not zero
	Timestamp      // 2024-06-13T22:52:32, likewise, in UTC if it has a zone
	Boolean        // true
	GUID           // in lower case
)

// Column is a field of the rows to select from. Conditions know it by its place in a list.
type Column struct {
	Name string
	Kind Kind
	// Length is the most characters of a Text, or 0 without a limit.
	Length int
	// UpperCase is for a Text that SAP says has only capitals.
	UpperCase bool
	// Scale is the most decimals of a Number.
	Scale int
	// Min and Max close a range that is open at that end. Without them it is not pushed down.
	Min, Max string
	// Filterable columns can be filtered by SAP.
	Filterable bool
}

// Row gives the value of a column, or nil for null. The value is good until the next call.
type Row func(column int) []byte

// Find returns the place of the column that a user means: in any letter case, and also by its
// InfoObject's name, which has a leading 0 or a namespace that the field lacks.
func Find(columns []Column, typed string) (int, error) {
	typed = strings.TrimSpace(typed)
	upper := strings.ToUpper(typed)
	for _, spelling := range []string{upper, strings.TrimPrefix(upper, "0"), strings.ReplaceAll(upper, "/", "_"), strings.TrimPrefix(upper, "/BIC/")} {
		if i := slices.IndexFunc(columns, func(c Column) bool { return strings.EqualFold(c.Name, spelling) }); i >= 0 {
			return i, nil
		}
	}
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return 0, failure.Config("there is no field %q", typed).
		Fix("The nearest are %s. A field that was left unticked when the service was generated is not there.", strings.Join(Nearest(typed, names), ", "))
}

// Nearest returns the few names that are most like the typed one.
func Nearest(typed string, names []string) []string {
	typed = strings.ToUpper(typed[:min(len(typed), 100)])
	distance := make(map[string]int, len(names))
	for _, name := range names {
		distance[name] = levenshtein.ComputeDistance(typed, strings.ToUpper(name))
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	slices.SortStableFunc(names, func(a, b string) int { return distance[a] - distance[b] })
	return names[:min(len(names), 5)]
}
