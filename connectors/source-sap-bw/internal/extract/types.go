package extract

import (
	"strings"

	"airbyte-sap/connectors/internal/rows"
	"airbyte-sap/connectors/source-sap-bw/internal/odata"
	"airbyte-sap/connectors/source-sap-bw/internal/selection"
	"airbyte-sap/protocol/airbyte"
)

// floatDigits is what a warehouse keeps of a number if its type is a float.
const floatDigits = 15

// columnType is what becomes of an Edm type.
type columnType struct {
	airbyte airbyte.Type
	convert rows.Convert
	kind    selection.Kind
	// min and max are the ends of its values, where SAP can be told them.
	min, max string
	// initial stands in for null in a key.
	initial string
}

func integerType(low, high string) columnType {
	return columnType{airbyte: airbyte.Integer, convert: odata.Integer, kind: selection.Number, min: low, max: high}
}

var (
	textType  = columnType{airbyte: airbyte.String, convert: rows.Text, initial: `""`}
	floatType = columnType{airbyte: airbyte.Number, convert: odata.Number, kind: selection.Number}
	dateType  = columnType{airbyte: airbyte.Date, convert: odata.Date, kind: selection.Date, max: "9999-12-31", initial: `"0001-01-01"`}
	edmTypes  = map[string]columnType{
		"Edm.Byte":    integerType("0", "255"),
		"Edm.SByte":   integerType("-128", "127"),
		"Edm.Int16":   integerType("-32768", "32767"),
		"Edm.Int32":   integerType("-2147483648", "2147483647"),
		"Edm.Int64":   integerType("-9223372036854775808", "9223372036854775807"),
		"Edm.Double":  floatType,
		"Edm.Single":  floatType,
		"Edm.Decimal": floatType,
		"Edm.Boolean": {airbyte: airbyte.Boolean, convert: rows.Boolean, kind: selection.Boolean},
		"Edm.Guid":    {airbyte: airbyte.String, convert: odata.GUID, kind: selection.GUID, initial: `"00000000-0000-0000-0000-000000000000"`},
		"Edm.Time":    {airbyte: airbyte.Time, convert: odata.Time, kind: selection.Time, min: "00:00:00", initial: `"00:00:00"`},
		"Edm.DateTime": {airbyte: airbyte.LocalTimestamp, convert: odata.LocalTimestamp, kind: selection.Timestamp,
			max: "9999-12-31T23:59:59", initial: `"0001-01-01T00:00:00"`},
		"Edm.DateTimeOffset": {airbyte: airbyte.Timestamp, convert: odata.Timestamp, kind: selection.Timestamp,
			max: "9999-12-31T23:59:59", initial: `"0001-01-01T00:00:00Z"`},
	}
)

func nines(n odata.Facet) string { return strings.Repeat("9", max(int(n), 0)) }

func typeOf(p odata.Property, decimalsAsStrings bool) columnType {
	t, isKnown := edmTypes[p.Type]
	switch {
	case p.IsCounter():
		return integerType("", "")
	case !isKnown:
		t = textType
		if p.DisplayFormat == "NonNegative" || strings.HasPrefix(p.Semantics, "year") { // it holds only digits
			t.max = nines(p.MaxLength)
		}
	case p.Type == "Edm.DateTime" && p.DisplayFormat == "Date":
		return dateType
	case t.kind == selection.Timestamp && p.Precision > 0:
		t.max += "." + nines(p.Precision)
	case p.Type == "Edm.Decimal":
		if p.Precision > 0 {
			t.max = strings.TrimSuffix(max(nines(p.Precision-p.Scale), "0")+"."+nines(p.Scale), ".")
			t.min = "-" + t.max
		}
		// A wide decimal that is no key figure is a timestamp or an id, and needs every digit.
		if decimalsAsStrings || !p.IsMeasure() && (p.Precision == 0 || p.Precision > floatDigits) {
			t.airbyte, t.convert = airbyte.String, odata.NumberText
		}
	}
	return t
}

func (t columnType) column(p odata.Property) selection.Column {
	return selection.Column{
		Name: p.Name, Kind: t.kind, Length: int(p.MaxLength), UpperCase: p.DisplayFormat == "UpperCase", Scale: int(p.Scale), Min: t.min, Max: t.max,
		Filterable: p.Filterable != "false" && !p.IsODQ() && (t.kind != selection.Text || p.Type == "Edm.String"),
	}
}
