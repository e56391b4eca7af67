package transport

import (
	"context"
	"fmt"
	"hash/fnv"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v4"

	"airbyte-sap/protocol/failure"
)

const (
	patientTries   = 8 // the waits between them add up to about a minute and a half
	impatientTries = 3
)

type impatientKey struct{}

// Impatient marks work that a person is waiting for, so that Retry gives up in seconds.
func Impatient(ctx context.Context) context.Context {
	return context.WithValue(ctx, impatientKey{}, true)
}

// IsImpatient reports whether a person is waiting.
func IsImpatient(ctx context.Context) bool { return ctx.Value(impatientKey{}) != nil }

// Final stops Retry from trying again after a transient failure. It passes nil through.
func Final(err error) error { return backoff.Permanent(err) }

// Retry calls try until it succeeds, fails in a way that is not transient, or has used up its tries.
func Retry(ctx context.Context, log *slog.Logger, try func() error) error {
	tries := uint64(patientTries)
	if IsImpatient(ctx) {
		tries = impatientTries
	}
	waits := jittered{backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(time.Second), backoff.WithMultiplier(2), backoff.WithMaxInterval(30*time.Second),
		backoff.WithMaxElapsedTime(0), backoff.WithRandomizationFactor(0))}
	return backoff.RetryNotify(func() error {
		err := try()
		if err != nil && !failure.Is(err, failure.KindTransient) {
			return backoff.Permanent(err)
		}
		return err
	}, backoff.WithContext(backoff.WithMaxRetries(waits, tries-1), ctx), func(err error, wait time.Duration) {
		log.Warn(fmt.Sprintf("%v. Trying again in %s.", failure.From(err).Cause, wait.Round(100*time.Millisecond)))
	})
}

type jittered struct{ backoff.BackOff }

func (j jittered) NextBackOff() time.Duration { return Jitter(j.BackOff.NextBackOff()) }

// Jitter returns between 0.75 and 1.25 times d. It draws on the clock's nanoseconds, which differ
// between clients yet repeat in virtual time, so that a simulation replays.
func Jitter(d time.Duration) time.Duration {
	h := fnv.New32a()
	fmt.Fprint(h, time.Now().UnixNano())
	return time.Duration(float64(d) * (0.75 + float64(h.Sum32()%1000)/2000))
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// RetryAfter is the wait that a reply asks for, or 0. A date is read by the server's own clock.
func RetryAfter(header http.Header) time.Duration {
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	until, untilErr := http.ParseTime(header.Get("Retry-After"))
	now, nowErr := http.ParseTime(header.Get("Date"))
	if untilErr != nil || nowErr != nil {
		return 0
	}
	return max(0, until.Sub(now))
}
