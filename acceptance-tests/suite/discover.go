package suite

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"airbyte-sap/acceptance-tests/platform"
)

// discover runs once for each config.
func (r *runner) discover(ctx context.Context, c Case) ([]platform.Stream, error) {
	result := r.discovered[string(c.Config)]
	if result == nil {
		result = r.connector(c).Discover(ctx)
		r.discovered[string(c.Config)] = result
	}
	return result.Streams, r.succeeded(result)
}

func (r *runner) testDiscovery(ctx context.Context, c Case) (string, error) {
	streams, err := r.discover(ctx, c)
	if err != nil {
		return "", err
	}
	var p problems
	if len(streams) == 0 {
		p.addf("the catalog is empty")
	}
	seen := map[string]bool{}
	for _, s := range streams {
		id := s.Name
		if s.Namespace != nil {
			id = *s.Namespace + "\x00" + id
		}
		if seen[id] {
			p.addf("two streams are named %s", s.Name)
		}
		seen[id] = true
		p.checkStream(s)
		p.checkColumns(s)
	}
	return fmt.Sprintf("%d streams", len(streams)), p.err()
}

func (p *problems) checkStream(s platform.Stream) {
	if len(s.SupportedSyncModes) == 0 {
		p.addf("%s has no sync mode", s.Name)
	}
	if s.IsResumable != nil && *s.IsResumable && s.SourceDefinedCursor == nil {
		p.addf("%s has is_resumable without source_defined_cursor", s.Name)
	}
	paths := s.SourceDefinedPrimaryKey
	if len(s.DefaultCursorField) > 0 {
		paths = append(slices.Clone(paths), s.DefaultCursorField)
	}
	for _, path := range paths {
		column := node{schema: gjson.ParseBytes(s.JSONSchema)}
		for _, name := range path {
			column.schema = column.schema.Get("properties." + gjson.Escape(name))
		}
		if types := column.types(); len(types) == 0 || slices.Contains(types, "object") || slices.Contains(types, "array") {
			p.addf("%s: the key or cursor %v is not a scalar of the schema", s.Name, path)
		}
	}
}

var notInIdentifier = regexp.MustCompile(`[^\pL\pN]`)

func (p *problems) checkColumns(s platform.Stream) {
	if _, err := platform.CompileSchema(s.JSONSchema, ""); err != nil {
		p.addf("%s: %v", s.Name, err)
	}
	schema := gjson.ParseBytes(s.JSONSchema)
	walk(s.Name, schema, func(n node) { p.forbid(n, "$ref", "allOf", "not") })
	// Destinations fold letter case and replace punctuation.
	columns := map[string]string{}
	for name := range schema.Get("properties").ForEach {
		folded := strings.ToLower(notInIdentifier.ReplaceAllString(name.Str, "_"))
		if other, taken := columns[folded]; taken {
			p.addf("%s: %s and %s become one column in a destination", s.Name, other, name.Str)
		}
		columns[folded] = name.Str
	}
	if len(columns) == 0 {
		p.addf("%s has no properties", s.Name)
	}
}
