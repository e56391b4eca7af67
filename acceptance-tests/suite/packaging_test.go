package suite_test

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/pretty"
	"go.yaml.in/yaml/v3"

	"airbyte-sap/acceptance-tests/platform"
	"airbyte-sap/acceptance-tests/suite"
	"airbyte-sap/internal/shared"
	"airbyte-sap/internal/version"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func readFile(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// TestGolden makes every change to what Airbyte has stored of a connector show in review.
func TestGolden(t *testing.T) {
	eachConnector(t, func(t *testing.T, s subject) {
		spec := s.connector().Spec(t.Context())
		if err := spec.Err(); err != nil {
			t.Fatal(err)
		}
		compareGolden(t, s, "spec.json", spec.Spec)
		for _, c := range s.plan.Cases {
			if c.Kind != "discovery" {
				continue
			}
			discovered := platform.Connector{Launcher: s.launcher, Config: c.Config}.Discover(t.Context())
			if err := discovered.Err(); err != nil {
				t.Fatal(err)
			}
			catalog, err := json.Marshal(map[string][]platform.Stream{"streams": discovered.Streams})
			if err != nil {
				t.Fatal(err)
			}
			compareGolden(t, s, strings.Replace(c.Name, "config", "catalog", 1), catalog)
		}
	})
}

func compareGolden(t *testing.T, s subject, name string, got []byte) {
	t.Helper()
	path := filepath.Join(s.folder, "integration_tests", "golden", name)
	got = pretty.PrettyOptions(got, &pretty.Options{Width: 120, Indent: "  "})
	if *update {
		if err := os.WriteFile(path, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want := readFile(t, path); !bytes.Equal(want, got) {
		t.Errorf("%s changed (-golden +now):\n%s\nIf that is meant, run `make golden`. A new required key, a changed type or cursor, "+
			"a narrowed enum, and a removed stream or column break existing connections.", path, cmp.Diff(string(want), string(got)))
	}
}

func TestOneNameAndVersion(t *testing.T) {
	for name := range fakes {
		plan, err := suite.Load(os.DirFS(folderOf(name)))
		if err != nil {
			t.Fatal(err)
		}
		if plan.Version != version.Number() {
			t.Errorf("%s: dockerImageTag in metadata.yaml is %s, but internal/version/VERSION is %s", name, plan.Version, version.Number())
		}
		if want := "airbyte-sap/" + name; plan.Repository != want || plan.Image != want+":dev" {
			t.Errorf("repository %s and image %s, want %s", plan.Repository, plan.Image, want)
		}
	}
}

func TestMetadata(t *testing.T) {
	text := readFile(t, shared.Path(t, "airbyte/ConnectorMetadataDefinitionV0.json"))
	// The file is a bundle that no strict validator loads: its parts keep an $id, which hides the root
	// from their references, and one names a type that JSON Schema does not have. Neither is a rule.
	text = []byte(strings.NewReplacer(`"$id":`, `"$comment":`, `"type": "ConnectorMetric"`, `"type": "object"`).Replace(string(text)))
	schema, err := platform.CompileSchema(text, "")
	if err != nil {
		t.Fatal(err)
	}
	for name := range fakes {
		var metadata any
		if err := yaml.Unmarshal(readFile(t, folderOf(name), "metadata.yaml"), &metadata); err != nil {
			t.Fatal(err)
		}
		if err := schema.Validate(metadata); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		var icon struct {
			XMLName xml.Name `xml:"http://www.w3.org/2000/svg svg"`
		}
		if err := xml.Unmarshal(readFile(t, folderOf(name), "icon.svg"), &icon); err != nil {
			t.Errorf("%s: icon.svg: %v", name, err)
		}
	}
}
