package extract

import (
	"regexp"
	"slices"
	"strings"

	"airbyte-sap/connectors/source-sap-bw/internal/odata"
)

// setKinds are the beginnings of the entity sets that SAP generates, with their ODP name's suffix.
var setKinds = []struct{ prefix, suffix string }{{"FactsOf", "$F"}, {"AttrOf", "$P"}, {"TextsOf", "$T"}, {"EntityOf", ""}}

// place is an entity set of a service, whose name may be in upper case if the catalog gave it.
type place struct{ service, set string }

// odp returns the name and suffix of the ODP in a set. One of an unknown kind goes by the set's name.
func (p place) odp() (name, suffix string, isKnownKind bool) {
	for _, kind := range setKinds {
		if name, ok := strings.CutPrefix(strings.ToUpper(p.set), strings.ToUpper(kind.prefix)); ok && name != "" {
			return name, kind.suffix, true
		}
	}
	return strings.ToUpper(p.set), "", false
}

// title is the InfoProvider's name as a user would type it.
func (p place) title() string {
	name, suffix, _ := p.odp()
	if suffix == "$T" {
		return name + suffix
	}
	return name
}

func (p place) String() string {
	return "service " + odata.ServiceName(p.service) + ", entity_set " + p.set
}

// A lower-case x is one of the ways in which a namespace's slash might be spelled.
var generatedName = regexp.MustCompile(`^(Facts|Attr|Texts|Entity)Of[^a-wyz]+$`)

// isODP tells a generated set from an ordinary one such as AttrOffice, which pages and totals by other rules.
func isODP(set odata.Set) bool {
	return generatedName.MatchString(set.Name) || set.DeltaLinks != "" || slices.ContainsFunc(set.Properties, odata.Property.IsODQ)
}

// wanted is an InfoProvider's name as it was typed.
type wanted struct{ name, suffix string }

func parseWanted(typed string) wanted {
	typed = strings.ToUpper(strings.Join(strings.Fields(typed), ""))
	if n := len(typed) - len("$P"); n > 0 && typed[n] == '$' {
		return wanted{typed[:n], typed[n:]}
	}
	return wanted{name: typed}
}

// slashes are what SAP may put for a namespace's slashes in a set's name. No source says which.
var slashes = []string{"/", "_", "X", "_-", "-", "%2F", "_2F", "_X002F_", ""}

// spellings returns the names under which the ODP may stand in a set's name, the exact one first.
func (w wanted) spellings() []string {
	var all []string
	for _, slash := range slashes {
		all = append(all, strings.ReplaceAll(w.name, "/", slash), strings.ReplaceAll(strings.TrimPrefix(w.name, "/"), "/", slash))
	}
	return slices.Compact(all)
}

// matches returns the places that hold the wanted ODP, under the best spelling that any has.
func (w wanted) matches(places []place) []place {
	for _, spelling := range w.spellings() {
		found := slices.DeleteFunc(slices.Clone(places), func(p place) bool {
			name, suffix, _ := p.odp()
			// A bare name means facts or attributes, never texts.
			return name != spelling || suffix != w.suffix && (w.suffix != "" || suffix == "$T") && suffix != ""
		})
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

var notInNames = regexp.MustCompile(`[^A-Z0-9]`)

// tableName is what the strictest destination makes of a stream's name.
func tableName(stream string) string {
	return notInNames.ReplaceAllString(strings.ToUpper(stream), "_")
}

// streamNames names ODPs after themselves, and adds the service and kind where two would collide.
func streamNames(places []place) []string {
	names := make([]string, len(places))
	for i, p := range places {
		names[i] = p.title()
	}
	for _, qualifier := range []func(place) string{
		func(p place) string { return odata.ServiceName(p.service) },
		func(p place) string { return p.set },
	} {
		count := map[string]int{}
		for _, name := range names {
			count[tableName(name)]++
		}
		for i, p := range places {
			if count[tableName(names[i])] > 1 {
				names[i] += "__" + tableName(qualifier(p))
			}
		}
	}
	return names
}
