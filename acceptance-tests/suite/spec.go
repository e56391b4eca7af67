package suite

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"airbyte-sap/acceptance-tests/platform"
)

// secretNames are the property names that Airbyte expects to be secret.
var secretNames = strings.Fields(`password secret key token certificate credentials jwt tenant_id app_id appid
	client_secret client_token access_token api_token refresh_token service_account service_account_info`)

func (r *runner) testSpec(_ context.Context, c Case) (string, error) {
	if err := r.spec.Err(); err != nil {
		return "", err
	}
	form := gjson.GetBytes(r.spec.Spec, "connectionSpecification")
	schema, err := platform.CompileSchema([]byte(form.Raw), "")
	if err != nil {
		return "", err
	}
	p := checkForm(form)
	// A user's config may be written more loosely than the form would. The connector's check judges it.
	if r.live != nil {
		return "", p.err()
	}
	if diff := cmp.Diff(gjson.ParseBytes(c.Spec).Value(), gjson.ParseBytes(r.spec.Spec).Value()); diff != "" {
		p.addf("the spec differs from its file (-file +printed):\n%s", diff)
	}
	config, err := jsonschema.UnmarshalJSON(bytes.NewReader(c.Config))
	if err == nil {
		err = schema.Validate(config)
	}
	if err != nil {
		p.addf("the config does not fit the spec: %v", err)
	}
	return "", p.err()
}

// checkForm holds a connectionSpecification to what Airbyte's form can show.
func checkForm(form gjson.Result) *problems {
	p := &problems{}
	var groups []string
	for _, id := range form.Get("groups.#.id").Array() {
		groups = append(groups, id.Str)
	}
	walk("spec", form, func(n node) {
		p.forbid(n, "$ref", "not", "anyOf", "allOf", "if", "then", "else", "patternProperties", "prefixItems", "dependentSchemas", "dependentRequired")
		p.checkShape(n)
		p.checkSecret(n)
		p.checkOrder(n)
		if n.has("oneOf") {
			p.checkOneOf(n)
		}
		if display := n.schema.Get("display_type"); display.Exists() && (!n.has("oneOf") || display.Str != "dropdown" && display.Str != "radio") {
			p.addf("%s: display_type is dropdown or radio, and only beside oneOf", n.path)
		}
		if n.has("group") && (n.path != "spec."+n.name || !slices.Contains(groups, n.schema.Get("group").Str)) {
			p.addf("%s: group belongs on a top-level property, and names an entry of groups", n.path)
		}
	})
	return p
}

func (p *problems) checkShape(n node) {
	if t := n.schema.Get("type"); t.IsArray() && (len(t.Array()) != 2 || len(n.types()) != 1 || n.is("object")) {
		p.addf("%s: a type list is one type and null, and an object is not nullable", n.path)
	}
	if n.is("object") && n.path != "spec" && !n.has("oneOf") && len(n.schema.Get("properties").Map()) == 0 {
		p.addf("%s: an object needs properties", n.path)
	}
	if n.is("array") {
		items := node{schema: n.schema.Get("items")}
		usable := items.has("enum") || slices.ContainsFunc([]string{"object", "string", "number", "integer"}, items.is)
		if !usable || items.has("oneOf") {
			p.addf("%s: items is one object, string, number, integer or enum, and no oneOf", n.path)
		}
	}
	seen := map[string]bool{}
	for _, value := range n.schema.Get("enum").Array() {
		if seen[value.Raw] {
			p.addf("%s: enum repeats %s", n.path, value.Raw)
		}
		seen[value.Raw] = true
	}
}

func (p *problems) checkSecret(n node) {
	marked := n.schema.Get("airbyte_secret")
	canHold := !n.has("const") && !slices.ContainsFunc([]string{"boolean", "object", "array"}, n.is)
	switch {
	case marked.Exists() && (!canHold || !marked.Bool()):
		p.addf("%s: airbyte_secret, even false, makes a secret, and suits only a string or number", n.path)
	case !marked.Exists() && canHold && slices.Contains(secretNames, strings.ToLower(n.name)):
		p.addf("%s: a property of this name must be airbyte_secret", n.path)
	}
}

func (p *problems) checkOrder(n node) {
	seen := map[[2]string]bool{}
	for name, property := range n.schema.Get("properties").ForEach {
		place := [2]string{property.Get("group").Str, property.Get("order").Raw}
		if place[1] != "" && seen[place] {
			p.addf("%s.%s: order %s is taken", n.path, name.Str, place[1])
		}
		seen[place] = true
	}
}

func (p *problems) checkOneOf(n node) {
	if !n.is("object") {
		p.addf("%s: the parent of oneOf has type object", n.path)
	}
	branches := n.schema.Get("oneOf").Array()
	values := map[string]map[string]bool{} // of each const property
	for _, branch := range branches {
		for name, property := range branch.Get("properties").ForEach {
			value := property.Get("const").Str
			if value == "" {
				continue
			}
			if values[name.Str] == nil {
				values[name.Str] = map[string]bool{}
			}
			values[name.Str][value] = true
			others := append(property.Get("default").Array(), property.Get("enum").Array()...)
			if slices.ContainsFunc(others, func(other gjson.Result) bool { return other.Str != value }) {
				p.addf("%s: the default or enum of %s disagrees with its const %q", n.path, name.Str, value)
			}
		}
	}
	shared := 0
	for _, distinct := range values {
		if len(distinct) == len(branches) {
			shared++
		}
	}
	if shared != 1 {
		p.addf("%s: exactly one const property must tell the branches of oneOf apart; %d do", n.path, shared)
	}
}
