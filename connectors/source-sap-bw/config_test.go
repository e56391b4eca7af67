package bw_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	fake "airbyte-sap/acceptance-tests/fake/bw"
	"airbyte-sap/acceptance-tests/fake/wire"
)

// setting is a node of spec.json.
type setting struct {
	Type, Pattern       string
	Default             json.RawMessage
	Enum, Required      []string
	Minimum, Maximum    *int
	MaxLength, MaxItems int
	Properties          map[string]*setting
	Items               *setting
}

func readSpec(t *testing.T) *setting {
	t.Helper()
	var spec struct{ ConnectionSpecification *setting }
	text, err := os.ReadFile("spec.json")
	if err == nil {
		err = json.Unmarshal(text, &spec)
	}
	if err != nil {
		t.Fatal(err)
	}
	return spec.ConnectionSpecification
}

// wrongValues breaks each of a setting's rules. Nil leaves it out.
func (s *setting) wrongValues(required bool) []any {
	values := []any{map[string]any{"string": []int{1}, "integer": "many", "boolean": "perhaps", "array": []any{[]int{1}}, "object": "text"}[s.Type]}
	if required {
		values = append(values, nil, " ")
	}
	if s.Minimum != nil {
		values = append(values, *s.Minimum-1, *s.Maximum+1, 1.5)
	}
	if s.Enum != nil || s.Pattern != "" {
		values = append(values, "none of these")
	}
	if s.MaxLength > 0 {
		values = append(values, strings.Repeat("x", s.MaxLength+1))
	}
	return values
}

func TestEachRuleOfTheSpecIsEnforcedBeforeSAPIsAsked(t *testing.T) {
	spec := readSpec(t)
	extractSpec := spec.Properties["extracts"].Items
	play(t, func(w *world) {
		filter, delta := map[string]any{"FIELDNAME": "COUNTRY", "LOW": "DE"}, map[string]any{"OPERATOR": "GT", "COLUMNS": []string{"CALDAY"}}
		extract := map[string]any{"infoprovider": cube, "filters": []any{filter}, "delta_settings": delta}
		w.config["extracts"] = []any{extract}
		for _, level := range []struct {
			path   string
			spec   *setting
			config map[string]any
		}{
			{"", spec, w.config},
			{"extracts[0].", extractSpec, extract},
			{"extracts[0].filters[0].", extractSpec.Properties["filters"].Items, filter},
			{"extracts[0].delta_settings.", extractSpec.Properties["delta_settings"], delta},
		} {
			for key, s := range level.spec.Properties {
				right := level.config[key]
				wrong := s.wrongValues(slices.Contains(level.spec.Required, key))
				if s.MaxItems > 0 {
					wrong = append(wrong, slices.Repeat([]any{map[string]string{s.Items.Required[0]: "X"}}, s.MaxItems+1))
				}
				for _, level.config[key] = range wrong {
					w.fails(w.check(), configError, "The config is not valid", level.path+key)
				}
				level.config[key] = right
			}
		}
		w.equal("requests", len(w.sap.Requests()), 0)
		w.ok(w.check())
	})
}

