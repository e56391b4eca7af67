package platform

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"airbyte-sap/internal/shared"
)

// protocolSchema is Airbyte's schema of a message. It is nil where the file is absent, outside CI.
var protocolSchema = sync.OnceValues(func() (*jsonschema.Schema, error) {
	path, err := shared.Locate("airbyte/airbyte_protocol.yaml")
	if err != nil && !shared.Required() {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read Airbyte's protocol schema: %w", err)
	}
	var tree any
	if err := yaml.Unmarshal(text, &tree); err != nil {
		return nil, fmt.Errorf("parse %s: %w", path, err)
	}
	if text, err = json.Marshal(tree); err != nil {
		return nil, fmt.Errorf("convert %s: %w", path, err)
	}
	return CompileSchema(text, "/definitions/AirbyteMessage")
})

// CompileSchema compiles the part of a JSON Schema that a JSON pointer names ("" for all of it).
// The draft is 07 unless the schema says otherwise.
func CompileSchema(schema []byte, pointer string) (*jsonschema.Schema, error) {
	tree, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7)
	if err := compiler.AddResource("urn:schema", tree); err != nil {
		return nil, err
	}
	return compiler.Compile("urn:schema#" + pointer)
}

func validate(schema *jsonschema.Schema, document []byte) error {
	tree, err := jsonschema.UnmarshalJSON(bytes.NewReader(document))
	if err != nil {
		return err
	}
	return schema.Validate(tree)
}
