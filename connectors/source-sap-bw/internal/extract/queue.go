package extract

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"time"

	"airbyte-sap/connectors/source-sap-bw/internal/odata"
	"airbyte-sap/connectors/source-sap-bw/internal/selection"
	"airbyte-sap/protocol/airbyte"
	"airbyte-sap/protocol/failure"
)

// validToken is wider than SAP's D20200826154617_000019000, and safe in an address and a row id.
var validToken = regexp.MustCompile(`^[\w.-]{1,200}$`)

// queue reads SAP's delta queue: all rows at first, and from then on the changes.
func (r *reading) queue(ctx context.Context) error {
	if r.isKeyedQueue() && !r.req.Selected(airbyte.DeletedAt) {
		return failure.Config("The catalog lacks the column %s, without which deletes would pass for empty rows", airbyte.DeletedAt).
			Fix("Refresh the connection's schema, or make the catalog again.")
	}
	saved, err := r.loadState()
	if err != nil {
		return err
	}
	before, err := r.client.DeltaLinks(ctx, r.set)
	if err != nil {
		return err
	}
	var position queueState
	if saved == nil {
		position, err = r.init(ctx, before)
	} else {
		position, err = r.changes(ctx, *saved.Queue, before)
	}
	if err != nil {
		return err
	}
	if !validToken.MatchString(position.Token) {
		return failure.System("SAP's delta token %q has an unknown form", position.Token).Fix("Report this with the log.")
	}
	return r.save(state{Queue: &position})
}

func indexOf(links []odata.DeltaLink, token string) int {
	return slices.IndexFunc(links, func(l odata.DeltaLink) bool { return l.Token == token })
}

// newest returns the last link that was not there before and is of the wanted kind.
func newest(links, before []odata.DeltaLink, isInit bool) odata.DeltaLink {
	for _, l := range slices.Backward(links) {
		if l.IsInit == isInit && indexOf(before, l.Token) < 0 {
			return l
		}
	}
	return odata.DeltaLink{}
}

// measured is the position at a token that SAP made just after began.
func measured(l odata.DeltaLink, began time.Time) queueState {
	position := queueState{Token: l.Token}
	if !l.Created().IsZero() {
		position.Zone = l.Created().Unix() - began.Unix()
	}
	return position
}

func (r *reading) init(ctx context.Context, before []odata.DeltaLink) (queueState, error) {
	if len(before) > 0 {
		r.out.Log.Warn("This init ends the subscription that SAP user " + r.client.Username + " has to this InfoProvider. " +
			"If another connection uses it, that one will stop: give each connection its own SAP user.")
	}
	bounds := r.filter().Bounds(r.columns)
	if len(r.key) > 0 {
		// The init's filter may bind the deltas, where it would hide deletes and rows that leave it.
		bounds = slices.DeleteFunc(bounds, func(b selection.Bound) bool { return !slices.Contains(r.key, b.Column) })
	}
	// So may its columns, and one that is deselected in Airbyte can be selected again without a new init.
	e := r.request(r.isOffered, bounds)
	e.Subscribe = true

	// The last package may lack its link. Our token is noted as early as SAP lists it, since one
	// that is listed later could be somebody else's.
	var listed odata.DeltaLink
	lookUp := func() error {
		links, err := r.client.DeltaLinks(ctx, r.set)
		listed = newest(links, before, true)
		return err
	}
	isFirst := true
	e.Package = func() error {
		if !isFirst {
			return nil
		}
		isFirst = false
		return lookUp()
	}
	began := r.client.Now()
	token, err := r.extract(ctx, e, r.images(false))
	switch {
	case err != nil:
	case token != "":
		listed = odata.DeltaLink{Token: token}
	case listed.Token == "":
		err = lookUp()
	}
	if err == nil && listed.Token == "" {
		err = failure.Transient("SAP sent all rows but no delta token, and lists none in %s", r.set.DeltaLinks).
			Fix("Run the sync again. If it lasts, look at the subscription in ODQMON, and check that nothing else uses this SAP user and service.")
	}
	return measured(listed, began), err
}

