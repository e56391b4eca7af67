package gigya

import (
	"fmt"
	"strings"
	"time"
)

// Table is something that a query can name after FROM.
type Table struct {
	method, name string
	// starOnly tables take no list of fields.
	starOnly bool
	// uncounted tables may answer without totalCount.
	uncounted bool
}

// The tables that every site has.
var (
	Accounts       = Table{method: "accounts.search", name: "accounts"}
	EmailAccounts  = Table{method: "accounts.search", name: "emailAccounts"}
	Communications = Table{method: "accounts.search", name: "communications", uncounted: true}
	AuditLog       = Table{method: "audit.search", name: "auditLog", starOnly: true}
)

// DataStore is the table of a Data Store type. The name goes into queries bare, so the spec
// allows it no character that could end it.
func DataStore(name string) Table { return Table{method: "ds.search", name: name, starOnly: true} }

// Condition is a part of a WHERE clause. The empty one is always true.
type Condition string

// Query is a search without its order and limits.
type Query struct {
	Table  Table
	Fields []string
	Where  Condition
	// Grows is for a query that new rows can enter while it is read. A window below the cap only shrinks.
	Grows bool
}

func (q Query) text(clauses string, args ...any) string {
	fields := strings.Join(q.Fields, ", ")
	if q.Table.starOnly {
		fields = "*"
	}
	text := "SELECT " + fields + " FROM " + q.Table.name
	if q.Where != "" {
		text += " WHERE " + string(q.Where)
	}
	return strings.TrimSpace(text + " " + fmt.Sprintf(clauses, args...))
}

// And joins conditions.
func And(conditions ...Condition) Condition {
	var parts []string
	for _, c := range conditions {
		if c != "" {
			parts = append(parts, string(c))
		}
	}
	return Condition(strings.Join(parts, " AND "))
}

// Since is field >= ms. From 0 on it is no condition, so that no odd timestamp falls below it.
func Since(field string, ms int64) Condition {
	if ms <= 0 {
		return ""
	}
	return Condition(fmt.Sprintf("%s >= %d", field, ms))
}

// Between is the half-open window from <= field < to.
func Between(field string, from, to int64) Condition {
	return And(Since(field, from), Condition(fmt.Sprintf("%s < %d", field, to)))
}

// IsNull finds the rows that lack a field.
func IsNull(field string) Condition { return Condition(field + " IS NULL") }

// OrNull widens a condition to the rows that lack a field.
func OrNull(c Condition, field string) Condition { return "(" + c + " OR " + IsNull(field) + ")" }

// AuditTime is the audit log's timestamp field.
const AuditTime = "@timestamp"

// MaxAuditSpan keeps a window inside SAP's six months. Beyond them it answers, without a word,
// for the last 30 days.
const MaxAuditSpan = 180 * 24 * time.Hour

// AuditBetween is a half-open window of the audit log. Both bounds fall to whole seconds, the
// only form that SAP is known to read.
func AuditBetween(from, to time.Time) Condition {
	return Condition(fmt.Sprintf("%[1]s >= '%[2]s' AND %[1]s < '%[3]s'", AuditTime, from.UTC().Format(time.RFC3339), to.UTC().Format(time.RFC3339)))
}

// Literal is a quoted string.
type Literal string

// Quote makes a literal of text. SAP documents no escapes, so text that would need one has none:
// a literal that SAP misread would find nothing, and that would pass for a deleted account.
func Quote(text string) (Literal, bool) {
	switch {
	case strings.ContainsFunc(text, func(r rune) bool { return r == '\\' || r < ' ' || r == '\uFFFD' }):
	case !strings.Contains(text, `"`):
		return Literal(`"` + text + `"`), true
	case !strings.Contains(text, `'`):
		return Literal(`'` + text + `'`), true
	}
	return "", false
}

// In finds the rows whose field is one of the values.
func In(field string, values ...Literal) Condition {
	parts := make([]string, len(values))
	for i, v := range values {
		parts[i] = string(v)
	}
	return Condition(field + " IN (" + strings.Join(parts, ", ") + ")")
}
