package suite

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"airbyte-sap/acceptance-tests/platform"
)

// catalog configures the case's streams. If it names none, it takes all that support the mode.
func (r *runner) catalog(ctx context.Context, c Case, mode platform.Mode) (platform.Catalog, error) {
	streams, err := r.discover(ctx, c)
	if err != nil {
		return platform.Catalog{}, err
	}
	selection := c.Streams
	for _, s := range streams {
		if len(c.Streams) == 0 && slices.Contains(s.SupportedSyncModes, mode.Source) {
			selection = append(selection, platform.Select{Stream: s.Name, Mode: mode})
		}
	}
	if len(selection) == 0 {
		return platform.Catalog{}, fmt.Errorf("no stream supports %s", mode.Source)
	}
	return platform.Configure(streams, selection...)
}

// read runs a read that must succeed. On a real system it stops at the record limit, with a skip.
func (r *runner) read(ctx context.Context, c Case, catalog platform.Catalog, state []byte) (*platform.Result, error) {
	var faults platform.Faults
	records := 0
	if r.live != nil {
		faults = platform.Faults{Interrupt: platform.Kill, After: func(m platform.Message) bool {
			if m.Record != nil {
				records++
			}
			return records > r.live.MaxRecords
		}}
	}
	result := r.connector(c).Read(ctx, catalog, state, faults)
	if r.live != nil && records > r.live.MaxRecords && len(result.Errors) == 0 && r.sound(result) == nil {
		return result, skipped(fmt.Sprintf("stopped after %d sound records; raise --max-records to read to the end", r.live.MaxRecords))
	}
	return result, r.succeeded(result)
}

// firstRead reads the case's streams with no state. Each must have records, unless it may be empty.
func (r *runner) firstRead(ctx context.Context, c Case, mode platform.Mode) (platform.Catalog, *platform.Result, error) {
	catalog, err := r.catalog(ctx, c, mode)
	if err != nil {
		return catalog, nil, err
	}
	result, err := r.read(ctx, c, catalog, nil)
	if err != nil {
		return catalog, nil, err
	}
	if r.live != nil && len(result.Records) == 0 {
		return catalog, nil, skipped("the read succeeded, but the stream is empty")
	}
	var p problems
	for _, s := range catalog.Streams {
		if name := s.Stream.Name; len(result.RecordsOf(name)) == 0 && !slices.Contains(c.MayBeEmpty, name) {
			p.addf("%s gave no records", name)
		}
	}
	return catalog, result, p.err()
}

func (r *runner) testBasicRead(ctx context.Context, c Case) (string, error) {
	catalog, result, err := r.firstRead(ctx, c, platform.FullRefreshOverwrite)
	if err != nil {
		return "", err
	}
	var p problems
	r.wantAll(&p, catalog, c.Expected, result.Records, "expected records are missing")
	if err := errors.Join(p.err(), r.readOneField(ctx, c, catalog), r.readInvalidCatalog(ctx, c)); err != nil {
		return "", err
	}
	return summary(result), nil
}

// summary counts a read's records, and passes on what it warned of.
func summary(result *platform.Result) string {
	note, altered := fmt.Sprintf("%d records", len(result.Records)), 0
	for _, record := range result.Records {
		altered += len(record.Meta.Changes)
	}
	if altered > 0 {
		note += fmt.Sprintf(", %d values nulled", altered)
	}
	for _, log := range result.Logs {
		if log.Level == "WARN" {
			note += "\nwarning: " + log.Message
		}
	}
	return note
}

// readOneField deselects all but each stream's first column outside its key. A full refresh needs no key.
func (r *runner) readOneField(ctx context.Context, c Case, catalog platform.Catalog) error {
	c.Streams = nil
	for _, s := range catalog.Streams {
		var fields []string
		for name := range gjson.GetBytes(s.Stream.JSONSchema, "properties").ForEach {
			if fields = []string{name.Str}; !slices.Contains(slices.Concat(s.Key()...), name.Str) {
				break
			}
		}
		mode := platform.Mode{Source: s.SyncMode, Destination: s.DestinationSyncMode}
		c.Streams = append(c.Streams, platform.Select{Stream: s.Stream.Name, Mode: mode, Fields: fields})
	}
	if _, _, err := r.firstRead(ctx, c, platform.FullRefreshOverwrite); err != nil && !errors.As(err, new(skipped)) {
		return fmt.Errorf("with fields deselected: %w", err)
	}
	return nil
}

func (r *runner) readInvalidCatalog(ctx context.Context, c Case) error {
	stream := platform.Stream{Name: "no_such_stream", JSONSchema: []byte(`{"type":"object","properties":{"x":{}}}`), SupportedSyncModes: []string{"full_refresh"}}
	catalog := platform.Catalog{Streams: []platform.ConfiguredStream{{Stream: stream, SyncMode: "INVALID", DestinationSyncMode: "INVALID"}}}
	result := r.connector(c).Read(ctx, catalog, nil, platform.Faults{})
	if len(result.Errors) == 0 {
		return errors.New("an unknown stream with sync mode INVALID gave no ERROR trace")
	}
	return r.sound(result)
}

func (r *runner) testFullRefresh(ctx context.Context, c Case) (string, error) {
	catalog, first, err := r.firstRead(ctx, c, platform.FullRefreshOverwrite)
	if err != nil {
		return "", err
	}
	second, err := r.read(ctx, c, catalog, nil)
	if err != nil {
		return "", fmt.Errorf("second read: %w", err)
	}
	var p problems
	r.wantAll(&p, catalog, first.Records, second.Records, "records of the first read are not in the second")
	byTime := func(a, b platform.Record) int { return int(a.EmittedAt - b.EmittedAt) }
	if len(first.Records) > 0 && len(second.Records) > 0 &&
		byTime(slices.MinFunc(second.Records, byTime), slices.MaxFunc(first.Records, byTime)) <= 0 {
		p.addf("emitted_at did not advance from the first read to the second")
	}
	return fmt.Sprintf("%d records, then %d", len(first.Records), len(second.Records)), p.err()
}

// wantAll reports the records of want that are not in got: by key, or else by their whole data.
func (r *runner) wantAll(p *problems, catalog platform.Catalog, want, got []platform.Record, what string) {
	streams := map[string]platform.ConfiguredStream{}
	for _, s := range catalog.Streams {
		streams[s.Stream.Name] = s
	}
	type identity struct{ stream, row string }
	identify := func(record platform.Record) (id identity, keyed bool) {
		if s := streams[record.Stream]; len(s.Key()) > 0 {
			return identity{record.Stream, s.KeyOf(record)}, true
		}
		return identity{record.Stream, gjson.GetBytes(record.Data, `@pretty:{"sortKeys":true}`).Raw}, false
	}
	have := map[identity]int{}
	for _, record := range got {
		id, _ := identify(record)
		have[id]++
	}
	missing := map[string]int{}
	for _, record := range want {
		id, keyed := identify(record)
		if have[id] == 0 {
			missing[record.Stream]++
		} else if !keyed {
			have[id]-- // Equal rows without a key each count.
		}
	}
	for stream, n := range missing {
		// A real system loses a few rows between reads, and holds back those that have just changed.
		if r.live != nil && n <= 1+len(want)/100 {
			p.doubts = append(p.doubts, fmt.Sprintf("%d of %d %s. They may have changed meanwhile: run again at a quiet time.", n, len(want), what))
			continue
		}
		p.addf("%s: %d %s", stream, n, what)
	}
}
