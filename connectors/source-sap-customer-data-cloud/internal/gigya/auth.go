package gigya

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"net/url"

	"github.com/golang-jwt/jwt/v5"
)

// Credentials prove who calls. They are asked anew for each try of each request.
type Credentials interface {
	// authorize adds its fields to the form, or returns a bearer token.
	authorize(ctx context.Context, c *Client, form url.Values) (bearer string, err error)
	// discard learns that SAP no longer takes a bearer token.
	discard(bearer string)
}

// uncached is for credentials that keep no token.
type uncached struct{}

func (uncached) discard(string) {}

// ApplicationKey sends a key and its secret in each form.
type ApplicationKey struct {
	uncached
	UserKey, Secret string
}

func (k ApplicationKey) authorize(_ context.Context, _ *Client, form url.Values) (string, error) { //nolint:unparam // the interface asks for it
	form.Set("userKey", k.UserKey)
	form.Set("secret", k.Secret)
	return "", nil
}

// SignedJWT signs a token for each try, since SAP takes each only once.
type SignedJWT struct {
	uncached
	UserKey string
	Key     *rsa.PrivateKey
}

func (s SignedJWT) authorize(_ context.Context, c *Client, _ url.Values) (string, error) {
	// By SAP's clock, so that after one refusal a wrong clock of ours does no harm.
	token := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{IssuedAt: jwt.NewNumericDate(c.Now()), ID: rand.Text()})
	token.Header["kid"] = s.UserKey
	return token.SignedString(s.Key)
}

// MutualTLS adds nothing to a request: the connection's certificate speaks for it.
type MutualTLS struct{ uncached }

func (MutualTLS) authorize(context.Context, *Client, url.Values) (string, error) { return "", nil }
