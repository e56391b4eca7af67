package tenant

import (
	"slices"
	"strings"
)

const defaultSchema = `{
"profileSchema":{"dynamicSchema":false,"fields":{
 "email":{"type":"string","required":true,"allowNull":true,"writeAccess":"clientModify","encrypt":"AES"},
 "firstName":{"type":"string","required":false,"allowNull":true,"writeAccess":"clientModify"},
 "birthYear":{"type":"long","required":false,"allowNull":true,"writeAccess":"clientModify"}}},
"dataSchema":{"dynamicSchema":true,"fields":{
 "plan":{"type":"string","required":false,"allowNull":true,"writeAccess":"serverOnly"},
 "revision":{"type":"long","required":false,"allowNull":false,"writeAccess":"serverOnly"},
 "loyalty.card":{"type":"long","required":false,"allowNull":true,"writeAccess":"clientCreate"}}},
"subscriptionsSchema":{"fields":{
 "weekly.digest":{"email":{"type":"subscription","required":false,"doubleOptIn":true,"description":"Weekly digest"}}}},
"preferencesSchema":{"fields":{
 "terms.shop":{"type":"consent","required":true,"currentDocVersion":2.0,"minDocVersion":1.0,"writeAccess":"clientCreate"}}},
"internalSchema":{"fields":{}},
"addressesSchema":{"fields":{"home":{"city":{"type":"string","required":false,"writeAccess":"clientModify"}}}}}`

const defaultConsents = `{
"terms.shop":{"isActive":true,"isMandatory":true,"langs":["de","en"],"defaultLang":"de","customData":[],"consentVaultRetentionPeriod":24,"enforceLocaleReconsent":false},
"privacy.analytics":{"isActive":false,"isMandatory":false,"langs":["en"],"defaultLang":"en","customData":[{"key":"owner","value":"marketing"}],"consentVaultRetentionPeriod":12,"enforceLocaleReconsent":true}}`

// SetSchema sets what accounts.getSchema has beside its envelope: an object of dataSchema and the like.
func (t *Tenant) SetSchema(raw string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.schema = raw
}

// SetConsents sets the object of consent statements by id.
func (t *Tenant) SetConsents(raw string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.consents = raw
}

func (t *Tenant) getSchema(c *call) reply {
	if !slices.Contains([]string{"", "full", "explicitOnly", "clientOnly"}, c.Form.Get("filter")) ||
		!slices.Contains([]string{"", "effective", "group", "site"}, c.Form.Get("scope")) {
		return failure(codeBadValue, "Unknown filter or scope")
	}
	var out reply
	schema, include := newRow(t.schema), c.Form.Get("include")
	for _, m := range schema.members {
		if name := schema.name(m); include == "" || slices.Contains(strings.Split(include, ","), name) {
			out.members = append(out.members, name, schema.field(name))
		}
	}
	return out
}

func (t *Tenant) getConsents(*call) reply {
	return reply{members: []string{"preferences", t.consents}}
}

func (t *Tenant) getTypes(*call) reply {
	list := []byte{'['}
	for _, name := range t.dataStoreTypes() {
		list = append(comma(list), quote(name)...)
	}
	return reply{members: []string{"types", string(list) + "]"}}
}

func (t *Tenant) dataStoreTypes() []string {
	var names []string
	for source := range t.tables {
		if name, ok := strings.CutPrefix(string(source), dataStorePrefix); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
