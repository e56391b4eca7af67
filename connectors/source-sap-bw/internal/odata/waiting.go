package odata

import (
	"fmt"
	"log/slog"
	"sync"
	"time"
)

const waitingLogEvery = 30 * time.Second

// waiting says in the log that SAP, and not the connector, is taking its time.
type waiting struct {
	began time.Time
	stop  func()
}

func startWaiting(log *slog.Logger, number int) *waiting {
	w, done := &waiting{began: time.Now()}, make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-time.After(waitingLogEvery):
				log.Info(fmt.Sprintf("SAP has been preparing package %d for %s", number, w.elapsed().Round(time.Second)))
			case <-done:
				return
			}
		}
	})
	w.stop = sync.OnceFunc(func() {
		close(done)
		running.Wait()
	})
	return w
}

func (w *waiting) elapsed() time.Duration { return time.Since(w.began) }
