package gigya

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"airbyte-sap/connectors/internal/transport"
	"airbyte-sap/protocol/failure"
)

const tokenMargin = time.Minute

type oauth struct {
	config  clientcredentials.Config
	conceal func(secret string)
	// cache holds the token, or nil. Taking it is the lock, which is held during a fetch.
	cache chan *oauth2.Token
}

// OAuth returns credentials that trade a client's secret for tokens. conceal learns each token.
func OAuth(clientID, clientSecret, tokenURL string, conceal func(secret string)) Credentials {
	o := &oauth{conceal: conceal, cache: make(chan *oauth2.Token, 1), config: clientcredentials.Config{
		ClientID: clientID, ClientSecret: clientSecret, TokenURL: tokenURL, AuthStyle: oauth2.AuthStyleInParams,
		EndpointParams: url.Values{"resource": {"https://api.gigya.com"}},
	}}
	o.cache <- nil
	return o
}

func (o *oauth) authorize(ctx context.Context, c *Client, _ url.Values) (bearer string, err error) {
	token := <-o.cache
	defer func() { o.cache <- token }()
	if token == nil || !token.Expiry.IsZero() && time.Until(token.Expiry) <= tokenMargin {
		if token, err = o.config.Token(context.WithValue(ctx, oauth2.HTTPClient, c.http)); err != nil {
			return "", failure.In("Getting an OAuth 2.0 token", tokenError(err))
		}
		o.conceal(token.AccessToken)
	}
	return token.AccessToken, nil
}

func (o *oauth) discard(bearer string) {
	token := <-o.cache
	if token != nil && token.AccessToken == bearer {
		token = nil
	}
	o.cache <- token
}

const checkTokenURL = "SAP also names https://accounts.<data center>.gigya.com/oauth2/token as its token address: " +
	"try that as credentials.token_url, or use the application key and secret."

func tokenError(err error) error {
	if known, ok := errors.AsType[*failure.Error](err); ok {
		return &failure.Error{Kind: known.Kind, Cause: known.Cause, Advice: known.Advice + " " + checkTokenURL}
	}
	refused, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return failure.Transient("the reply holds no token (%w)", err).Fix("Check client_id and client_secret. " + checkTokenURL)
	}
	// The body itself stays out of the message: it may repeat the request.
	status := refused.Response.StatusCode
	e := &Error{
		method: "oauth2/token", status: status, retryAfter: transport.RetryAfter(refused.Response.Header),
		code: gjson.GetBytes(refused.Body, "errorCode").Int(), callID: gjson.GetBytes(refused.Body, "callId").Str,
		message: strings.TrimSpace(refused.ErrorCode + " " + refused.ErrorDescription),
	}
	if e.isRateLimit() || status == http.StatusRequestTimeout || status >= http.StatusInternalServerError {
		return failure.Transient("%w", e).Fix(askSupport)
	}
	return failure.Config("%w", e).Fix("Check data_center, and copy client_id and client_secret again from Admin > Applications. " + checkTokenURL)
}
