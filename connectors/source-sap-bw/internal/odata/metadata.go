package odata

import (
	"context"
	"encoding/xml"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"airbyte-sap/protocol/failure"
)

// Set is an entity set, as $metadata describes it.
type Set struct {
	// Service is the path of its service.
	Service    string
	Name       string
	Properties []Property
	Key        []string
	// DeltaLinks is the set that lists its delta tokens, if it tracks changes.
	DeltaLinks string
	// Subscribed is the function that tells whether the user has a subscription, if there is one.
	Subscribed string
}

// Property is a column of a set.
type Property struct {
	Name          string `xml:"Name,attr"`
	Type          string `xml:"Type,attr"`
	MaxLength     Facet  `xml:"MaxLength,attr"`
	Precision     Facet  `xml:"Precision,attr"`
	Scale         Facet  `xml:"Scale,attr"`
	Label         string `xml:"label,attr"`
	Role          string `xml:"aggregation-role,attr"`
	Unit          string `xml:"unit,attr"`
	Semantics     string `xml:"semantics,attr"`
	DisplayFormat string `xml:"display-format,attr"`
	Filterable    string `xml:"filterable,attr"`
}

// Facet is a length or a number of digits. It is 0 where $metadata sets no limit.
type Facet int

// UnmarshalText takes "Max" and its like for no limit.
func (f *Facet) UnmarshalText(text []byte) error {
	if n, err := strconv.ParseUint(string(text), 10, 16); err == nil {
		*f = Facet(n)
	}
	return nil
}

// IsMeasure reports whether the column is a key figure.
func (p Property) IsMeasure() bool { return p.Role == "measure" || p.Unit != "" }

// IsChangeMode reports whether the column says what happened to a row: C, U or D.
func (p Property) IsChangeMode() bool {
	return p.Semantics == "change-mode" || p.Name == "ODQ_CHANGEMODE"
}

// IsCounter reports whether the column is the queue's signed count of a row.
func (p Property) IsCounter() bool {
	return p.Semantics == "entity-counter" || p.Name == "ODQ_ENTITYCNTR"
}

// IsODQ reports whether the column comes from the queue and not from the InfoProvider.
func (p Property) IsODQ() bool { return p.IsChangeMode() || p.IsCounter() }

type schemaXML struct {
	EntityTypes []struct {
		Name string `xml:"Name,attr"`
		Key  []struct {
			Name string `xml:"Name,attr"`
		} `xml:"Key>PropertyRef"`
		Properties  []Property `xml:"Property"`
		Navigations []struct {
			Name         string `xml:"Name,attr"`
			Relationship string `xml:"Relationship,attr"`
			ToRole       string `xml:"ToRole,attr"`
		} `xml:"NavigationProperty"`
	} `xml:"EntityType"`
	ComplexTypes []struct {
		Name       string     `xml:"Name,attr"`
		Properties []Property `xml:"Property"`
	} `xml:"ComplexType"`
	Associations []struct {
		Name string `xml:"Name,attr"`
		Ends []struct {
			Type string `xml:"Type,attr"`
			Role string `xml:"Role,attr"`
		} `xml:"End"`
	} `xml:"Association"`
	Sets []struct {
		Name string `xml:"Name,attr"`
		Type string `xml:"EntityType,attr"`
	} `xml:"EntityContainer>EntitySet"`
	Functions []struct {
		Name    string `xml:"Name,attr"`
		Returns string `xml:"ReturnType,attr"`
	} `xml:"EntityContainer>FunctionImport"`
}

// Metadata returns the entity sets of a service, without those that list delta tokens.
func (c *Client) Metadata(ctx context.Context, service string) ([]Set, error) {
	return c.metadata(ctx, service, c.retry)
}

// Glance is Metadata with a single try, for a look at many services that mostly do not matter.
func (c *Client) Glance(ctx context.Context, service string) ([]Set, error) {
	return c.metadata(ctx, service, once)
}

