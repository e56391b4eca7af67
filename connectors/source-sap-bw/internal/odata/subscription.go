package odata

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"airbyte-sap/connectors/internal/rows"
)

// DeltaLink is a position in the user's subscription to a set.
type DeltaLink struct {
	Token     string         `json:"DeltaToken"`
	CreatedAt jsontext.Value `json:"CreatedAt"`
	IsInit    bool           `json:"IsInitialLoad"`
}

func (d DeltaLink) size() int { return 130 + len(d.Token) + len(d.CreatedAt) }

// Created is when SAP made the token, in a time zone that it does not name, or zero if it does not say.
func (d DeltaLink) Created() time.Time {
	const layout = "D20060102150405"
	if t, err := time.Parse(layout, d.Token[:min(len(d.Token), len(layout))]); err == nil {
		return t
	}
	t, _ := parseInstant(d.CreatedAt)
	return t
}

// DeltaLinks lists the tokens of the user's subscription, oldest first. It changes nothing.
func (c *Client) DeltaLinks(ctx context.Context, set *Set) ([]DeltaLink, error) {
	return list[DeltaLink](ctx, c, set.Service, under(set.Service, set.DeltaLinks), c.retry)
}

// IsUnsubscribed reports whether SAP says that the user has no subscription. It knows that at
// once, while the tokens of an ended one stay listed for some minutes.
func (c *Client) IsUnsubscribed(ctx context.Context, set *Set) (unsubscribed bool, err error) {
	if set.Subscribed == "" {
		return false, nil
	}
	err = c.retry(ctx, func() error {
		return c.get(ctx, c.quickRequest(under(set.Service, set.Subscribed), maxMetadataBytes), func(r reply) error {
			return rows.Read(r.body, func(r *rows.Reader, _ string) error {
				// The flag is known to come inside an element named after the function only for XML.
				var d jsontext.Value
				err := r.Decode(&d)
				unsubscribed = unsubscribed || gjson.GetBytes(d, "SubscribedFlag").Type == gjson.False || gjson.GetBytes(d, "*.SubscribedFlag").Type == gjson.False
				return err
			})
		})
	})
	return unsubscribed, err
}
