package extract

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"airbyte-sap/connectors/source-sap-bw/internal/odata"
	"airbyte-sap/connectors/source-sap-bw/internal/selection"
	"airbyte-sap/protocol/failure"
)

const generateIt = "An InfoProvider is visible only once an SAP admin has generated an OData service for it " +
	"(SEGW > Data Model > Redefine > ODP Extraction, context BW) and registered that in /IWFND/MAINT_SERVICE."

// find returns the entity set of an extract.
func (d *directory) find(ctx context.Context, c Config) (*odata.Set, error) {
	l, err := d.search(ctx, c)
	if err != nil {
		return nil, err
	}
	var found []*odata.Set
	for _, p := range c.matches(l.places) {
		set, err := d.open(ctx, p)
		// One that cannot be read may be the one that is meant, so no other may take its place.
		if err != nil {
			return nil, err
		}
		if set != nil {
			found = append(found, set)
		}
	}
	switch len(found) {
	case 0:
		return nil, notFound(c, l)
	case 1:
		return found[0], nil
	}
	var candidates []string
	for _, set := range found {
		candidates = append(candidates, place{set.Service, set.Name}.String())
	}
	return nil, failure.Config("%s is in more than one place: %s", c.InfoProvider, strings.Join(candidates, "; ")).
		Fix("Choose one by setting service, and if need be entity_set, in the extract.")
}

func (c Config) matches(places []place) []place {
	if c.EntitySet == "" {
		return parseWanted(c.InfoProvider).matches(places)
	}
	return slices.DeleteFunc(slices.Clone(places), func(p place) bool { return !strings.EqualFold(p.set, c.EntitySet) })
}

// search lists the places to choose from: those of the extract's service, or else of the catalog.
func (d *directory) search(ctx context.Context, c Config) (*listing, error) {
	if c.Service == "" {
		l, err := d.likely(ctx)
		if err != nil || len(c.matches(l.places)) > 0 {
			return l, err
		}
		return d.complete(ctx)
	}
	// Gateway minds the letter case, and nearly all names are in capitals.
	service := odata.ServicePath(c.Service)
	name, version, hasVersion := strings.Cut(odata.ServiceName(service), ";")
	capitals := odata.ServicePath(strings.ToUpper(name))
	if hasVersion {
		capitals += ";" + strings.ToLower(version)
	}
	sets, err := d.sets(ctx, service)
	if odata.IsUnknownService(err) && capitals != service {
		sets, err = d.sets(ctx, capitals)
	}
	l := &listing{}
	for _, set := range sets {
		if isODP(set) {
			l.places = append(l.places, place{set.Service, set.Name})
		} else if strings.EqualFold(set.Name, c.EntitySet) {
			return nil, failure.Config("%s is an ordinary entity set, not one that was generated for an ODP", set.Name).Fix(generateIt)
		}
	}
	return l, err
}

// open confirms a place in $metadata, which has the set's real name. It returns nil if that is no ODP.
func (d *directory) open(ctx context.Context, p place) (*odata.Set, error) {
	sets, err := d.sets(ctx, p.service)
	if i := slices.IndexFunc(sets, func(s odata.Set) bool { return strings.EqualFold(s.Name, p.set) && isODP(s) }); i >= 0 {
		return &sets[i], nil
	}
	return nil, err
}

func notFound(c Config, l *listing) error {
	missing, name := "the InfoProvider "+c.InfoProvider, place.title
	typed := c.InfoProvider
	if c.EntitySet != "" {
		missing, name, typed = "the entity set "+c.EntitySet, func(p place) string { return p.set }, c.EntitySet
	}
	var names, unknownKinds []string
	for _, p := range l.places {
		names = append(names, name(p))
		if _, _, isKnownKind := p.odp(); !isKnownKind && strings.HasSuffix(p.title(), parseWanted(c.InfoProvider).name) {
			unknownKinds = append(unknownKinds, p.String())
		}
	}
	advice := l.gaps() + generateIt
	if len(unknownKinds) > 0 {
		advice = "If one of these is meant, set it in the extract: " + strings.Join(unknownKinds, "; ") + ". " + advice
	}
	if len(names) > 0 {
		advice = "The nearest names are " + strings.Join(selection.Nearest(typed, names), ", ") + ". " + advice
	}
	problem := failure.Config
	if len(l.unseen) > 0 || slices.ContainsFunc(l.broken, func(err error) bool { return failure.Is(err, failure.KindTransient) }) {
		problem = failure.Transient // it may be in a service that is down or slow for now
	}
	where := "No service in the catalog has"
	if c.Service != "" {
		where = fmt.Sprintf("The service %s does not have", c.Service)
	}
	return problem("%s %s", where, missing).Fix("%s", advice)
}
