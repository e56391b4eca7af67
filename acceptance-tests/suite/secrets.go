package suite

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"airbyte-sap/acceptance-tests/platform"
)

// minLeak is the length below which a secret could be in the output by chance.
const minLeak = 8

// secret is one spelling of a config value that the spec marks as airbyte_secret.
type secret struct{ key, text string }

// secrets are sorted longest first, so that scrubbing one leaves no part of another.
type secrets []secret

func findSecrets(spec, config []byte) secrets {
	var keys []string
	walk("", gjson.GetBytes(spec, "connectionSpecification"), func(n node) {
		if n.schema.Get("airbyte_secret").Exists() {
			keys = append(keys, n.name)
		}
	})
	var found secrets
	var visit func(key, value gjson.Result) bool
	visit = func(key, value gjson.Result) bool {
		text := strings.TrimSpace(value.String())
		if value.Type == gjson.JSON {
			value.ForEach(visit)
		} else if text != "" && slices.Contains(keys, strings.ToLower(strings.TrimSpace(key.Str))) {
			quoted, _ := json.Marshal(text) // A string always encodes.
			for _, spelling := range []string{text, url.QueryEscape(text), inside(string(quoted)), inside(strconv.Quote(text))} {
				found = append(found, secret{key.Str, spelling})
			}
		}
		return true
	}
	gjson.ParseBytes(config).ForEach(visit)
	slices.SortFunc(found, func(a, b secret) int { return len(b.text) - len(a.text) })
	return found
}

func inside(quoted string) string { return quoted[1 : len(quoted)-1] }

func (s secrets) scrub(text string) string {
	var pairs []string
	for _, secret := range s {
		pairs = append(pairs, secret.text, "****")
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// leaked is an error if a command printed a secret.
func (s secrets) leaked(r *platform.Result) error {
	for _, secret := range s {
		text := []byte(secret.text)
		if len(text) >= minLeak && (bytes.Contains(r.Stdout, text) || bytes.Contains(r.Stderr, text)) {
			return fmt.Errorf("%s printed the value of %q", r.Command, secret.key)
		}
	}
	return nil
}
