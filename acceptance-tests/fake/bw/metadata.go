package bw

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// xmlWriter writes elements whose attributes are given as names and values. Blank ones are left out.
type xmlWriter struct{ strings.Builder }

func (w *xmlWriter) tag(name, end string, attributes []string) {
	w.WriteString("<" + name)
	for pair := range slices.Chunk(attributes, 2) {
		if pair[1] != "" {
			w.WriteString(" " + pair[0] + `="` + escapeXML(pair[1]) + `"`)
		}
	}
	w.WriteString(end)
}

func (w *xmlWriter) leaf(name string, attributes ...string) { w.tag(name, "/>", attributes) }

// open starts an element and returns what ends it.
func (w *xmlWriter) open(name string, attributes ...string) func() {
	w.tag(name, ">", attributes)
	return func() { w.WriteString("</" + name + ">") }
}

func when(condition bool, value string) string {
	if condition {
		return value
	}
	return ""
}

func (s *service) metadata() string {
	if s.Metadata != "" {
		return s.Metadata
	}
	var w xmlWriter
	w.WriteString(xmlDeclaration)
	s.writeSchema(&w)
	return w.String()
}

func (s *service) writeSchema(w *xmlWriter) {
	defer w.open("edmx:Edmx", "Version", "1.0", "xmlns:edmx", "http://schemas.microsoft.com/ado/2007/06/edmx",
		"xmlns:m", metadataNamespace, "xmlns:sap", "http://www.sap.com/Protocols/SAPData")()
	defer w.open("edmx:DataServices", "m:DataServiceVersion", "2.0")()
	defer w.open("Schema", "Namespace", s.schema, "xml:lang", "en", "xmlns", "http://schemas.microsoft.com/ado/2008/09/edm")()
	qualifier := s.schema + "."
	plain := columnsOf(Key("ID", 10), Char("Text", 40))
	for _, set := range s.Sets {
		w.entityType(set+"Type", plain[:1], plain, false)()
	}
	for _, p := range s.odps {
		w.entityType(p.set, p.declaredKey(), p.columns, true)()
	}
	tracking := slices.DeleteFunc(slices.Clone(s.odps), func(p *ODP) bool { return p.noDelta })
	for _, p := range tracking {
		name := p.association()
		end := w.entityType(p.DeltaSet, linkColumns[:1], linkColumns, false)
		w.leaf("NavigationProperty", "Name", "ChangesAfter", "Relationship", qualifier+name, "FromRole", "FromRole_"+name, "ToRole", "ToRole_"+name)
		end()
		end = w.open("Association", "Name", name)
		w.leaf("End", "Type", qualifier+p.DeltaSet, "Multiplicity", "1", "Role", "FromRole_"+name)
		w.leaf("End", "Type", qualifier+p.set, "Multiplicity", "*", "Role", "ToRole_"+name)
		end()
	}
	if len(tracking) > 0 {
		const flagType = `<ComplexType Name=%q><Property Name=%q Type="Edm.Boolean" Nullable="false"/></ComplexType>`
		fmt.Fprintf(w, flagType, "ChangeTrackingDetails", "SubscribedFlag")
		fmt.Fprintf(w, flagType, "SubscriptionTerminationDetails", "ResultFlag")
	}

	defer w.open("EntityContainer", "Name", s.schema+"_Entities", "m:IsDefaultEntityContainer", "true")()
	for _, set := range s.Sets {
		w.leaf("EntitySet", "Name", set, "EntityType", qualifier+set+"Type")
	}
	for _, p := range s.odps {
		w.leaf("EntitySet", "Name", p.set, "EntityType", qualifier+p.set,
			"sap:change-tracking", when(!p.noDelta, "true"), "sap:maxpagesize", "2000000000")
	}
	for _, p := range tracking {
		name := p.association()
		w.leaf("EntitySet", "Name", p.DeltaSet, "EntityType", qualifier+p.DeltaSet)
		end := w.open("AssociationSet", "Name", name+"_AssocSet", "Association", qualifier+name)
		w.leaf("End", "EntitySet", p.DeltaSet, "Role", "FromRole_"+name)
		w.leaf("End", "EntitySet", p.set, "Role", "ToRole_"+name)
		end()
		w.leaf("FunctionImport", "Name", p.SubscribedFunction, "ReturnType", qualifier+"ChangeTrackingDetails", "m:HttpMethod", "GET")
		w.leaf("FunctionImport", "Name", p.TerminateFunction, "ReturnType", qualifier+"SubscriptionTerminationDetails", "m:HttpMethod", "GET")
	}
}

func (p *ODP) association() string { return strings.ToLower(p.set[:1]) + p.set[1:] }

var semantics = map[string]string{ChangeMode: "change-mode", EntityCounter: "entity-counter"}

// entityType writes a type's key and properties, and returns what ends it.
func (w *xmlWriter) entityType(name string, key, columns []*column, analytical bool) func() {
	end := w.open("EntityType", "Name", name)
	endKey := w.open("Key")
	for _, c := range key {
		w.leaf("PropertyRef", "Name", c.Name)
	}
	endKey()
	for _, c := range columns {
		w.leaf("Property", "Name", c.Name, "Type", string(c.Type), "Nullable", when(!c.Nullable, "false"),
			"MaxLength", when(c.MaxLength > 0, strconv.Itoa(c.MaxLength)),
			"Precision", when(c.Precision > 0 || c.Type == DateTime, strconv.Itoa(c.Precision)),
			"Scale", when(c.Type == Decimal, strconv.Itoa(c.Scale)),
			"sap:aggregation-role", when(analytical && !c.technical(), cmp.Or(when(c.Measure, "measure"), "dimension")),
			"sap:semantics", semantics[c.Name], "sap:unit", c.Unit, "sap:display-format", when(c.DateOnly, "Date"),
			"sap:label", c.Label, "sap:filterable", when(c.Measure || c.NotFilterable, "false"))
	}
	return end
}
