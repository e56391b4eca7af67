package extract

import (
	"cmp"
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"airbyte-sap/protocol/failure"
)

// each calls f for all items, a few at a time, and returns the first error.
func each[T any](ctx context.Context, workers int, items []T, f func(i int, item T) error) error {
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for i, item := range items {
		if failed.Err() == nil {
			group.Go(func() error { return failure.Guard(func() error { return f(i, item) }) })
		}
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

// memo computes each key's value once, and keeps a failure too: all streams of a run ask the same.
type memo[K comparable, V any] struct{ results sync.Map }

type result[V any] struct {
	ready chan struct{}
	value V
	err   error
}

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	entry, known := m.results.LoadOrStore(key, &result[V]{ready: make(chan struct{})})
	r := entry.(*result[V])
	if !known {
		r.err = failure.Guard(func() (err error) {
			r.value, err = compute()
			return err
		})
		close(r.ready)
	}
	<-r.ready
	return r.value, r.err
}
