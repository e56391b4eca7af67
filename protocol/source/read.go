package source

import (
	"context"

	"golang.org/x/sync/errgroup"

	"airbyte-sap/protocol/airbyte"
	"airbyte-sap/protocol/failure"
)

// read runs the streams side by side. One stream's failure leaves the others to finish.
func (r *runner) read(ctx context.Context, src Source) error {
	requests, err := loadCatalog(r.command.catalog)
	if err != nil {
		return err
	}
	if r.command.state != "" {
		if err := loadStates(r.command.state, requests); err != nil {
			return err
		}
	}
	var streams errgroup.Group
	streams.SetLimit(src.Concurrency())
	for _, req := range requests {
		if ctx.Err() != nil {
			break
		}
		streams.Go(func() error { return r.readStream(ctx, src, req) })
	}
	if streams.Wait() != nil {
		return errReported
	}
	return ctx.Err()
}

func (r *runner) readStream(ctx context.Context, src Source, req ReadRequest) error {
	out := newOutput(r.w, req, r.log)
	out.status(airbyte.Started)
	stop := out.progress.start()
	err := failure.Guard(func() error { return src.Read(ctx, req, out) })
	stop()
	if err != nil {
		out.settle(false)
		r.w.fail(failure.In("Stream "+req.Stream, interrupted(ctx, err)), &out.stream)
		out.status(airbyte.Incomplete)
		return err
	}
	out.running()
	out.settle(true)
	out.progress.finish()
	out.status(airbyte.Complete)
	return nil
}
