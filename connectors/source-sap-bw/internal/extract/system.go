// Package extract turns InfoProviders into Airbyte streams: read in full, by a column delta, or
// from SAP's delta queue.
package extract

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"airbyte-sap/connectors/internal/transport"
	"airbyte-sap/connectors/source-sap-bw/internal/odata"
	"airbyte-sap/connectors/source-sap-bw/internal/selection"
	"airbyte-sap/protocol/airbyte"
	"airbyte-sap/protocol/failure"
	"airbyte-sap/protocol/source"
)

// Config is one entry of the config's extracts.
type Config struct {
	InfoProvider    string            `json:"infoprovider"`
	Name            string            `json:"name"`
	Service         string            `json:"service"`
	EntitySet       string            `json:"entity_set"`
	Columns         string            `json:"columns"`
	Filters         []selection.Range `json:"filters"`
	RowFilter       string            `json:"row_filter"`
	PrimaryKey      []string          `json:"primary_key"`
	Delta           DeltaConfig       `json:"delta_settings"`
	FullRefreshOnly bool              `json:"full_refresh_only"`
}

// DeltaConfig is a column delta, if it has columns.
type DeltaConfig struct {
	ID       string   `json:"ID"`
	Type     string   `json:"TYPE"`
	Operator string   `json:"OPERATOR"`
	Columns  []string `json:"COLUMNS"`
}

// stream is the extract's name in Airbyte. However the InfoProvider was typed, it is BW's spelling.
func (c Config) stream() string {
	w := parseWanted(c.InfoProvider)
	return cmp.Or(c.Name, w.name+w.suffix)
}

// Options apply to all extracts.
type Options struct {
	PackageSize       int
	DecimalsAsStrings bool
	// Retention is how long SAP keeps a delta that was fetched.
	Retention time.Duration
}

// System is a BW system as a source.Source.
type System struct {
	client    *odata.Client
	directory *directory
	extracts  []Config
	Options
}

// New returns a system with the given extracts, or with none, all that its catalog has.
func New(client *odata.Client, extracts []Config, o Options) (*System, error) {
	s := &System{client: client, extracts: extracts, Options: o, directory: &directory{client: client, hints: []string{"ODP"}}}
	taken := map[string]int{}
	for i, c := range extracts {
		if other, ok := taken[tableName(c.stream())]; ok {
			return nil, failure.Config("extracts[%d] and extracts[%d] would both fill the table %s", other, i, c.stream()).Fix("Give one of them another name.")
		}
		taken[tableName(c.stream())] = i
		s.directory.hints = append(s.directory.hints, strings.TrimPrefix(parseWanted(c.InfoProvider).name, "0"))
	}
	return s, nil
}

// Concurrency is the number of workers, since ODP hands out one provider's packages in sequence.
func (s *System) Concurrency() int { return s.client.Workers }

func (s *System) open(ctx context.Context, c Config) (*provider, error) {
	set, err := s.directory.find(ctx, c)
	if err != nil {
		return nil, err
	}
	return newProvider(c, set, s.DecimalsAsStrings)
}

// listed makes an extract of each ODP in a listing.
func listed(l *listing) []Config {
	extracts := make([]Config, len(l.places))
	for i, name := range streamNames(l.places) {
		p := l.places[i]
		extracts[i] = Config{InfoProvider: p.title(), Name: name, Service: p.service, EntitySet: p.set}
	}
	return extracts
}

// Discover describes the extracts. It reads only the catalog and $metadata.
func (s *System) Discover(ctx context.Context) ([]airbyte.Stream, error) {
	providers, err := s.providers(ctx)
	streams := make([]airbyte.Stream, len(providers))
	for i, p := range providers {
		streams[i] = p.describe()
		if p.whyFull != "" {
			s.client.Log.Info(p.stream() + ": " + p.whyFull)
		}
	}
	return streams, err
}

// answerTime is just inside the nine minutes after which Airbyte ends check and discover without a reason.
const answerTime = 8 * time.Minute

func (s *System) providers(ctx context.Context) (providers []*provider, err error) {
	limited, cancel := context.WithTimeout(transport.Impatient(ctx), answerTime)
	defer cancel()
	if len(s.extracts) == 0 {
		providers, err = s.everyProvider(limited)
	} else {
		providers = make([]*provider, len(s.extracts))
		err = each(limited, s.client.Workers, s.extracts, func(i int, c Config) (err error) {
			if providers[i], err = s.open(limited, c); errors.Is(err, odata.ErrLogon) {
				return err
			}
			return failure.In("Extract "+c.stream(), err)
		})
	}
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = failure.Config("SAP did not describe the InfoProviders within %s", answerTime).
			Fix("List the ones that you need in extracts, each with its service, or raise max_workers.")
	}
	if err != nil {
		return nil, err
	}
	return providers, nil
}