// changes reads from a saved token to the present. Row ids count from that token even across
// several deltas, so a replay of any reach gives each row the id that it had before.
func (r *reading) changes(ctx context.Context, position queueState, before []odata.DeltaLink) (queueState, error) {
	if err := r.verifySubscription(ctx, position.Token, before); err != nil {
		return position, err
	}
	if later := before[indexOf(before, position.Token)+1:]; len(later) > 0 {
		fetched := position.utc(later[0])
		if r.client.Now().Sub(fetched) > r.system.Retention {
			return position, failure.Config("Changes that an earlier attempt fetched on %s never reached the warehouse, and after delta_retention_hours (%g) SAP may have purged them",
				fetched.Format(time.RFC3339), r.system.Retention.Hours()).
				Fix("If ODQMON shows that SAP keeps them longer, raise delta_retention_hours. Otherwise " + startAgain)
		}
		r.out.Log.Info("Reading changes again that an earlier attempt fetched but did not deliver.")
	}
	r.origin = position.Token
	for hasResumed := false; ; {
		began, emitted := r.client.Now(), r.position
		reached, err := r.delta(ctx, position.Token, before)
		switch at := indexOf(before, reached.Token); {
		case err == nil && reached.Token == position.Token && r.position > emitted && position.Token != r.origin && len(r.key) == 0:
			// The next sync would bring these rows again, under ids that count from another token.
			return position, failure.Transient("SAP sent changes but no token that follows them").Fix("Run the sync again.")
		case err != nil || reached.Token == position.Token:
			return position, err
		case at >= 0 && (hasResumed || at < indexOf(before, position.Token)):
			return position, failure.System("SAP's delta after %s ends at the earlier token %s", position.Token, reached.Token).Fix("Report this with the log.")
		case at >= 0:
		case hasResumed || !position.utc(reached).Before(began.Add(-clockSlack)):
			return measured(reached, began), nil
		default:
			hasResumed = true // an attempt that broke off made it, and SAP did not list it then
		}
		// A replay may reach no further than the attempt that it repeats.
		position.Token = reached.Token
	}
}

// clockSlack is for the two clocks that count in whole seconds.
const clockSlack = 2 * time.Second

// utc is when SAP made a token.
func (q queueState) utc(l odata.DeltaLink) time.Time {
	return l.Created().Add(-time.Duration(q.Zone) * time.Second)
}

// delta reads the changes after a token, and returns the token that they end at.
func (r *reading) delta(ctx context.Context, from string, before []odata.DeltaLink) (odata.DeltaLink, error) {
	token, err := r.extract(ctx, odata.Extraction{Set: r.set, After: from}, r.images(true))
	// What SAP answers to a token that has just gone stale is not known, so it is checked again.
	links, listErr := r.client.DeltaLinks(ctx, r.set)
	if listErr == nil {
		if staleErr := r.verifySubscription(ctx, from, links); failure.Is(staleErr, failure.KindConfig) || err == nil {
			err = staleErr
		}
	}
	if err != nil || listErr != nil {
		return odata.DeltaLink{}, cmp.Or(err, listErr)
	}
	if token != "" {
		return odata.DeltaLink{Token: token}, nil
	}
	later := links[indexOf(links, from)+1:]
	switch made := newest(later, before, false); {
	case made.Token != "":
		return made, nil
	case len(later) == 0:
		return odata.DeltaLink{Token: from}, nil
	case len(later) > 1 && len(r.key) == 0:
		return odata.DeltaLink{}, failure.Config("SAP sent changes again without saying which of %d later tokens they reach, and a wrong guess would falsify sums", len(later)).
			Fix("To go on, " + startAgain)
	}
	return later[0], nil // with a key, changes that come twice do no harm
}

// verifySubscription stops a sync whose token SAP no longer honours. A new init would not remove
// the rows that were deleted meanwhile, so it is left to the user.
func (r *reading) verifySubscription(ctx context.Context, token string, links []odata.DeltaLink) error {
	at := indexOf(links, token)
	var problem string
	switch {
	case len(links) == 0:
		problem = "is gone"
	case at < 0:
		problem = "was taken over by another init, or SAP has purged the saved position"
	case slices.ContainsFunc(links[at+1:], func(l odata.DeltaLink) bool { return l.IsInit }):
		problem = "was taken over by another init"
	default:
		unsubscribed, err := r.client.IsUnsubscribed(ctx, r.set)
		if !unsubscribed {
			return err
		}
		problem = "is gone"
	}
	return failure.Config("The delta subscription of SAP user %s, at token %s, %s", r.client.Username, token, problem).
		Fix("See that each connection has its own SAP user, and each incremental stream its own service. Then " + startAgain)
}
