package extract

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"airbyte-sap/connectors/source-sap-bw/internal/odata"
	"airbyte-sap/protocol/failure"
)

// searchTime ends the search of a huge catalog well inside the nine minutes that Airbyte gives discover.
const searchTime = 6 * time.Minute

// directory finds the entity sets that may be ODPs. Where the catalog does not list a service's
// sets it looks into the service, and into the unlikely ones only when it must.
type directory struct {
	client *odata.Client
	// hints are words that make a service a likely one.
	hints []string

	lists    memo[bool, *listing] // by whether the unlikely services were looked into
	metadata memo[string, []odata.Set]
}

// listing is the outcome of a search.
type listing struct {
	places []place
	// unseen services were not looked into, and broken ones did not answer.
	unseen   []odata.Service
	broken   []error
	timeLeft time.Duration
}

func (d *directory) sets(ctx context.Context, service string) ([]odata.Set, error) {
	return d.metadata.get(service, func() ([]odata.Set, error) { return d.client.Metadata(ctx, service) })
}

func (d *directory) likely(ctx context.Context) (*listing, error) {
	return d.lists.get(false, func() (*listing, error) {
		began := time.Now()
		services, err := d.client.Catalog(ctx)
		if err != nil {
			return nil, err
		}
		l := &listing{timeLeft: searchTime - time.Since(began)}
		var closed []odata.Service
		for _, s := range services {
			switch {
			case len(s.Sets) > 0:
				l.places = append(l.places, listedPlaces(s)...)
			case d.rank(s) < unlikely:
				closed = append(closed, s)
			default:
				l.unseen = append(l.unseen, s)
			}
		}
		return l, d.lookInto(ctx, l, closed)
	})
}

func (d *directory) complete(ctx context.Context) (*listing, error) {
	return d.lists.get(true, func() (*listing, error) {
		first, err := d.likely(ctx)
		if err != nil {
			return nil, err
		}
		l := &listing{places: slices.Clone(first.places), broken: slices.Clone(first.broken), timeLeft: first.timeLeft}
		return l, d.lookInto(ctx, l, slices.Clone(first.unseen))
	})
}

func listedPlaces(s odata.Service) (places []place) {
	for _, set := range s.Sets {
		p := place{s.Path, set}
		_, _, isKnownKind := p.odp()
		if isKnownKind || slices.ContainsFunc(s.Sets, func(other string) bool { return strings.EqualFold(other, "DeltaLinksOf"+set) }) {
			places = append(places, p)
		}
	}
	return places
}

const unlikely = 2

// rank orders services by how likely they are to hold an ODP, which nothing in the catalog marks.
func (d *directory) rank(s odata.Service) int {
	name := strings.ToUpper(odata.ServiceName(s.Path))
	about := name + " " + strings.ToUpper(s.Description)
	switch {
	case slices.ContainsFunc(d.hints, func(hint string) bool { return strings.Contains(about, hint) }):
		return 0
	case strings.HasPrefix(name, "Z") || strings.HasPrefix(name, "Y"): // the customers' namespace
		return 1
	case !s.IsSAPs:
		return unlikely
	}
	return unlikely + 1
}

func (d *directory) lookInto(ctx context.Context, l *listing, services []odata.Service) error {
	if len(services) > 100 {
		d.client.Log.Info(fmt.Sprintf("The catalog does not list the entity sets of %d services, so each is asked. "+
			"Setting service in each extract skips this search.", len(services)))
	}
	slices.SortStableFunc(services, func(a, b odata.Service) int { return d.rank(a) - d.rank(b) })
	deadline := time.Now().Add(l.timeLeft)
	defer func() { l.timeLeft = time.Until(deadline) }()
	limited, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	var mu sync.Mutex
	err := each(ctx, d.client.Workers, services, func(_ int, s odata.Service) error {
		sets, err := d.client.Glance(limited, s.Path)
		if failure.Is(err, failure.KindTransient) && d.rank(s) == 0 {
			sets, err = d.client.Metadata(limited, s.Path)
		}
		mu.Lock()
		defer mu.Unlock()
		switch {
		case errors.Is(err, odata.ErrLogon):
			return err
		case err != nil && limited.Err() != nil:
			l.unseen = append(l.unseen, s)
		case err != nil:
			l.broken = append(l.broken, err)
		}
		for _, set := range sets {
			if isODP(set) {
				l.places = append(l.places, place{s.Path, set.Name})
			}
		}
		return nil
	})
	slices.SortFunc(l.places, func(a, b place) int {
		return cmp.Or(cmp.Compare(a.title(), b.title()), cmp.Compare(a.String(), b.String()))
	})
	l.places = slices.Compact(l.places)
	slices.SortFunc(l.broken, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	return err
}

// gaps says what a search could not see, or is empty.
func (l *listing) gaps() string {
	var text string
	if len(l.broken) > 0 {
		text = fmt.Sprintf("%d services could not be read, the first because %v. ", len(l.broken), failure.From(l.broken[0]).Cause)
	}
	if len(l.unseen) > 0 {
		text += fmt.Sprintf("%d services were not looked into, for lack of time: name such a one as service in an extract. ", len(l.unseen))
	}
	return text
}