// everyProvider leaves out what is broken, so that it does not hide the rest.
func (s *System) everyProvider(ctx context.Context) ([]*provider, error) {
	l, err := s.directory.complete(ctx)
	if err != nil {
		return nil, err
	}
	providers := make([]*provider, len(l.places))
	err = each(ctx, s.client.Workers, listed(l), func(i int, c Config) error {
		set, err := s.directory.open(ctx, l.places[i])
		if set != nil {
			providers[i], err = newProvider(c, set, s.DecimalsAsStrings)
		}
		if err != nil && !errors.Is(err, odata.ErrLogon) {
			s.client.Log.Warn(fmt.Sprintf("%s is left out: %v", c.Name, failure.From(err)))
			return nil
		}
		return err
	})
	if providers = slices.DeleteFunc(providers, func(p *provider) bool { return p == nil }); err == nil && len(providers) == 0 {
		return nil, failure.Config("The service catalog offers no ODP that this user can read").Fix("%s", l.gaps()+generateIt)
	}
	if gaps := l.gaps(); gaps != "" {
		s.client.Log.Warn("Some ODPs may be missing. " + strings.TrimSpace(gaps))
	}
	return providers, err
}

// Check proves the logon, and each extract's provider, columns and filters. It extracts nothing.
func (s *System) Check(ctx context.Context) (string, error) {
	providers, err := s.providers(ctx)
	if err != nil {
		return "", err
	}
	if len(s.extracts) == 0 {
		note := fmt.Sprintf("The catalog offers %d ODPs.", len(providers))
		if i := slices.IndexFunc(providers, func(p *provider) bool { return slices.ContainsFunc(providers, p.sharesService) }); i >= 0 {
			note += " " + providers[i].stream() + ", for one: " + strings.Join(providers[i].notes(providers), " ")
		}
		return note, nil
	}
	var notes []string
	for _, p := range providers {
		if err := p.refuseIncremental(providers); err != nil {
			return "", failure.In("Extract "+p.stream(), err)
		}
		for _, note := range p.notes(providers) {
			notes = append(notes, p.stream()+": "+note)
		}
	}
	return strings.Join(notes, " "), nil
}

// Read reads one stream.
func (s *System) Read(ctx context.Context, req source.ReadRequest, out *source.Output) error {
	c, err := s.extract(ctx, req.Stream)
	if err != nil {
		return err
	}
	p, err := s.open(ctx, c)
	if err != nil {
		return err
	}
	r := newReading(s, p, req, out)
	if !req.Incremental {
		return r.full(ctx)
	}
	if p.whyFull != "" {
		return failure.Config("It cannot be read incrementally").Fix("%s", p.whyFull)
	}
	rivals, err := s.rivals(ctx, p)
	if err == nil {
		err = p.refuseIncremental(rivals)
	}
	if err != nil {
		return err
	}
	if p.hasQueue {
		for _, note := range p.notes(nil) {
			out.Log.Warn(note)
		}
		return r.queue(ctx)
	}
	return r.columnDelta(ctx)
}

// extract returns the settings of a stream.
func (s *System) extract(ctx context.Context, stream string) (Config, error) {
	named := func(c Config) bool { return strings.EqualFold(c.stream(), norm.NFC.String(stream)) }
	if i := slices.IndexFunc(s.extracts, named); i >= 0 {
		return s.extracts[i], nil
	}
	if len(s.extracts) > 0 {
		return Config{}, failure.Config("No extract has this name").Fix("Add it to extracts, or refresh the connection's schema.")
	}
	for _, search := range []func(context.Context) (*listing, error){s.directory.likely, s.directory.complete} {
		l, err := search(ctx)
		if err != nil {
			return Config{}, err
		}
		if all := listed(l); slices.ContainsFunc(all, named) {
			return all[slices.IndexFunc(all, named)], nil
		}
	}
	// It is gone, or has come to be in two places. Looking for it by name says which.
	return Config{InfoProvider: stream}, nil
}

// rivals returns the other extracts that might be on p's entity set. The rest are left alone, so
// that a broken one that nobody selected fails no sync.
func (s *System) rivals(ctx context.Context, p *provider) (rivals []*provider, err error) {
	for _, c := range s.extracts {
		if !p.hasQueue || c.stream() == p.stream() || len(c.matches([]place{{p.set.Service, p.set.Name}})) == 0 {
			continue
		}
		switch rival, err := s.open(ctx, c); {
		case err == nil:
			rivals = append(rivals, rival)
		case failure.Is(err, failure.KindTransient):
			return nil, err
		}
	}
	return rivals, nil
}
