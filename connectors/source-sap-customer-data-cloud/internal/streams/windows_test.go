package streams

import (
	"math/rand/v2"
	"slices"
	"testing"

	"airbyte-sap/connectors/source-sap-customer-data-cloud/internal/gigya"
)

func TestCutSample(t *testing.T) {
	for name, c := range map[string]struct {
		sample   []int64
		matching int64
		want     []int64
	}{
		"no rows":           {nil, 0, []int64{100}},
		"one window":        {[]int64{1, 2}, 2, []int64{100}},
		"by rows":           {[]int64{1, 90, 91, 92, 93}, 5, []int64{91, 93, 100}},
		"more to come":      {[]int64{1, 2, 3, 4, 5}, 50, []int64{3, 5}},
		"one millisecond":   {[]int64{1, 7, 7, 7, 7, 9}, 6, []int64{7, 8, 100}},
		"all, out of order": {[]int64{93, 1, 92, 90, 91}, 5, []int64{91, 93, 100}},
	} {
		if got := cutSample(span{0, 100}, c.sample, c.matching, 2); !slices.Equal(got, c.want) {
			t.Errorf("%s: cuts %v, want %v", name, got, c.want)
		}
	}
}

// Whatever SAP sends, a sweep must move on, and stay inside its span.
func TestCutsAscendInsideTheSpan(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		left := span{from: rng.Int64N(50)}
		left.to = left.from + 1 + rng.Int64N(50)
		sample := make([]int64, rng.IntN(40))
		for i := range sample {
			sample[i] = rng.Int64N(140) - 20
		}
		if rng.IntN(2) == 0 {
			slices.Sort(sample)
		}
		matching, step := []int64{gigya.Unknown, 0, int64(len(sample)), 1e6}[rng.IntN(4)], 1+rng.IntN(20)
		cuts := cutSample(left, slices.Clone(sample), matching, step)
		if len(cuts) == 0 || cuts[0] <= left.from || cuts[len(cuts)-1] > left.to || !slices.IsSorted(cuts) || len(slices.Compact(slices.Clone(cuts))) < len(cuts) {
			t.Fatalf("cutSample(%v, %v, %d, %d) = %v", left, sample, matching, step, cuts)
		}
	}
}

func TestFrontierStopsAtTheFirstUnfinishedWindow(t *testing.T) {
	var positions []int64
	f := newFrontier(0, func(position int64) error {
		positions = append(positions, position)
		return nil
	})
	for _, window := range []span{{1, 2}, {3, 4}, {0, 1}, {5, 6}, {2, 3}} {
		if err := f.finish(window); err != nil {
			t.Fatal(err)
		}
	}
	if want := []int64{2, 4}; !slices.Equal(positions, want) {
		t.Errorf("positions %v, want %v", positions, want)
	}
}