func TestBaseURLAndClientAsPeopleTypeThem(t *testing.T) {
	const catalog = "/sap/opu/odata/IWFND/CATALOGSERVICE;v=2/ServiceCollection?sap-client="
	type test struct {
		settings map[string]any
		want     string
	}
	playEach(t, map[string]test{
		"no scheme":         {map[string]any{"base_url": " BW.invalid:44300/ "}, "https://" + host + catalog + "100"},
		"a service's URL":   {map[string]any{"base_url": "https://" + host + "/sap/opu/odata/sap/Z_SRV/?sap-client=200", "client": ""}, "https://" + host + catalog + "200"},
		"the web GUI's URL": {map[string]any{"base_url": "https://" + host + "/sap/bc/gui/sap/its/webgui?sap-client=100#x"}, "https://" + host + catalog + "100"},
		"behind a proxy":    {map[string]any{"base_url": "https://proxy.invalid/bw/"}, "https://proxy.invalid/bw" + catalog + "100"},
		"client as number":  {map[string]any{"client": 1}, "https://" + host + catalog + "001"},
		"HTTP to loopback":  {map[string]any{"base_url": "http://localhost:8000"}, "http://localhost:8000" + catalog + "100"},
		"HTTP by choice":    {map[string]any{"base_url": "http://bw.invalid", "allow_plain_http": true}, "http://bw.invalid" + catalog + "100"},
	}, func(w *world, c test) {
		maps.Copy(w.config, c.settings)
		var asked string
		w.wire.Faults = func(call wire.Call) wire.Fault {
			asked, _, _ = strings.Cut(call.Request.URL.String(), "&")
			return wire.Fault{Kind: wire.Replace, Reply: wire.Reply{Status: 401}}
		}
		w.check()
		w.equal("first request", asked, c.want)
	})
}

func TestSettingsThatContradictOrExposeAreRefused(t *testing.T) {
	type test struct {
		key   string
		value any
		words string
	}
	playEach(t, map[string]test{
		"plain HTTP":      {"base_url", "http://bw.invalid:8000", "allow_plain_http"},
		"no address":      {"base_url", "ftp://bw.invalid", "not a web address"},
		"password in URL": {"base_url", "https://EXTRACT:" + fake.DemoPassword + "@bw.invalid", "user name or password"},
		"two clients":     {"base_url", "https://bw.invalid?sap-client=200", "names client 200"},
		"no certificate":  {"ca_certificate", "/etc/ssl/ca.pem", "holds no certificate"},
		"one table twice": {"extracts", json.RawMessage("[" + textsExtract + "," + with(cubeExtract, `"name": "0material_t"`) + "]"), "another name"},
	}, func(w *world, c test) {
		w.config[c.key] = c.value
		w.fails(w.check(), configError, c.words)
		w.equal("requests", len(w.sap.Requests()), 0)
	})
}

func readManual(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("../../docs/bw.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheManualListsTheSpecsKeysAndDefaults(t *testing.T) {
	spec, manual := readSpec(t), readManual(t)
	extract := spec.Properties["extracts"].Items
	row := regexp.MustCompile("(?m)^\\| `(\\w+)` \\| ([^|]+) \\|")
	playEach(t, map[string]*setting{
		"Settings": spec, "Extracts": extract, "Range table": extract.Properties["filters"].Items, "Column delta": extract.Properties["delta_settings"],
	}, func(w *world, s *setting) {
		_, section, _ := strings.Cut(manual, "# "+strings.ReplaceAll(w.Name()[strings.Index(w.Name(), "/")+1:], "_", " ")+"\n")
		section, _, _ = strings.Cut(section, "\n#")
		got, want := map[string]string{}, map[string]string{}
		for _, m := range row.FindAllStringSubmatch(section, -1) {
			if got[m[1]] = m[2]; m[2] != "required" && m[2][0] != '`' {
				got[m[1]] = "in words"
			}
		}
		for key, property := range s.Properties {
			switch {
			case slices.Contains(s.Required, key):
				want[key] = "required"
			case property.Default != nil:
				want[key] = fmt.Sprintf("`%s`", strings.Trim(string(property.Default), `"`))
			default:
				want[key] = "in words"
			}
		}
		w.equal("keys and defaults", got, want)
	})
}

func TestTheManualsExampleWorks(t *testing.T) {
	_, example, _ := strings.Cut(readManual(t), "```json\n")
	example, _, _ = strings.Cut(example, "```")
	play(t, func(w *world) {
		if err := json.Unmarshal([]byte(example), &w.config); err != nil {
			w.Fatal(err)
		}
		w.config["password"] = fake.DemoPassword
		w.ok(w.check())
		w.connect()
		w.sync()
		w.wantRows(cube, w.cube)
	})
}
