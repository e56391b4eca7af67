package gigya

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"airbyte-sap/connectors/internal/transport"
)

const (
	slowestRate    = 0.5 // searches a second
	longestPause   = time.Minute
	longestAsked   = 4 * time.Minute // a cursor dies after five
	recoveryEvery  = 10 * time.Second
	recoveryFactor = 1.1
)

// budget paces all requests of the process evenly, because the site's live logins draw on the
// same limit. After a refusal it pauses, halves the pace, and recovers slowly.
type budget struct {
	slots, turn chan struct{}
	limiter     *rate.Limiter
	ceiling     rate.Limit

	mu      sync.Mutex
	limit   rate.Limit    // the limiter takes it up between requests
	pause   time.Duration // the last one, if nothing has succeeded since
	resume  time.Time
	changed time.Time
}

func newBudget(perSecond float64, concurrent int) *budget {
	ceiling := rate.Limit(perSecond)
	return &budget{slots: make(chan struct{}, concurrent), turn: make(chan struct{}, 1), limiter: rate.NewLimiter(ceiling, 1), ceiling: ceiling, limit: ceiling}
}

func acquire(ctx context.Context, places chan struct{}) error {
	select {
	case places <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *budget) enter(ctx context.Context) error { return acquire(ctx, b.slots) }
func (b *budget) leave()                          { <-b.slots }

// pace returns when the next request may leave. Requests pass one at a time, and authorize comes
// after any pause, so that no token grows stale in the queue and no wait for one bunches requests.
func (b *budget) pace(ctx context.Context, authorize func() error) error {
	if err := acquire(ctx, b.turn); err != nil {
		return err
	}
	defer func() { <-b.turn }()
	for {
		if paused := b.paused(); paused > 0 {
			if err := transport.Sleep(ctx, paused); err != nil {
				return err
			}
		}
		if err := authorize(); err != nil {
			return err
		}
		b.mu.Lock()
		b.limiter.SetLimit(b.limit)
		b.mu.Unlock()
		if err := b.limiter.Wait(ctx); err != nil || b.paused() <= 0 {
			return err
		}
	}
}

func (b *budget) paused() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	return time.Until(b.resume)
}

// slowDown takes note of a refusal, and returns when requests will go on.
func (b *budget) slowDown(asked time.Duration, log *slog.Logger) time.Time {
	b.mu.Lock()
	now := time.Now()
	isNews := !now.Before(b.resume) // requests that were in flight together count once
	if isNews {
		b.pause = min(max(2*b.pause, time.Second), longestPause)
		b.resume = now.Add(max(transport.Jitter(b.pause), min(asked, longestAsked)))
		b.changed = b.resume
		b.limit = max(b.limit/2, min(slowestRate, b.ceiling))
	}
	resume, limit := b.resume, b.limit
	b.mu.Unlock()
	if isNews {
		log.Warn(fmt.Sprintf("SAP's rate limit was reached. All streams pause for %s, then go on at %.1f searches a second.",
			resume.Sub(now).Round(100*time.Millisecond), float64(limit)))
	}
	return resume
}

func (b *budget) succeeded() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pause = 0
	if b.limit < b.ceiling && time.Since(b.changed) >= recoveryEvery {
		b.limit, b.changed = min(b.limit*recoveryFactor, b.ceiling), time.Now()
	}
}
