package selection

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"airbyte-sap/protocol/failure"
)

// Range is a row of an ABAP range table. Sign and Option are in upper case.
type Range struct {
	Field  string `json:"FIELDNAME"`
	Sign   string `json:"SIGN"`
	Option string `json:"OPTION"`
	Low    string `json:"LOW"`
	High   string `json:"HIGH"`
}

// Ranges returns a condition for each field of a range table. A value passes if it matches any
// include (or there is none) and no exclude.
func Ranges(columns []Column, table []Range) ([]Condition, error) {
	var order []int
	includes, excludes := map[int]anyOf{}, map[int]allOf{}
	for i, r := range table {
		column, err := Find(columns, r.Field)
		var term node
		if err == nil {
			term, err = r.node(field{Column: columns[column], index: column, abap: true})
		}
		if err != nil {
			return nil, failure.In(fmt.Sprintf("filters[%d]", i), err)
		}
		if !slices.Contains(order, column) {
			order = append(order, column)
		}
		if r.Sign == "E" {
			excludes[column] = append(excludes[column], not{term})
		} else {
			includes[column] = append(includes[column], term)
		}
	}
	conditions := make([]Condition, len(order))
	for i, column := range order {
		if conditions[i].parts = excludes[column]; len(includes[column]) > 0 {
			conditions[i].parts = append(conditions[i].parts, includes[column])
		}
	}
	return conditions, nil
}

func (r Range) node(f field) (node, error) {
	isInterval := r.Option == "BT" || r.Option == "NB"
	switch {
	case isInterval && r.High == "":
		return nil, failure.Config("OPTION %s has no HIGH", r.Option).Fix("Give HIGH, or use GE for an interval without an end.")
	case !isInterval && r.High != "" && strings.Trim(r.High, "0.,:- ") != "": // an initial HIGH is how SAP exports a single value
		return nil, failure.Config("OPTION %s takes no HIGH", r.Option).Fix("Use BT for an interval, or leave HIGH empty.")
	}
	var term node
	var err error
	switch r.Option {
	case "CP", "NP":
		term, err = newPattern(f, r.Low, wildcards{'*', '+', '#'})
	case "BT", "NB":
		term, err = between(f, r.Low, r.High)
	default:
		term, err = compare(f, operators[r.Option], r.Low)
	}
	if err == nil && (r.Option == "NP" || r.Option == "NB") {
		term = not{term}
	}
	return term, err
}

func compare(f field, op operator, typed string) (comparison, error) {
	if f.abap && typed == "" {
		typed = string(initial[f.Kind])
	}
	l, err := parseLiteral(f.Column, typed)
	switch {
	case err != nil:
	case f.Kind == Text && f.Length > 0 && utf8.RuneCountInString(l.text) > f.Length:
		err = failure.Config("%q is longer than %s, which has %d characters", typed, f.Name, f.Length).
			Fix("Write one value, as SAP stores it: a month, for example, as 202406.")
	case !f.abap && l.text == "" && (f.Kind == Date || f.Kind == Timestamp):
		err = failure.Config("an empty date in %s is null, and equals nothing", f.Name).Fix("Write IS NULL or IS NOT NULL.")
	}
	return comparison{f, op, l}, err
}

func between(f field, typedLow, typedHigh string) (node, error) {
	low, err := compare(f, greater|equal, typedLow)
	if err != nil {
		return nil, err
	}
	high, err := compare(f, less|equal, typedHigh)
	if err != nil {
		return nil, err
	}
	from, to := low.literal, high.literal
	if Compare(f.Column, from.text, to.text) > 0 && (f.Kind != Text || from.text > to.text) {
		return nil, failure.Config("the interval of %s from %q to %q holds no value", f.Name, typedLow, typedHigh).Fix("Put the lower value first.")
	}
	return allOf{low, high}, nil
}
