package streams

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"airbyte-sap/connectors/source-sap-customer-data-cloud/internal/gigya"
	"airbyte-sap/protocol/failure"
)

// span is a half-open stretch of time, in epoch milliseconds.
type span struct{ from, to int64 }

// sweep reads a span in windows, side by side, each with its own cursor. Only the end of the
// unbroken run of finished windows is a position, so none depends on the order of SAP's rows.
type sweep struct {
	span
	// total is about how many rows it has, or gigya.Unknown.
	total int64
	// beside, if set, takes the first lane. besideDone follows it, never at the same time as reached.
	beside     func(context.Context) error
	besideDone func() error
	query      func(span) gigya.Query
	// cuts returns ascending ends for the next windows of what is left, at least one. They are only
	// a hint: a bad one costs speed, never rows.
	cuts func(ctx context.Context, left span) ([]int64, error)
	// reached is told each new position, one call at a time.
	reached func(position int64) error
}

func (r *reading) sweep(ctx context.Context, s sweep) error {
	lanes, ctx := errgroup.WithContext(ctx)
	lanes.SetLimit(r.client.Concurrent)
	done := newFrontier(s.from, s.reached)
	inLane := func(read, finish func() error) {
		lanes.Go(func() error {
			return failure.Guard(func() error {
				if err := read(); err != nil {
					return err
				}
				return done.locked(finish)
			})
		})
	}
	if s.beside != nil {
		inLane(func() error { return s.beside(ctx) }, s.besideDone)
	}
	var err error
	for left := s.span; left.from < left.to && err == nil; {
		var cuts []int64
		cuts, err = r.nextCuts(ctx, s, left)
		for _, cut := range cuts {
			window := span{left.from, cut}
			left.from = cut
			inLane(func() error { return r.emit(ctx, s.query(window), nil) }, func() error { return done.finish(window) })
		}
		if err == nil {
			err = ctx.Err()
		}
	}
	// A lane's failure cancels the hint, and is the one to report.
	if laneErr := lanes.Wait(); laneErr != nil {
		return laneErr
	}
	return err
}

// nextCuts makes one window of what is left when a hint is not worth its search, or not to be had.
func (r *reading) nextCuts(ctx context.Context, s sweep, left span) ([]int64, error) {
	if s.total != gigya.Unknown && s.total <= int64(r.windowRows(s.total))+1 {
		return []int64{left.to}, nil
	}
	cuts, err := s.cuts(ctx, left)
	if gigya.IsQueryRefused(err) {
		r.out.Log.Warn(fmt.Sprintf("Reading on with one cursor and no checkpoint, since SAP would not sort the rows: %v.", failure.From(err).Cause))
		return []int64{left.to}, nil
	}
	return cuts, err
}

// frontier is the end of the unbroken run of finished windows.
type frontier struct {
	lock     chan struct{} // held while stdout blocks
	position int64
	ahead    map[int64]int64
	reached  func(int64) error
}

func newFrontier(start int64, reached func(int64) error) *frontier {
	return &frontier{lock: make(chan struct{}, 1), position: start, ahead: map[int64]int64{}, reached: reached}
}

func (f *frontier) locked(do func() error) error {
	f.lock <- struct{}{}
	defer func() { <-f.lock }()
	return do()
}

func (f *frontier) finish(window span) error {
	f.ahead[window.from] = window.to
	if window.from != f.position {
		return nil
	}
	for next, ok := f.ahead[f.position]; ok; next, ok = f.ahead[f.position] {
		delete(f.ahead, f.position)
		f.position = next
	}
	return f.reached(f.position)
}

// windowRows is the size of a window: ten pages, or five near the end so that the lanes finish
// together. It is one row short, since a full last page costs SAP's empty one after it.
func (r *reading) windowRows(left int64) int {
	pages := 10
	if left < int64(20*r.client.Concurrent*r.client.PageSize) {
		pages = 5
	}
	return min(pages*r.client.PageSize, gigya.MaxUncursored) - 1
}

// byTimestamp is a sweep over a field of epoch milliseconds.
func (r *reading) byTimestamp(field string, whole span, total int64, also ...gigya.Condition) sweep {
	s := sweep{span: whole, total: total, query: func(window span) gigya.Query {
		return r.query(gigya.Between(field, window.from, window.to), gigya.And(also...))
	}}
	s.cuts = func(ctx context.Context, left span) ([]int64, error) {
		sample, matching, err := r.client.Timestamps(ctx, s.query(left), field, gigya.MaxUncursored)
		if err != nil {
			return nil, err
		}
		return cutSample(left, sample, matching, r.windowRows(matching)), nil
	}
	return s
}

// cutSample cuts by rows and not by time, since most accounts of a real site changed lately or in one import.
func cutSample(left span, sample []int64, matching int64, step int) []int64 {
	isAll := int64(len(sample)) >= matching && (matching != gigya.Unknown || len(sample) < gigya.MaxUncursored)
	if !slices.IsSorted(sample) {
		slices.Sort(sample)
		if !isAll {
			// Each value now stands for many rows, if SAP picked them evenly. It may not have.
			step = max(int(int64(step)*int64(len(sample))/max(matching, gigya.MaxUncursored)), step/8, 1)
		}
	}
	var cuts []int64
	for from := left.from; ; {
		first, _ := slices.BinarySearch(sample, from)
		i := first + step
		if i >= len(sample) && !isAll && len(cuts) > 0 {
			return cuts // the next sample goes on from here
		}
		if len(sample) == 0 || i >= len(sample) && isAll {
			return append(cuts, left.to)
		}
		// Rows that share a millisecond cannot be split, and get a window to themselves.
		from = min(max(sample[min(i, len(sample)-1)], from+1), left.to)
		if cuts = append(cuts, from); from == left.to {
			return cuts
		}
	}
}
