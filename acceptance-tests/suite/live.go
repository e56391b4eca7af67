package suite

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"airbyte-sap/acceptance-tests/platform"
)

const (
	// maxStreams is how many streams are read without being named. A BW catalog can hold thousands.
	maxStreams = 10
	// smallStream is a number of rows that may all change, or share a watermark, on a real system.
	smallStream = 100
)

// Live is a run against a real system. It only reads, and sends no config but the user's.
type Live struct {
	Config []byte
	// Streams are the streams to read; none means all.
	Streams []string
	// Subscribe names the BW streams that may be read incrementally, which can start a subscription.
	Subscribe []string
	// MaxRecords ends each read, since the suite holds its records in memory.
	MaxRecords int
}

// Run tests each stream apart, and reports each test as it ends.
func (l Live) Run(ctx context.Context, launcher platform.Launcher, report func(Outcome)) {
	r := newRunner(ctx, launcher, &l, report)
	c := Case{Config: l.Config, Status: "succeed"}
	// Each further try of a rejected password would bring the SAP user closer to being locked.
	for _, c.Kind = range []string{"spec", "connection", "discovery"} {
		if !r.run(ctx, c) {
			return
		}
	}
	streams, err := l.choose(r.discovered[string(l.Config)].Streams)
	if err != nil {
		r.conclude("streams", "", err)
		return
	}
	for _, s := range streams {
		if ctx.Err() != nil {
			return
		}
		c := Case{Config: l.Config, Name: s.Name, Streams: []platform.Select{{Stream: s.Name, Mode: platform.FullRefreshOverwrite}}}
		if c.Kind = "basic_read"; !r.run(ctx, c) {
			continue
		}
		c.Kind = "full_refresh"
		r.run(ctx, c)
		if !s.Incremental() {
			continue
		}
		c.Kind, c.Streams[0].Mode = "incremental", platform.IncrementalAppend
		// The catalog does not show which kind of delta a BW stream has, so each needs consent.
		// Resuming from the start would replace the new subscription with yet another.
		if slices.Contains(s.DefaultCursorField, "_ab_cdc_cursor") {
			c.SkipResume = true
			if !slices.Contains(l.Subscribe, s.Name) {
				c.Bypass = "it may start a subscription in SAP; allow that with --subscribe " + s.Name
			}
		}
		r.run(ctx, c)
	}
}

func (l Live) choose(discovered []platform.Stream) ([]platform.Stream, error) {
	var names []string
	for _, s := range discovered {
		names = append(names, s.Name)
	}
	some := strings.Join(names[:min(len(names), 2*maxStreams)], ", ")
	named := slices.Concat(l.Streams, l.Subscribe)
	for _, name := range named {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("there is no stream %q; discover found %d, such as %s", name, len(names), some)
		}
	}
	if len(l.Streams) > 0 {
		return slices.DeleteFunc(slices.Clone(discovered), func(s platform.Stream) bool { return !slices.Contains(named, s.Name) }), nil
	}
	if len(names) > maxStreams {
		return nil, fmt.Errorf("choose with --streams among the %d streams, such as %s", len(names), some)
	}
	return discovered, nil
}
