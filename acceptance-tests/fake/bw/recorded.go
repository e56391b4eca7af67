package bw

import (
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"
)

type recordedType struct {
	Name string `xml:",attr"`
	Key  []struct {
		Name string `xml:",attr"`
	} `xml:"Key>PropertyRef"`
	Property []struct {
		Name                        string `xml:",attr"`
		Type                        Type   `xml:",attr"`
		MaxLength, Precision, Scale int    `xml:",attr"`
		Label                       string `xml:"label,attr"`
		Role                        string `xml:"aggregation-role,attr"`
		Filterable                  string `xml:"filterable,attr"`
		Display                     string `xml:"display-format,attr"`
	}
}

// AddRecorded registers a service that serves the given $metadata as it is, and returns its first
// ODP, without rows. The document must name sets after their types, and delta parts the usual way.
func (s *System) AddRecorded(metadata []byte) (*ODP, error) {
	var doc struct {
		Schema struct {
			Namespace  string `xml:",attr"`
			EntityType []recordedType
		} `xml:"DataServices>Schema"`
	}
	if err := xml.Unmarshal(metadata, &doc); err != nil {
		return nil, fmt.Errorf("reading $metadata: %w", err)
	}
	types := doc.Schema.EntityType
	for _, t := range types {
		for _, kind := range []Kind{Facts, Attributes, Texts, Entity} {
			if name, ok := strings.CutPrefix(t.Name, string(kind)); ok {
				def := t.provider()
				def.Name, def.Kind = name, kind
				def.NoDelta = !slices.ContainsFunc(types, func(other recordedType) bool { return other.Name == "DeltaLinksOf"+t.Name })
				return s.AddProvider(Service{Name: doc.Schema.Namespace, Metadata: string(metadata)}, def), nil
			}
		}
	}
	return nil, errors.New("the $metadata has no ODP")
}

func (t recordedType) provider() (def Provider) {
	key := map[string]bool{}
	for _, ref := range t.Key {
		key[ref.Name] = len(t.Key) < len(t.Property)
	}
	for _, p := range t.Property {
		if p.Name == ChangeMode || p.Name == EntityCounter {
			def.ODQFields = true
			continue
		}
		def.Fields = append(def.Fields, Field{Name: p.Name, Label: p.Label, Type: p.Type, MaxLength: p.MaxLength, Precision: p.Precision,
			Scale: p.Scale, Key: key[p.Name], Measure: p.Role == "measure", NotFilterable: p.Filterable == "false", DateOnly: p.Display == "Date"})
	}
	return def
}
