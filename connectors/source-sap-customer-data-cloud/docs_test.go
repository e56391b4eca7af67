package customerdatacloud_test

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"airbyte-sap/acceptance-tests/fake/tenant"
)

// section returns the manual from a heading to the next.
func (s *site) section(heading string) string {
	s.Helper()
	_, text, found := strings.Cut(readFile(s.T, "../../docs/customer-data-cloud.md"), "# "+heading+"\n")
	if !found {
		s.Fatalf("the manual has no heading %q", heading)
	}
	text, _, _ = strings.Cut(text, "\n#")
	return text
}

var tableRow = regexp.MustCompile("(?m)^\\| `(.*) \\|$")

// table returns the cells, without backticks, of a section's rows that begin with code.
func (s *site) table(heading string) (rows [][]string) {
	for _, row := range tableRow.FindAllStringSubmatch(s.section(heading), -1) {
		rows = append(rows, strings.Split(strings.ReplaceAll(row[1], "`", ""), " | "))
	}
	return rows
}

func TestManualHasTheSpecsSettings(t *testing.T) {
	onSite(t, tenant.Options{}, 0, func(s *site) {
		spec := readSpec(t)
		got, want, meanings := map[string]string{}, map[string]string{}, map[string]string{}
		for _, row := range s.table("Settings") {
			got[row[0]], meanings[row[0]] = row[1], row[2]
		}
		for key, rules := range spec.Get("properties").All() {
			want[key.Str] = cmp.Or(rules.Get("default").String(), "none")
			if rules.Get("minimum").Exists() {
				s.wantWords(meanings[key.Str], rules.Get("minimum").Raw+" to "+rules.Get("maximum").Raw+".")
			}
		}
		for _, key := range spec.Get("required").Array() {
			want[key.Str] = "required"
		}
		same(s, "defaults", got, want)

		var gotKeys, wantKeys []string
		for _, row := range s.table("Authentication")[1:] {
			gotKeys = append(gotKeys, row[0]+": auth_type, "+row[1])
		}
		for _, branch := range spec.Get("properties.credentials.oneOf.#.properties").Array() {
			var keys []string
			for key := range branch.All() {
				keys = append(keys, key.Str)
			}
			wantKeys = append(wantKeys, branch.Get("auth_type.const").Str+": "+strings.Join(keys, ", "))
		}
		same(s, "credentials", gotKeys, wantKeys)
	})
}

func TestManualHasTheStreamsColumns(t *testing.T) {
	onSite(t, tenant.Options{}, 0, func(s *site) {
		s.config["nested_fields"] = "json"
		var got, want []string
		for _, row := range s.table("Columns") {
			for name := range strings.SplitSeq(row[2], ", ") {
				got = append(got, fmt.Sprintln(strings.Replace(row[0], "<type>", tenant.DemoDataStoreType, 1), name, row[1]))
			}
		}
		for _, stream := range s.connector.Discover(s.Context()).Streams {
			for name, schema := range gjson.GetBytes(stream.JSONSchema, "properties").All() {
				kind := regexp.MustCompile(`object|array|timestamp|integer|boolean`).FindString(schema.Raw)
				kind = strings.NewReplacer("object", "container", "array", "container").Replace(kind)
				want = append(want, fmt.Sprintln(stream.Name, name.Str, cmp.Or(kind, "string")))
			}
		}
		slices.Sort(got)
		slices.Sort(want)
		same(s, "columns", got, want)
	})
}

func TestManualHasEachErrorCode(t *testing.T) {
	onSite(t, tenant.Options{}, 0, func(s *site) {
		for _, refusal := range refusals {
			s.wantWords(s.section("Troubleshooting"), fmt.Sprint(refusal.code))
		}
	})
}
