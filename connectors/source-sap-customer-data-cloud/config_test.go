package customerdatacloud_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"airbyte-sap/acceptance-tests/fake/tenant"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func readSpec(t *testing.T) gjson.Result {
	return gjson.Get(readFile(t, "spec.json"), "connectionSpecification")
}

// mistakes returns values that break each rule of a setting. Nil stands for leaving it out.
func mistakes(parent gjson.Result, key string) []any {
	rules := parent.Get("properties." + key)
	wrong := []any{[]any{settings{"a": 1}}}
	if slices.Contains(parent.Get("required").Value().([]any), any(key)) {
		wrong = append(wrong, nil, " ")
	}
	for rule, value := range map[string]any{
		"minimum": rules.Get("minimum").Num - 1, "maximum": rules.Get("maximum").Num + 1,
		"enum": "other", "const": "other", "format": "soon", "items.pattern": []string{"a WHERE b"},
		"items.maxLength": []string{strings.Repeat("a", int(rules.Get("items.maxLength").Int())+1)},
		"maxItems":        slices.Repeat([]string{"a"}, int(rules.Get("maxItems").Int())+1),
	} {
		if rules.Get(rule).Exists() {
			wrong = append(wrong, value)
		}
	}
	if kind := rules.Get("type").Str; kind == "integer" || kind == "boolean" {
		wrong = append(wrong, 30.5, "many")
	}
	return wrong
}

func (s *site) wantRefusedConfig(words ...string) {
	s.Helper()
	s.check("FAILED", words...)
	same(s, "requests", len(s.Requests()), 0)
}

func TestEachRuleOfTheSpecIsEnforced(t *testing.T) {
	spec := readSpec(t)
	each := func(parent gjson.Result, prefix string, within func(*site) settings) {
		for key := range parent.Get("properties").All() {
			for _, value := range mistakes(parent, key.Str) {
				if key.Str == "auth_type" && (value == nil || value == " ") {
					continue // the other keys tell it
				}
				onSiteNamed(t, fmt.Sprintf("%s%s=%.20s", prefix, key.Str, fmt.Sprint(value)), tenant.Options{}, 0, func(s *site) {
					config := within(s)
					if config[key.Str] = value; value == nil {
						delete(config, key.Str)
					}
					s.wantRefusedConfig(prefix + key.Str)
				})
			}
		}
	}
	each(spec, "", func(s *site) settings { return s.config })
	for _, auth := range authMethods {
		branch := spec.Get(fmt.Sprintf("properties.credentials.oneOf.#(properties.auth_type.const==%q)", credentialsOf(auth)["auth_type"]))
		each(branch, "credentials.", func(s *site) settings { return s.use(auth) })
	}
}

func TestUnsafeAddressesAreRefused(t *testing.T) {
	for address, says := range map[string]string{
		"http://gateway.test": "unencrypted", "ftp://gateway.test": "not a web address",
		"https://me:" + tenant.Planted + "@gateway.test": "user name or password",
	} {
		onSiteNamed(t, says, tenant.Options{}, 0, func(s *site) {
			s.use(tenant.AuthOAuth)["token_url"] = address
			s.wantRefusedConfig("credentials.token_url", says)
			s.config["base_url"] = address
			s.wantRefusedConfig("base_url", says)
		})
	}
}

func TestConfigAsPeopleTypeIt(t *testing.T) {
	onSite(t, tenant.Options{}, 20, func(s *site) {
		s.connector.Config = fmt.Sprintf("\uFEFF"+`{"data_center":" eu1","api_key":"%s ","batch_size":"7","nested_fields":"JSON","start_date":"",`+"\r\n"+
			`"base_url":" ","ca_certificate":null,"data_store_types":[],"colour":"blue",
			"credentials":{"auth_type":"Application_Key","user_key":" %s","secret":"%s\n"}}`, tenant.DemoAPIKey, tenant.DemoUserKey, tenant.DemoSecret)
		s.wantWords(warnings(s.connect().syncWhole()), "colour")
		s.wantWords(s.requests(opensCursor)[0].Query, "LIMIT 7")
	})
}
