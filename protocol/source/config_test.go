package source_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"

	"airbyte-sap/protocol/source"
)

// cleaned returns the config that a source gets, or why check refused it.
func cleaned(t *testing.T, config string) (clean, refusal string) {
	t.Helper()
	var got jsontext.Value
	r := toy{open: func(s source.Setup) error { return s.Config(&got) }}.run(t, job{"check", "--config", config})
	return string(got), r.text("connectionStatus.message")
}

func with(members string) string { return strings.TrimSuffix(goodConfig, "}") + "," + members + "}" }

func TestConfigsAsPeopleSaveThem(t *testing.T) {
	const tidy = `{"region":"EU1","login":{"kind":"by_password","password":"007"}}`
	const want = `{"fast":true,"login":{"kind":"by_password","password":"007"},"region":"EU1","size":500}`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(tidy)
	for name, config := range map[string]string{
		"tidy":            tidy,
		"byte-order mark": "\uFEFF" + tidy + "\r\n",
		"UTF-16":          utf16,
		"case and spaces": `{" Region ":" eu1\u00a0","LOGIN":{"Kind":"By-Password","password":" 007\n"}}`,
		"blank optionals": `{"region":"EU1","login":{"password":"007","kind":""},"size":"","rate":null,"since":" ","tags":[""],"rules":[{"FIELD":""}],"code":[]}`,
		"unknown keys":    `{"region":"EU1","login":{"password":"007"},"__injected":{"a":1},"other":1}`,
	} {
		if got, refusal := cleaned(t, config); got != want {
			t.Errorf("%s: got %s %s", name, got, refusal)
		}
	}
}

func TestValuesAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		`"size":"050"`:                          `50`,
		`"size":20.0`:                           `20`,
		`"rate":"0.5"`:                          `0.5`,
		`"fast":"No"`:                           `false`,
		`"fast":false`:                          `false`,
		`"code":12345678901234567890`:           `"12345678901234567890"`,
		`"tags":"e\u0301"`:                      `["é"]`,
		`"tags":"a, b"`:                         `["a","b"]`,
		`"tags":["a,b"," c "]`:                  `["a","b","c"]`,
		`"rules":{"field":"x"}`:                 `[{"FIELD":"x","SIGN":"I"}]`,
		`"rules":[{"FIELD":"x","sign":"e"}]`:    `[{"FIELD":"x","SIGN":"E"}]`,
		`"since":"2024-01-31"`:                  `"2024-01-31T00:00:00Z"`,
		`"since":"31.01.2024 8:05"`:             `"2024-01-31T08:05:00Z"`,
		`"since":20240131`:                      `"2024-01-31T00:00:00Z"`,
		`"since":"1/31/2024"`:                   `"2024-01-31T00:00:00Z"`,
		`"since":"Jan 31, 2024"`:                `"2024-01-31T00:00:00Z"`,
		`"since":"2024-01-31t09:00:00.5+01:00"`: `"2024-01-31T08:00:00.5Z"`,
	} {
		clean, refusal := cleaned(t, with(typed))
		if got := gjson.Get(clean, strings.Split(typed, `"`)[1]).Raw; got != want {
			t.Errorf("%s became %s, want %s %s", typed, got, want, refusal)
		}
	}
}

func TestAMistakeNamesTheKeyAndTheFix(t *testing.T) {
	for config, want := range map[string]string{
		`{"login":{"password":"x"}}`:                               "region is missing or blank: set it. (Where the site is)",
		`{"region":"EU9","login":{"password":"x"}}`:                "region must be one of EU1, US1",
		`{"region":"EU1","login":{"kind":"magic"}}`:                "login.kind must be one of by_password, by_token",
		`{"region":"EU1","login":"x"}`:                             "login must be an object",
		`{"region":"EU1","login":{"kind":"by_token","token":"t"}}`: "valid. login.issuer is missing or blank: set it. (Who made the token).",
		with(`"size":0`):                                           "size must be at least 1",
		with(`"size":1001`):                                        "size must be at most 1000",
		with(`"size":"50.000"`):                                    "size must be a whole number",
		with(`"size":1e999999999`):                                 "size must be a whole number",
		with(`"size":[1]`):                                         "size must be a whole number",
		with(`"rate":0`):                                           "rate must be at least 0.1",
		with(`"fast":"maybe"`):                                     "fast must be true or false",
		with(`"code":"x1"`):                                        "code must have the form of digits",
		with(`"tags":"a,b,c,d"`):                                   "tags must have at most 3 entries",
		with(`"rules":[{"FIELD":"a"},{"SIGN":"I"}]`):               "rules[1].FIELD is missing",
		with(`"rules":["x"]`):                                      "rules[0] must be an object",
		with(`"since":"01/02/2024"`):                               "since could mean 2024-02-01 or 2024-01-02",
		with(`"since":"2024-02-30"`):                               "since is not a date",
		with(`"size":1,"Size":2`):                                  "size is given twice",
		with(`"size":1,"size":2`):                                  `the key "size" appears twice`,
		with("\n\"size\":1,"):                                      "not valid JSON at line 2",
		with("\"code\":\"\xe9\""):                                  "not saved as UTF-8",
		with(`"x":` + strings.Repeat("[", 20_000)):                 "nested too deeply",
		with(`"x":"` + strings.Repeat("a", 3<<20) + `"`):           "larger than the limit of 2 MiB",
		goodConfig[:30]:                                            "cut off",
		"[]":                                                       "not a JSON object",
		" ":                                                        "is empty",
	} {
		clean, refusal := cleaned(t, config)
		if clean != "" || !strings.Contains(refusal, want) {
			t.Errorf("%.100s: got %q, want %q", config, refusal, want)
		}
	}
}

func TestAMistakeQuotesNoSecret(t *testing.T) {
	for _, value := range []string{`"` + strings.Repeat("Hunter2", 10) + `"`, `["Hunter2"]`, `"Hunter2\Hunter2"`, `Hunter2`, `{"Hunter2":1}`} {
		r := toy{}.run(t, job{"discover", "--config", `{"region":"EU1","login":{"password":` + value + `}}`})
		r.wantFailure(t, "config_error")
		if strings.Contains(r.stdout, "unter") {
			t.Errorf("%s leaked: %s", value, r.stdout)
		}
	}
}

func TestAnUnknownKeyIsNamedInTheLog(t *testing.T) {
	r := toy{}.run(t, job{"check", "--config", with(`"rule":[],"__injected":1`)})
	if got := r.text("log.message"); !strings.HasSuffix(got, "ignores: rule") {
		t.Errorf("log = %q", got)
	}
}

func TestAMissingFileIsNamed(t *testing.T) {
	toy{}.run(t, job{"discover", "--config=absent.json"}).wantFailure(t, "config_error", "absent.json", "mount")
}
