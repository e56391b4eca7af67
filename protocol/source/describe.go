package source

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"airbyte-sap/protocol/airbyte"
	"airbyte-sap/protocol/failure"
)

// check exits 0 even when the connection fails: that is an answer, and Airbyte shows its message.
func (r *runner) check(ctx context.Context) error {
	status := airbyte.ConnectionStatus{Status: "SUCCEEDED"}
	src, err := r.open()
	if err == nil {
		status.Message, err = src.Check(ctx)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		status = airbyte.ConnectionStatus{Status: "FAILED", Message: failure.From(err).Error()}
	}
	status.Message = r.w.text(status.Message)
	return r.w.message(airbyte.Message{Type: "CONNECTION_STATUS", ConnectionStatus: &status})
}

func (r *runner) discover(ctx context.Context, src Source) error {
	streams, err := src.Discover(ctx)
	if err != nil {
		return err
	}
	return r.w.message(airbyte.Message{Type: "CATALOG", Catalog: &airbyte.Catalog{Streams: streams}})
}

func (r *runner) catalog(ctx context.Context, src Source) error {
	streams, err := src.Discover(ctx)
	if err != nil {
		return err
	}
	if streams, err = pick(streams, splitList(r.command.streams)); err != nil {
		return err
	}
	var catalog airbyte.ConfiguredCatalog
	for _, s := range streams {
		catalog.Streams = append(catalog.Streams, s.Configure(r.command.fullRefresh))
	}
	text, err := json.Marshal(catalog, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return r.w.send(entry{line: append(text, '\n')})
}

// pick keeps the named streams, or all when none is named.
func pick(streams []airbyte.Stream, names []string) ([]airbyte.Stream, error) {
	if len(names) == 0 {
		return streams, nil
	}
	var offered []string
	for _, s := range streams {
		offered = append(offered, s.Name)
	}
	for _, name := range names {
		if _, ok := spelling(offered, name); !ok {
			return nil, failure.Config("--streams names %q, which this source does not offer", name).
				Fix("Choose from: %s.", strings.Join(offered, ", "))
		}
	}
	return slices.DeleteFunc(streams, func(s airbyte.Stream) bool {
		_, ok := spelling(names, s.Name)
		return !ok
	}), nil
}
