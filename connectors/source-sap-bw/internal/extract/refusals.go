package extract

import (
	"slices"
	"strings"

	"airbyte-sap/connectors/source-sap-bw/internal/odata"
	"airbyte-sap/connectors/source-sap-bw/internal/selection"
	"airbyte-sap/protocol/failure"
)

const orFullRefresh = " Or set full_refresh_only in the extract."

// refuseIncremental names a setting under which incremental syncs would give a wrong table.
func (p *provider) refuseIncremental(others []*provider) error {
	if len(p.watermarks) > 0 && len(p.key) == 0 && p.Delta.Operator != "GT" {
		return failure.Config("A column delta with OPERATOR GE reads the rows at the watermark again, and without a key they would double").
			Fix("Set primary_key, or use OPERATOR GT. For a cube, remove delta_settings to use SAP's delta queue.")
	}
	if !p.hasQueue {
		return nil
	}
	for _, column := range p.filter().Columns() {
		switch property := p.set.Properties[column]; {
		case property.IsODQ():
			return failure.Config("A filter on %s would hide changes in SAP's delta queue", property.Name).Fix("Remove that filter." + orFullRefresh)
		case len(p.key) == 0 && p.isAdditive(column):
			return failure.Config("A filter on the key figure %s would drop the reversals that SAP's delta queue sends, and sums would be wrong", property.Name).
				Fix("Filter by characteristics here, and by key figures in the warehouse." + orFullRefresh)
		}
	}
	if len(p.key) > 0 && len(p.realKey) > 0 && !slices.Equal(slices.Sorted(slices.Values(p.key)), slices.Sorted(slices.Values(p.realKey))) {
		return failure.Config("primary_key is not the key by which SAP's delta queue reports changes and deletes (%s)", strings.Join(p.names(p.realKey), ", ")).
			Fix("Remove primary_key." + orFullRefresh)
	}
	for _, other := range others {
		if p.sharesService(other) && other.set.Name == p.set.Name {
			return failure.Config("It reads the same delta queue as %s, and SAP keeps one subscription for a user, so each init would cancel the other", other.stream()).
				Fix("Keep one of them and split its rows in the warehouse, or give one delta_settings or a service of its own." + orFullRefresh)
		}
	}
	return nil
}

// isAdditive also takes a number for a key figure when $metadata does not say what it is.
func (p *provider) isAdditive(column int) bool {
	property := p.set.Properties[column]
	return property.IsMeasure() || p.columns[column].Kind == selection.Number && property.Role == "" && !property.IsODQ()
}

func (p *provider) sharesService(other *provider) bool {
	return other != p && p.hasQueue && other.hasQueue && strings.EqualFold(p.set.Service, other.set.Service)
}

// notes are what check tells of an extract that works.
func (p *provider) notes(others []*provider) (notes []string) {
	if p.whyFull != "" && !p.FullRefreshOnly {
		notes = append(notes, p.whyFull)
	}
	if p.isKeyedQueue() && len(p.realKey) == 0 && slices.ContainsFunc(p.set.Properties, odata.Property.IsMeasure) {
		notes = append(notes, "With primary_key, each change replaces its row. That is wrong for a cube, whose changes must be summed: remove primary_key if this is one.")
	}
	if i := slices.IndexFunc(others, p.sharesService); i >= 0 {
		notes = append(notes, "It shares its service with "+others[i].stream()+". If SAP keeps one subscription for a whole service, "+
			"the two cannot both be incremental, and the sync will say so: then have a service generated for each.")
	}
	return notes
}
