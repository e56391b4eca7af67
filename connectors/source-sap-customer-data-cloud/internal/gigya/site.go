package gigya

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"airbyte-sap/connectors/internal/rows"
)

// Definition is one thing that a site's admin has set up.
type Definition struct {
	// Schema is the part of an account that a field belongs to, such as data. Consents have none.
	Schema string
	Name   string
	Object []byte
}

// members calls a method without parameters, and returns the reply's members beside the envelope.
func (c *Client) members(ctx context.Context, method string) (map[string]jsontext.Value, error) {
	found := map[string]jsontext.Value{}
	_, err := c.call(ctx, request{method: method, begin: func() { clear(found) }, member: func(r *rows.Reader, name string) error {
		var value jsontext.Value
		err := r.Decode(&value)
		found[name] = value
		return err
	}})
	return found, err
}

// ConsentStatements lists the site's consent statements.
func (c *Client) ConsentStatements(ctx context.Context) ([]Definition, error) {
	reply, err := c.members(ctx, "accounts.getConsentsStatements")
	if IsDenied(err) {
		// The sources spell the method in two ways, and SAP denies one that it does not know.
		if other, otherErr := c.members(ctx, "accounts.getConsentStatements"); !IsDenied(otherErr) {
			reply, err = other, otherErr
		}
	}
	var statements []Definition
	if consents := gjson.ParseBytes(reply["preferences"]); consents.IsObject() {
		for id, statement := range consents.All() {
			statements = append(statements, Definition{Name: id.Str, Object: []byte(statement.Raw)})
		}
	}
	return statements, err
}

// SchemaFields lists the fields of all the site's schemas.
func (c *Client) SchemaFields(ctx context.Context) ([]Definition, error) {
	reply, err := c.members(ctx, "accounts.getSchema")
	var fields []Definition
	for _, name := range slices.Sorted(maps.Keys(reply)) {
		if schema, ok := strings.CutSuffix(name, "Schema"); ok {
			fields = appendFields(fields, schema, nil, gjson.GetBytes(reply[name], "fields"))
		}
	}
	return fields, err
}

// appendFields descends while a node holds only objects: some schemas nest their fields, and a
// field's own definition has plain values such as its type.
func appendFields(fields []Definition, schema string, path []string, node gjson.Result) []Definition {
	if !node.IsObject() {
		return fields
	}
	objects, others := 0, 0
	for child := range node.Values() {
		if child.IsObject() {
			objects++
		} else {
			others++
		}
	}
	if len(path) > 0 && (objects == 0 || others > 0 || len(path) == rows.MaxDepth) {
		return append(fields, Definition{Schema: schema, Name: strings.Join(path, "."), Object: []byte(node.Raw)})
	}
	for name, child := range node.All() {
		fields = appendFields(fields, schema, append(slices.Clip(path), name.Str), child)
	}
	return fields
}

// DataStoreTypes lists the site's Data Store types.
func (c *Client) DataStoreTypes(ctx context.Context) ([]string, error) {
	reply, err := c.members(ctx, "ds.getTypes")
	var types []string
	if err == nil && reply["types"] != nil {
		err = json.Unmarshal(reply["types"], &types)
	}
	return types, err
}
