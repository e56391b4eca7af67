package suite

import (
	"fmt"

	"github.com/tidwall/gjson"
)

// node is one schema within a JSON Schema.
type node struct {
	path   string
	name   string // of the property, if it is one
	schema gjson.Result
}

// walk visits a schema and all its subschemas. It follows keywords only, so a property that is
// itself called "not" or "items" is no keyword.
func walk(root string, schema gjson.Result, visit func(node)) {
	var descend func(n node)
	descend = func(n node) {
		visit(n)
		for name, property := range n.schema.Get("properties").ForEach {
			descend(node{n.path + "." + name.Str, name.Str, property})
		}
		for _, keyword := range []string{"items", "oneOf", "anyOf"} {
			for i, inner := range n.schema.Get(keyword).Array() {
				descend(node{path: fmt.Sprintf("%s.%s[%d]", n.path, keyword, i), schema: inner})
			}
		}
	}
	descend(node{path: root, schema: schema})
}

// types lists the node's types other than null.
func (n node) types() []string {
	var types []string
	for _, t := range n.schema.Get("type").Array() {
		if t.Str != "null" {
			types = append(types, t.Str)
		}
	}
	return types
}

func (n node) is(kind string) bool {
	types := n.types()
	return len(types) == 1 && types[0] == kind
}

func (n node) has(keyword string) bool { return n.schema.Get(keyword).Exists() }

// forbid reports each of these keywords that the node uses, and an object closed to new fields.
func (p *problems) forbid(n node, keywords ...string) {
	for _, keyword := range keywords {
		if n.has(keyword) {
			p.addf("%s: Airbyte does not support %s", n.path, keyword)
		}
	}
	if n.schema.Get("additionalProperties").Type == gjson.False {
		p.addf("%s: additionalProperties must not be false", n.path)
	}
}
