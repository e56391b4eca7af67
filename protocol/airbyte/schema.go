package airbyte

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Type is a column type, in the spelling that destinations understand.
type Type struct {
	JSON        []string `json:"type"`
	Format      string   `json:"format,omitempty"`
	AirbyteType string   `json:"airbyte_type,omitempty"`
}

// The column types. Each allows null.
var (
	String         = Type{JSON: []string{"null", "string"}}
	Boolean        = Type{JSON: []string{"null", "boolean"}}
	Integer        = Type{JSON: []string{"null", "integer"}}
	Number         = Type{JSON: []string{"null", "number"}}
	Object         = Type{JSON: []string{"null", "object"}}
	Array          = Type{JSON: []string{"null", "array"}}
	ObjectOrString = Type{JSON: []string{"null", "object", "string"}}
	Date           = Type{JSON: String.JSON, Format: "date"}
	Time           = Type{JSON: String.JSON, Format: "time", AirbyteType: "time_without_timezone"}
	Timestamp      = Type{JSON: String.JSON, Format: "date-time", AirbyteType: "timestamp_with_timezone"}
	LocalTimestamp = Type{JSON: String.JSON, Format: "date-time", AirbyteType: "timestamp_without_timezone"}
)

// Column is a top-level field of a stream.
type Column struct {
	Name string `json:"-"`
	Type
	Title string `json:"title,omitempty"`
}

// Schema is a stream's JSON Schema. It keeps the columns in the source's order.
type Schema struct {
	Description string
	Columns     []Column
}

// MarshalJSON writes the schema as draft-07.
func (s Schema) MarshalJSON() ([]byte, error) {
	var properties bytes.Buffer
	enc := jsontext.NewEncoder(&properties)
	if err := enc.WriteToken(jsontext.BeginObject); err != nil {
		return nil, err
	}
	for _, column := range s.Columns {
		if err := enc.WriteToken(jsontext.String(column.Name)); err != nil {
			return nil, err
		}
		if err := json.MarshalEncode(enc, column); err != nil {
			return nil, err
		}
	}
	if err := enc.WriteToken(jsontext.EndObject); err != nil {
		return nil, err
	}
	return json.Marshal(struct {
		Draft       string         `json:"$schema"`
		Type        string         `json:"type"`
		Description string         `json:"description,omitempty"`
		Properties  jsontext.Value `json:"properties"`
	}{"http://json-schema.org/draft-07/schema#", "object", s.Description, properties.Bytes()})
}
