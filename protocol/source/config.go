package source

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"airbyte-sap/protocol/failure"
)

// setting is a node of the spec's schema, with the keywords that cleaning and messages need.
type setting struct {
	Type        string              `json:"type"`
	Format      string              `json:"format"`
	Description string              `json:"description"`
	Hint        string              `json:"pattern_descriptor"`
	Const       string              `json:"const"`
	Enum        []string            `json:"enum"`
	Default     any                 `json:"default"`
	Secret      *bool               `json:"airbyte_secret"` // its presence makes a secret
	Required    []string            `json:"required"`
	Properties  map[string]*setting `json:"properties"`
	Items       *setting            `json:"items"`
	OneOf       []*setting          `json:"oneOf"`
}

func (s *setting) keys() []string { return slices.Sorted(maps.Keys(s.Properties)) }

type compiledSpec struct {
	root   *setting
	schema *jsonschema.Schema
}

// compiledSpecs spares a process that runs many commands, as tests do, from compiling each time.
var compiledSpecs sync.Map

func compileSpec(spec []byte) (compiledSpec, error) {
	if known, ok := compiledSpecs.Load(string(spec)); ok {
		return known.(compiledSpec), nil
	}
	var parsed struct {
		Root *setting `json:"connectionSpecification"`
	}
	if err := json.Unmarshal(spec, &parsed); err != nil {
		return compiledSpec{}, err
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(spec))
	if err != nil {
		return compiledSpec{}, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7)
	if err := compiler.AddResource("urn:spec", document); err != nil {
		return compiledSpec{}, err
	}
	schema, err := compiler.Compile("urn:spec#/connectionSpecification")
	if err != nil {
		return compiledSpec{}, err
	}
	compiled := compiledSpec{parsed.Root, schema}
	compiledSpecs.Store(string(spec), compiled)
	return compiled, nil
}

// loadConfig returns the config as clean JSON that is valid against the spec. Its shape is the
// spec's to say, so this is the one place where JSON is held without a type.
func loadConfig(path string, spec []byte, secrets *Secrets, log *slog.Logger) ([]byte, error) {
	compiled, err := compileSpec(spec)
	if err != nil {
		return nil, fmt.Errorf("the connector's spec is broken: %w", err)
	}
	file := inputFile{kind: "config", path: path, limit: maxConfigBytes,
		advice: "Make it one JSON object with the settings that the spec command lists."}
	var typed map[string]any
	if err := file.decode(&typed, exactNumbers); err != nil {
		return nil, err
	}
	c := cleaner{secrets: secrets, settings: map[string]*setting{}}
	config := c.object(compiled.root, typed, "")
	if len(c.unknown) > 0 {
		log.Warn("The config has keys that this connector does not know, and ignores: " + strings.Join(c.unknown, ", "))
	}
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](compiled.schema.Validate(config)); ok && len(c.mistakes) == 0 {
		c.explain(invalid)
	}
	if len(c.mistakes) > 0 {
		slices.Sort(c.mistakes)
		return nil, failure.Config("The config is not valid").Fix("%s", strings.Join(c.mistakes[:min(len(c.mistakes), 10)], " "))
	}
	return stdjson.Marshal(config)
}

// explain words the validator's findings. None quotes a value, which could be a secret.
func (c *cleaner) explain(e *jsonschema.ValidationError) {
	path := ""
	for _, step := range e.InstanceLocation {
		if i, err := strconv.Atoi(step); err == nil {
			path = element(path, i)
		} else {
			path = member(path, step)
		}
	}
	switch k := e.ErrorKind.(type) {
	case *kind.Required:
		for _, key := range k.Missing {
			c.mistake(member(path, key), "is missing or blank: set it. (%s)", strings.TrimSuffix(c.settings[path].Properties[key].Description, "."))
		}
	case *kind.Enum:
		c.mistake(path, "must be one of %s", strings.Join(c.settings[path].Enum, ", "))
	case *kind.Type:
		c.mistake(path, "must be %s", typeNames[c.settings[path].Type])
	case *kind.Minimum:
		c.mistake(path, "must be at least %s", decimal(k.Want))
	case *kind.Maximum:
		c.mistake(path, "must be at most %s", decimal(k.Want))
	case *kind.MaxLength:
		c.mistake(path, "must have at most %d characters", k.Want)
	case *kind.MaxItems:
		c.mistake(path, "must have at most %d entries", k.Want)
	case *kind.Pattern:
		c.mistake(path, "must have the form %s", c.settings[path].Hint)
	case *kind.Schema, *kind.Group, *kind.OneOf:
		for _, cause := range e.Causes {
			if !isOtherBranch(e, cause) {
				c.explain(cause)
			}
		}
	default:
		c.mistake(path, "breaks the spec's rule %q", strings.Join(k.KeywordPath(), "/"))
	}
}

func decimal(r *big.Rat) string {
	digits, _ := r.FloatPrec()
	return r.FloatString(digits)
}

var typeNames = map[string]string{
	"string": "text in double quotes", "integer": "a whole number without separators", "number": "a number such as 4 or 0.5",
	"boolean": "true or false", "array": "a list in [ ]", "object": "an object in { }",
}

// isOtherBranch reports whether cause is about a branch of a oneOf that the config did not choose.
func isOtherBranch(parent, cause *jsonschema.ValidationError) bool {
	var failsConst func(e *jsonschema.ValidationError) bool
	failsConst = func(e *jsonschema.ValidationError) bool {
		_, ok := e.ErrorKind.(*kind.Const)
		return ok || slices.ContainsFunc(e.Causes, failsConst)
	}
	_, isOneOf := parent.ErrorKind.(*kind.OneOf)
	return isOneOf && failsConst(cause)
}
