package extract

import (
	"strings"

	"airbyte-sap/connectors/source-sap-bw/internal/selection"
	"airbyte-sap/protocol/failure"
)

// watermark is a delta column, or a date column with the time column that follows it.
type watermark struct {
	column int
	clock  int // or none
}

const none = -1

func (p *provider) resolveWatermarks() ([]watermark, error) {
	columns, err := p.find("delta_settings.COLUMNS", p.Delta.Columns)
	if err != nil {
		return nil, err
	}
	var marks []watermark
	for _, i := range columns {
		last := len(marks) - 1
		followsDate := last >= 0 && marks[last].clock == none && p.holdsDates(marks[last].column)
		switch c := p.columns[i]; {
		case c.Kind == selection.Time && followsDate:
			marks[last].clock = i
		case c.Kind == selection.Text && c.Length == len("150405") && followsDate && !strings.HasPrefix(p.set.Properties[i].Semantics, "year"):
			// It may be a time or a number of its own. As both, it misses no row either way.
			if marks[last].clock = i; p.Delta.Type == "MULTI" {
				marks = append(marks, watermark{i, none})
			}
		case c.Kind == selection.Time:
			return nil, failure.Config("delta_settings.COLUMNS has the time %s, which starts again each day", c.Name).Fix("Put its date column right before it.")
		case c.Kind == selection.Boolean || c.Kind == selection.GUID || p.set.Properties[i].IsODQ():
			return nil, failure.Config("delta_settings.COLUMNS has %s, which does not rise", c.Name).Fix("Use a date, a timestamp or a running number.")
		default:
			marks = append(marks, watermark{i, none})
		}
	}
	if len(marks) > 1 && p.Delta.Type != "MULTI" {
		return nil, failure.Config("delta_settings has TYPE SINGLE and several COLUMNS").Fix("Set TYPE to MULTI, which takes a row when any of them has risen.")
	}
	return marks, nil
}

func (p *provider) holdsDates(column int) bool {
	c := p.columns[column]
	return c.Kind == selection.Date || c.Kind == selection.Timestamp || c.Kind == selection.Text && c.Length == len("20060102")
}
