package suite

import (
	"context"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"airbyte-sap/acceptance-tests/platform"
)

// resumeSamples is how many of a read's earlier checkpoints are resumed from.
const resumeSamples = 4

func (r *runner) testIncremental(ctx context.Context, c Case) (string, error) {
	catalog, first, err := r.firstRead(ctx, c, platform.IncrementalAppend)
	if err != nil {
		return "", err
	}
	second, err := r.read(ctx, c, catalog, platform.StateFile(first.States))
	if err != nil {
		return "", fmt.Errorf("read from the last state: %w", err)
	}
	var p problems
	for _, s := range catalog.Streams {
		name := s.Stream.Name
		if len(s.Cursor()) == 0 {
			p.addf("%s has no cursor", name)
		}
		// On a real system, a small stream may change wholly between two reads.
		before, after := len(first.RecordsOf(name)), len(second.RecordsOf(name))
		if after >= before && (r.live == nil || before > smallStream) {
			p.addf("%s: %d records with no state, and %d from the last state", name, before, after)
		}
	}
	resumed := 0
	// Latest first: a read from the start may end the subscription that later checkpoints belong to.
	for _, i := range slices.Backward(sample(len(first.States)-1, resumeSamples)) {
		if c.SkipResume {
			break
		}
		result, err := r.read(ctx, c, catalog, platform.StateFile(first.States[:i+1]))
		if err != nil {
			p.addf("read from checkpoint %d: %v", i+1, err)
			break
		}
		r.wantAll(&p, catalog, first.Records[first.States[i].RecordsBefore:], result.Records,
			fmt.Sprintf("records after checkpoint %d are lost when a read resumes from it", i+1))
		resumed++
	}
	return fmt.Sprintf("%d records, then %d; resumed from %d earlier checkpoints", len(first.Records), len(second.Records), resumed), p.err()
}

// sample returns at most n indexes below length, evenly spread from the first to the last.
func sample(length, n int) []int {
	var indexes []int
	for i := range min(length, n) {
		indexes = append(indexes, i*(length-1)/max(min(length, n)-1, 1))
	}
	return indexes
}

func (r *runner) testFutureState(ctx context.Context, c Case) (string, error) {
	catalog, err := r.catalog(ctx, c, platform.IncrementalAppend)
	if err != nil {
		return "", err
	}
	result, err := r.read(ctx, c, catalog, c.FutureState)
	if err != nil {
		return "", err
	}
	var p problems
	for _, s := range catalog.Streams {
		name := s.Stream.Name
		if n := len(result.RecordsOf(name)); n > 0 {
			p.addf("%s gave %d records from a state in the future", name, n)
		}
		// A read that succeeded has a STATE for each stream.
		states := result.StatesOf(name)
		for _, field := range s.Cursor() {
			value := gjson.GetBytes(states[len(states)-1].Stream.State, "@dig:"+gjson.Escape(field)+"|0")
			if problem := s.Stream.Misfit(s.Cursor(), value); value.Type == gjson.Null || problem != "" {
				p.addf("%s: the state must hold %s, in that column's type", name, field)
			}
		}
	}
	return "", p.err()
}
