package streams

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"airbyte-sap/connectors/internal/rows"
)

// document builds random JSON, and beside it the same with its secret members left out.
func document(rng *rand.Rand, depth int) (whole, clean string) {
	kind := rng.IntN(5)
	if depth == 0 || kind == 0 {
		plain := []string{"1.50", "12345678901234567890123", "null", "true", `"a password"`, `"\u00e9\n\"}"`, `""`}[rng.IntN(7)]
		return plain, plain
	}
	var all, kept []string
	for range rng.IntN(4) {
		value, cleanValue := document(rng, depth-1)
		name, isSecret := "", false
		if kind > 1 {
			i := rng.IntN(8)
			name = []string{`"newPassword":`, `"s\u0065cret":`, `"login_TOKEN":`, `"UID":`, `"a.b":`, `"":`, `"pass":`, `"\u00e9":`}[i]
			isSecret = i < 3
		}
		if all = append(all, name+value); !isSecret {
			kept = append(kept, name+cleanValue)
		}
	}
	format := "{%s}"
	if kind == 1 {
		format = "[%s]"
	}
	whole, clean = fmt.Sprintf(format, strings.Join(all, ",")), fmt.Sprintf(format, strings.Join(kept, ","))
	if kind == 4 { // JSON inside a string
		return strconv.Quote(whole), strconv.Quote(clean)
	}
	return whole, clean
}

func TestStrippingRemovesSecretsAndNothingElse(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	strip := stripped(isSecretName, rows.Verbatim)
	for range 5000 {
		whole, clean := document(rng, 4)
		if got, fits := strip([]byte("before:"), []byte(whole)); !fits || string(got) != "before:"+clean {
			t.Fatalf("%s\nbecame %s\nwant before:%s", whole, got, clean)
		}
	}
}
