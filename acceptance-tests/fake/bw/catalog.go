package bw

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const catalogRoot = "/sap/opu/odata/IWFND/CATALOGSERVICE;v=2"

var catalogSets = []string{"ServiceCollection"}

// Service is a Gateway service.
type Service struct {
	Name          string // its Title, which the URL uses
	TechnicalName string // Name if blank
	Namespace     string // "sap" if blank
	Version       int    // 1 if zero
	Description   string
	Sets          []string // entity sets that are not ODP; reading one gives NotImplemented
	Metadata      string   // if set, served in place of the generated $metadata
	Fault         *Fault   // if set, the catalog lists the service, and this answers every call to it
	Unlisted      bool     // not in the catalog
}

// Root is the service's path, without a final slash.
func (s Service) Root() string {
	root := "/sap/opu/odata/" + strings.ToLower(cmp.Or(s.Namespace, "sap")) + "/" + s.Name
	if s.Version > 1 {
		root += fmt.Sprintf(";v=%04d", s.Version)
	}
	return root
}

type service struct {
	Service
	schema string // the namespace of its types
	odps   []*ODP
}

// AddService registers a service, or replaces the settings of the one with the same Root.
func (s *System) AddService(def Service) {
	defer s.lock()()
	s.register(def).Service = def
}

// AddOtherServices registers n services that are not ODP.
func (s *System) AddOtherServices(n int) {
	defer s.lock()()
	for range n {
		s.register(Service{Name: fmt.Sprintf("ZAPP_%05d_SRV", len(s.services)), Description: "An application", Sets: []string{"Orders", "OrderItems"}})
	}
}

func (s *System) register(def Service) *service {
	root := def.Root()
	if s.byRoot[root] == nil {
		s.byRoot[root] = &service{Service: def, schema: def.Name}
		s.services = append(s.services, s.byRoot[root])
	}
	return s.byRoot[root]
}

func (s *service) sets() []string {
	sets := slices.Clone(s.Sets)
	for _, p := range s.odps {
		if sets = append(sets, p.set); !p.noDelta {
			sets = append(sets, p.DeltaSet)
		}
	}
	return sets
}

var catalogColumns = columnsOf(
	Key("ID", 0), Char("Description", 0), Char("Title", 0), Char("TechnicalServiceName", 0),
	Field{Name: "TechnicalServiceVersion", Type: Int16}, Char("ServiceUrl", 0), Char("MetadataUrl", 0),
	Field{Name: "UpdatedDate", Type: DateTime}, Field{Name: "IsSapService", Type: Boolean},
	Field{Name: "EntitySets", NotFilterable: true},
)

func (s *System) catalog(c *call) (reply, *Fault) {
	switch {
	case c.options.CatalogClosed:
		return reply{}, NoAuthorization()
	case c.resource == "":
		return c.serviceDocument(), nil
	case c.resource != "ServiceCollection":
		return reply{}, UnknownSegment()
	}
	expand, expanded := c.Query["$expand"]
	if expanded && (expand != "EntitySets" || c.options.Expand == Refused) {
		return reply{}, NotImplemented()
	}
	conditions, badFilter := parseFilter(c, catalogColumns)
	columns, badSelect := parseSelect(c, catalogColumns)
	if fault := cmp.Or(c.allow("$expand", "$filter", "$select", "$skiptoken"), badFilter, badSelect); fault != nil {
		return reply{}, fault
	}
	var listed []*service
	for _, svc := range s.services {
		if !svc.Unlisted && (len(conditions) == 0 || conditions.pass(svc.entry(c, false))) {
			listed = append(listed, svc)
		}
	}
	page, next, fault := pageOf(c, listed, c.options.CatalogPageSize)
	f := feed{set: c.resource, entityType: "CATALOGSERVICE.Service", key: catalogColumns[:1], columns: columns, next: next}
	for _, svc := range page {
		f.records = append(f.records, svc.entry(c, expanded && c.options.Expand == Honoured))
	}
	return c.render(f), fault
}

// entry is the service's row in the catalog.
func (s *service) entry(c *call, expanded bool) *record {
	name, version := cmp.Or(s.TechnicalName, s.Name), max(s.Version, 1)
	id := fmt.Sprintf("%s_%04d", name, version)
	serviceURL := ForeignHost + s.Root()
	if c.options.RelativeServiceURL {
		serviceURL = s.Root()
	}
	sets := `{"__deferred":{"uri":` + quoteJSON(ForeignHost+catalogRoot+"/ServiceCollection('"+id+"')/EntitySets") + `}}`
	if expanded {
		var items []string
		for _, set := range s.sets() {
			items = append(items, `{"__metadata":{"type":"CATALOGSERVICE.EntitySet"},"ID":`+quoteJSON(strings.ToUpper(set))+
				`,"SrvIdentifier":`+quoteJSON(id)+`,"Description":`+quoteJSON(set)+`}`)
		}
		sets = `{"results":[` + strings.Join(items, ",") + `]}`
	}
	return &record{values: []string{id, s.Description, s.Name, name, strconv.Itoa(version),
		serviceURL, ForeignHost + s.Root() + "/$metadata", "1999-06-01T08:00:00", "false", Raw(sets)}}
}
