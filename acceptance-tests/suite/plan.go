package suite

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io/fs"
	"maps"
	"path"
	"slices"

	"go.yaml.in/yaml/v3"

	"airbyte-sap/acceptance-tests/platform"
)

// Plan is a connector's acceptance-test-config.yml and metadata.yaml, with the files that they name.
type Plan struct {
	// Image is the image to test; Repository and Version are what its labels must say.
	Image, Repository, Version string
	Cases                      []Case
}

// Case is one test of a plan.
type Case struct {
	// Kind is a section of acceptance-test-config.yml, or future_state.
	Kind, Name string
	// Bypass is the reason not to run it.
	Bypass string
	Config []byte

	Spec        []byte            // spec: the file that it must equal
	Status      string            // connection: succeed, failed or exception
	Streams     []platform.Select // reads: none means all
	MayBeEmpty  []string          // basic_read
	Expected    []platform.Record // basic_read
	SkipResume  bool              // incremental
	FutureState []byte            // future_state
}

// kinds are the sections of acceptance-test-config.yml, in the order in which they run.
var kinds = []string{"spec", "connection", "discovery", "basic_read", "full_refresh", "incremental"}

type planFile struct {
	Image      string `yaml:"connector_image"`
	Strictness string `yaml:"test_strictness_level"`
	Sections   map[string]struct {
		Bypass string      `yaml:"bypass_reason"`
		Tests  []testEntry `yaml:"tests"`
	} `yaml:"acceptance_tests"`
}

type testEntry struct {
	Config       string `yaml:"config_path"`
	Spec         string `yaml:"spec_path"`
	Status       string `yaml:"status"`
	Catalog      string `yaml:"configured_catalog_path"`
	SkipResume   bool   `yaml:"skip_comprehensive_incremental_tests"`
	EmptyStreams []struct {
		Name   string `yaml:"name"`
		Bypass string `yaml:"bypass_reason"`
	} `yaml:"empty_streams"`
	Expect struct {
		Path   string `yaml:"path"`
		Bypass string `yaml:"bypass_reason"`
	} `yaml:"expect_records"`
	Future struct {
		Path   string `yaml:"future_state_path"`
		Bypass string `yaml:"bypass_reason"`
	} `yaml:"future_state"`
}

// Load reads the plan in a connector's folder. A key that the suite would not act on is an error.
func Load(folder fs.FS) (Plan, error) {
	l := loader{folder: folder}
	var file planFile
	decoder := yaml.NewDecoder(bytes.NewReader(l.read("acceptance-test-config.yml")))
	decoder.KnownFields(true)
	l.check("acceptance-test-config.yml", decoder.Decode(&file))
	var metadata struct {
		Data struct {
			Repository string `yaml:"dockerRepository"`
			Tag        string `yaml:"dockerImageTag"`
		} `yaml:"data"`
	}
	l.check("metadata.yaml", yaml.Unmarshal(l.read("metadata.yaml"), &metadata))

	plan := Plan{Image: file.Image, Repository: metadata.Data.Repository, Version: metadata.Data.Tag}
	l.strict = file.Strictness == "high"
	for _, kind := range kinds {
		section := file.Sections[kind]
		delete(file.Sections, kind)
		l.demand(kind+" tests", len(section.Tests) > 0 || section.Bypass != "")
		if section.Bypass != "" {
			plan.Cases = append(plan.Cases, Case{Kind: kind, Bypass: section.Bypass})
		}
		for _, test := range section.Tests {
			plan.Cases = append(plan.Cases, l.cases(kind, test)...)
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(file.Sections)) {
		l.addf("unknown section %q", kind)
	}
	return plan, l.err()
}

// loader gathers every mistake in a plan, so that one run shows them all.
type loader struct {
	problems
	folder fs.FS
	strict bool
}

func (l *loader) check(name string, err error) {
	if err != nil {
		l.addf("%s: %v", name, err)
	}
}

func (l *loader) demand(what string, present bool) {
	if l.strict && !present {
		l.addf("strictness high demands %s, or a bypass_reason", what)
	}
}

func (l *loader) read(name string) []byte {
	if name == "" {
		return nil
	}
	content, err := fs.ReadFile(l.folder, name)
	l.check(name, err)
	return content
}

func (l *loader) cases(kind string, test testEntry) []Case {
	c := Case{
		Kind: kind, Name: path.Base(cmp.Or(test.Catalog, test.Config)),
		Config: l.read(test.Config), Spec: l.read(test.Spec), Status: test.Status, SkipResume: test.SkipResume,
	}
	if test.Config == "" || kind == "spec" && test.Spec == "" {
		l.addf("a %s test lacks config_path or spec_path", kind)
	}
	if test.Catalog != "" {
		// As in Airbyte's suite, the file gives the choices and discover the schemas.
		var catalog platform.Catalog
		l.check(test.Catalog, json.Unmarshal(l.read(test.Catalog), &catalog))
		for _, s := range catalog.Streams {
			c.Streams = append(c.Streams, platform.Select{Stream: s.Stream.Name, Mode: platform.Mode{Source: s.SyncMode, Destination: s.DestinationSyncMode}})
		}
	}
	for _, empty := range test.EmptyStreams {
		l.demand("records of "+empty.Name, empty.Bypass != "")
		c.MayBeEmpty = append(c.MayBeEmpty, empty.Name)
	}
	for line := range bytes.Lines(l.read(test.Expect.Path)) {
		var record platform.Record
		l.check(test.Expect.Path, json.Unmarshal(line, &record))
		c.Expected = append(c.Expected, record)
	}
	hasFuture := test.Future.Path+test.Future.Bypass != ""
	l.demand("expect_records", kind != "basic_read" || test.Expect.Path+test.Expect.Bypass != "")
	l.demand("future_state", kind != "incremental" || hasFuture)
	if !hasFuture {
		return []Case{c}
	}
	future := c
	future.Kind, future.Bypass, future.FutureState = "future_state", test.Future.Bypass, l.read(test.Future.Path)
	return []Case{c, future}
}