func (c *Client) metadata(ctx context.Context, service string, try attempts) (sets []Set, err error) {
	err = try(ctx, func() error {
		return c.get(ctx, c.quickRequest(link{path: service + "/$metadata"}, maxMetadataBytes), func(r reply) (err error) {
			if r.status == http.StatusAccepted {
				return errNotReady
			}
			sets, err = parseMetadata(service, r.body)
			return err
		})
	})
	return sets, err
}

func parseMetadata(service string, body io.Reader) ([]Set, error) {
	var document struct {
		XMLName xml.Name `xml:"Edmx"`
		// The elements of several schemas add up in one.
		Schema schemaXML `xml:"DataServices>Schema"`
	}
	if err := xml.NewTokenDecoder(&boundedXML{in: xml.NewDecoder(body)}).Decode(&document); err != nil {
		if known, ok := errors.AsType[*failure.Error](err); ok {
			return nil, failure.In(service+"/$metadata", known)
		}
		return nil, failure.Transient("%s/$metadata is cut off or not a service's description (%s)", service, err.Error()).
			Fix("Try again. If it lasts, open that address in /IWFND/GW_CLIENT.")
	}
	return document.Schema.sets(service), nil
}

// An element takes far more memory than its bytes. A cube of a thousand fields has two thousand.
const maxElements, maxXMLDepth = 100_000, 100

type boundedXML struct {
	in              *xml.Decoder
	elements, depth int
}

func (b *boundedXML) Token() (xml.Token, error) {
	token, err := b.in.RawToken()
	switch token.(type) {
	case xml.StartElement:
		b.elements, b.depth = b.elements+1, b.depth+1
	case xml.EndElement:
		b.depth--
	}
	if b.elements > maxElements || b.depth > maxXMLDepth {
		return nil, failure.Config("it is past the limit of %d elements, nested %d deep", maxElements, maxXMLDepth).Fix(nameASmallService)
	}
	return token, err
}

func unqualified(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

func (s *schemaXML) sets(service string) []Set {
	types := map[string]int{}
	for i, t := range s.EntityTypes {
		types[t.Name] = i
	}
	var sets []Set
	var typeOf []string
	deltaLinks := map[string]string{} // by the entity type that they lead to
	for _, set := range s.Sets {
		i, ok := types[unqualified(set.Type)]
		if !ok {
			continue
		}
		if target := s.changesAfter(i); target != "" {
			deltaLinks[target] = set.Name
			continue
		}
		described := Set{Service: service, Name: set.Name, Properties: s.EntityTypes[i].Properties}
		for _, key := range s.EntityTypes[i].Key {
			described.Key = append(described.Key, key.Name)
		}
		sets, typeOf = append(sets, described), append(typeOf, s.EntityTypes[i].Name)
	}
	for i := range sets {
		if sets[i].DeltaLinks = deltaLinks[typeOf[i]]; sets[i].DeltaLinks != "" {
			sets[i].Subscribed = s.subscribedFunction(sets[i].Name, len(deltaLinks) == 1)
		}
	}
	return sets
}

// changesAfter returns the entity type that a type's ChangesAfter leads to. SAP shortens long
// names, so the delta set cannot be found by building its name.
func (s *schemaXML) changesAfter(entityType int) string {
	for _, navigation := range s.EntityTypes[entityType].Navigations {
		if navigation.Name != "ChangesAfter" {
			continue
		}
		for _, association := range s.Associations {
			for _, end := range association.Ends {
				if association.Name == unqualified(navigation.Relationship) && end.Role == navigation.ToRole {
					return unqualified(end.Type)
				}
			}
		}
	}
	return ""
}

// subscribedFunction goes by the return type, which also keeps clear of the function that ends a
// subscription. Among several ODPs only the name tells whose a function is.
func (s *schemaXML) subscribedFunction(set string, isOnlyODP bool) string {
	for _, t := range s.ComplexTypes {
		if !slices.ContainsFunc(t.Properties, func(p Property) bool { return p.Name == "SubscribedFlag" }) {
			continue
		}
		for _, f := range s.Functions {
			if unqualified(f.Returns) == t.Name && (isOnlyODP || strings.HasSuffix(f.Name, set)) {
				return f.Name
			}
		}
	}
	return ""
}
