package simulation

import (
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"time"
)

const day = 24 * time.Hour

// dice make the choices for one subject, such as a sync or a request.
type dice struct{ *rand.Rand }

// roll depends on the seed and the subject alone, never on what was rolled before.
func roll(seed uint64, subject ...any) dice {
	h := fnv.New64a()
	_, _ = fmt.Fprintln(h, seed, subject)
	return dice{rand.New(rand.NewPCG(h.Sum64(), seed))}
}

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

// between favours no order of magnitude. Its nanoseconds keep two events from sharing an instant.
func (d dice) between(low, high time.Duration) time.Duration {
	return time.Duration(float64(low) * math.Pow(float64(high)/float64(low), d.Float64()))
}

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

// switches lists the fields of a struct that are not zero.
func switches(options any) string {
	var set []string
	for field, value := range reflect.ValueOf(options).Fields() {
		switch {
		case value.IsZero() || value.Kind() == reflect.Func || field.Name == "Identity":
		case value.Kind() == reflect.Bool:
			set = append(set, field.Name)
		default:
			set = append(set, fmt.Sprintf("%s=%v", field.Name, value))
		}
	}
	return strings.Join(set, " ")
}
