package suite

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func wantOnly(t *testing.T, subject string, p *problems, want string) {
	t.Helper()
	if want == "" && len(p.errs) > 0 || want != "" && (len(p.errs) != 1 || !strings.Contains(p.err().Error(), want)) {
		t.Errorf("%s: got %v, want %q", subject, p.err(), want)
	}
}

func TestFormRules(t *testing.T) {
	oneOf := func(a, b string) string {
		return `"p":{"type":"object","display_type":"radio","oneOf":[{"properties":{` + a + `}},{"properties":{` + b + `}}]}`
	}
	for properties, want := range map[string]string{
		`"not":{"type":["string","null"],"order":1},"items":{"type":"string","order":1,"group":"g"}`: "",
		`"p":{"type":"array","items":{"type":"object","properties":{"q":{"$ref":"#"}}}}`:             "support $ref",

		oneOf(`"t":{"const":"a","default":"a"}`, `"t":{"const":"b"}`):                       "",
		oneOf(`"t":{"const":"a"}`, `"t":{"const":"a"}`):                                     "0 do",
		oneOf(`"t":{"const":"a"}`, `"u":{"const":"b"}`):                                     "0 do",
		oneOf(`"t":{"const":"a"},"u":{"const":"a"}`, `"t":{"const":"b"},"u":{"const":"b"}`): "2 do",
		oneOf(`"t":{"const":"a","enum":["b"]}`, `"t":{"const":"b"}`):                        "disagrees",
		oneOf(`"t":{"const":"a"},"Secret":{"type":"string"}`, `"t":{"const":"b"}`):          "must be airbyte_secret",

		`"p":{"oneOf":[{"properties":{"t":{"const":"a"}}}]}`:   "parent of oneOf",
		`"p":{"type":"string","airbyte_secret":false}`:         "even false",
		`"token":{"type":"boolean","airbyte_secret":true}`:     "suits only",
		`"p":{"type":["string","integer"]}`:                    "type list",
		`"p":{"type":"object"}`:                                "needs properties",
		`"p":{"type":"array","items":{"type":"boolean"}}`:      "items is one",
		`"p":{"enum":["a","a"]}`:                               "enum repeats",
		`"p":{"order":1},"q":{"order":1}`:                      "is taken",
		`"p":{"group":"other"}`:                                "entry of groups",
		`"p":{"properties":{"q":{"group":"g"}}}`:               "top-level",
		`"p":{"type":"string","display_type":"radio"}`:         "display_type",
		`"p":{"type":"string","additionalProperties":false}`:   "additionalProperties",
		`"p":{"type":"string","if":{"const":"a"},"title":"P"}`: "support if",
	} {
		wantOnly(t, properties, checkForm(gjson.Parse(`{"type":"object","groups":[{"id":"g"}],"properties":{`+properties+`}}`)), want)
	}
}

func TestImageRules(t *testing.T) {
	for want, spoil := range map[string]func(*imageConfig){
		"":                         func(*imageConfig) {},
		"io.airbyte.version":       func(c *imageConfig) { c.Labels["io.airbyte.version"] = "dev" },
		"io.airbyte.name":          func(c *imageConfig) { delete(c.Labels, "io.airbyte.name") },
		"equal AIRBYTE_ENTRYPOINT": func(c *imageConfig) { c.Env = nil },
		"absolute":                 func(c *imageConfig) { c.Entrypoint, c.Env = []string{"x"}, []string{"AIRBYTE_ENTRYPOINT=x"} },
		"want airbyte":             func(c *imageConfig) { c.User = "" },
	} {
		config := imageConfig{User: "airbyte", Env: []string{"AIRBYTE_ENTRYPOINT=/x"}, Entrypoint: []string{"/x"}, Labels: map[string]string{
			"io.airbyte.name": "toy", "io.airbyte.version": "1.0.0", "org.opencontainers.image.version": "1.0.0",
		}}
		spoil(&config)
		wantOnly(t, fmt.Sprint(config), config.check(Plan{Repository: "toy", Version: "1.0.0"}), want)
	}
}

func TestSample(t *testing.T) {
	for length, want := range map[int][]int{0: nil, 1: {0}, 3: {0, 1, 2}, 10: {0, 3, 6, 9}} {
		if got := sample(length, 4); !slices.Equal(got, want) {
			t.Errorf("sample(%d, 4) = %v, want %v", length, got, want)
		}
	}
}
