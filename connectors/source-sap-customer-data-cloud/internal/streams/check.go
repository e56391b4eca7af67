package streams

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"airbyte-sap/connectors/internal/transport"
	"airbyte-sap/connectors/source-sap-customer-data-cloud/internal/gigya"
	"airbyte-sap/protocol/failure"
)

// Check fails when no stream of people can be read. It only names the streams that are forbidden,
// since the user may never select them.
func (s *Site) Check(ctx context.Context) (string, error) {
	ctx = transport.Impatient(ctx)
	var notes []string
	failed := map[string]error{}
	searchable := false
	for _, st := range s.streams() {
		err := st.probe(&reading{site: s, client: s.Client, stream: st}, ctx)
		switch {
		case err == nil:
			searchable = searchable || st.table != gigya.Table{}
		case errors.Is(err, errNoSuchType), !searchable && !gigya.IsDenied(err):
			return "", err
		default:
			failed[st.name] = err
			notes = append(notes, note("Stream "+st.name, err))
		}
	}
	if !searchable {
		return "", failed[accounts.name]
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(failed)), gigya.IsDenied) {
		notes = append(notes, "Leave such a stream unselected, or extend the application's permission group.")
	}
	if s.DetectDeletions && failed[accounts.name] == nil {
		notes = append(notes, s.deletionNotes(ctx, gigya.IsDenied(failed[auditLog.name]))...)
	}
	return strings.Join(notes, " "), nil
}

// note leaves out the advice of a denial, which is given once for all.
func note(what string, err error) string {
	if gigya.IsDenied(err) {
		return fmt.Sprintf("%s cannot be read: %v.", what, failure.From(err).Cause)
	}
	return fmt.Sprintf("%s cannot be read: %v", what, failure.From(err))
}

func (s *Site) deletionNotes(ctx context.Context, auditDenied bool) (notes []string) {
	feedErr := s.Client.ProbeFeed(ctx)
	if gigya.IsDenied(feedErr) {
		notes = append(notes, fmt.Sprintf("%s (%v.)", withoutFeed, failure.From(feedErr).Cause))
	} else if feedErr != nil {
		notes = append(notes, note("The change feed, which shows deletions,", feedErr))
	}
	if auditDenied {
		notes = append(notes, withoutAudit)
	}
	if auditDenied && gigya.IsDenied(feedErr) {
		notes = append(notes, withoutBoth)
	}
	return notes
}

func (r *reading) probeTable(ctx context.Context) error {
	return r.client.Probe(ctx, r.query(), r.stream.key[0])
}

func (r *reading) probeAudit(ctx context.Context) error {
	return r.client.Probe(ctx, r.lastDay(), r.stream.key[0])
}

func (r *reading) probeDataStore(ctx context.Context) error {
	if err := r.findDataStoreType(ctx); err != nil {
		return err
	}
	return r.probeTable(ctx)
}

func (r *reading) probeConsents(ctx context.Context) error {
	_, err := r.client.ConsentStatements(ctx)
	return err
}

func (r *reading) probeSchema(ctx context.Context) error {
	_, err := r.client.SchemaFields(ctx)
	return err
}
