package source

import (
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

const progressEvery = 10 * time.Second

// progress counts a stream's rows and logs them.
type progress struct {
	log                       *slog.Logger
	began                     time.Time
	rows, expected, announced atomic.Int64
}

// add counts rows, and reports the expected total if it is news.
func (p *progress) add(rows int) (expected int64, changed bool) {
	p.rows.Add(int64(rows))
	expected = p.expected.Load()
	return expected, p.announced.Swap(expected) != expected
}

// start logs the progress at intervals until stop is called.
func (p *progress) start() (stop func()) {
	p.began = time.Now()
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		ticker := time.NewTicker(progressEvery)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				p.log.Info(p.describe())
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		running.Wait()
	}
}

func (p *progress) describe() string {
	rows, expected := p.rows.Load(), p.expected.Load()
	rate := float64(rows) / time.Since(p.began).Seconds()
	if rows == 0 || expected <= rows {
		return fmt.Sprintf("%d rows so far, %.0f rows/s", rows, rate)
	}
	left := time.Duration(float64(expected-rows)/rate) * time.Second
	return fmt.Sprintf("%d of about %d rows, %.0f rows/s, about %s left", rows, expected, rate, left)
}

func (p *progress) finish() {
	p.log.Info(fmt.Sprintf("Finished: %d rows in %s", p.rows.Load(), time.Since(p.began).Round(time.Millisecond)))
}
