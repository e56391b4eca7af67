package rows

import "github.com/go-json-experiment/json/jsontext"

// Convert appends the output form of a value, which is valid JSON and not null. It reports false
// if the value does not fit its column; what it appended is then dropped.
type Convert func(dst, value []byte) ([]byte, bool)

// Column says where one field of the output comes from.
type Column struct {
	Name string
	// From are the names that the system may give it. Without any it is Name.
	From    []string
	Convert Convert
	// Hidden columns can be inspected, and are not written.
	Hidden bool
	// Dropped columns are not even kept, so their size does not count. Naming one keeps it out of Rest.
	Dropped bool
	// Key marks a key or cursor, which is never null: a value that does not fit is an error.
	Key bool
	// Missing is the JSON that stands in for an absent or null Key. Without it that is an error too.
	Missing string
	// Computed columns take their value from Row.Set alone.
	Computed bool
	// Rest makes the column an object of all members that no other column takes.
	Rest bool
}

// Plan is a list of columns, ready for use by any number of goroutines. Members of a row that it
// does not name are dropped.
type Plan struct {
	columns []Column
	labels  []string // `,"name":`
	index   map[string]int
	rest    int
	blank   string // stands in for a row without values, since Airbyte drops an empty record
}

const dropped = -1

// NewPlan prepares the columns. Rows refer to them by their position in this list.
func NewPlan(columns ...Column) *Plan {
	p := &Plan{columns: columns, index: map[string]int{}, rest: dropped, blank: ","}
	for i, c := range columns {
		label, _ := jsontext.AppendQuote([]byte(","), c.Name) // it mends the bad UTF-8 that it reports
		p.labels = append(p.labels, string(label)+":")
		if p.blank == "," && !c.Hidden && !c.Dropped {
			p.blank = p.labels[i] + "null"
		}
		names, to := c.From, i
		if len(names) == 0 && !c.Computed && !c.Rest {
			names = []string{c.Name}
		}
		if c.Dropped {
			to = dropped
		}
		if c.Rest {
			p.rest = to
		}
		for _, name := range names {
			p.index[name] = to
		}
	}
	return p
}
