package tenant

import (
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Auth is a way to authenticate.
type Auth string

// The ways to authenticate. A request with no credential has the blank one.
const (
	AuthSecret Auth = "secret"
	AuthOAuth  Auth = "oauth2"
	AuthJWT    Auth = "jwt"
	AuthMTLS   Auth = "mtls"
)

const maxSkew = 2 * time.Minute

func authOf(r *http.Request) Auth {
	switch header := r.Header.Get("Authorization"); {
	case strings.Count(header, ".") == 2:
		return AuthJWT
	case header != "":
		return AuthOAuth
	case r.Form.Has("userKey") || r.Form.Has("secret"):
		return AuthSecret
	case r.TLS != nil && len(r.TLS.PeerCertificates) > 0:
		return AuthMTLS
	}
	return ""
}

func (t *Tenant) authenticate(c *call) reply {
	switch c.Form.Get("apiKey") {
	case c.opts.APIKey:
	case "":
		return failure(codeMissing, "Missing required parameter: apiKey")
	default:
		return failure(codeBadAPIKey, "")
	}
	switch c.Auth {
	case AuthSecret:
		return checkSecret(c)
	case AuthMTLS:
		return checkCertificate(c, t.now())
	case AuthOAuth, AuthJWT:
		token, ok := strings.CutPrefix(c.Header.Get("Authorization"), "Bearer ")
		switch {
		case !ok || c.Form.Has("userKey") || c.Form.Has("secret"):
			return failure(codeBadRequest, "Authorization takes a Bearer token, and then no userKey or secret")
		case c.Auth == AuthJWT:
			return t.checkJWT(c, token)
		case !t.now().Before(t.tokens[token]):
			return failure(codeBadToken, "")
		}
		return reply{}
	}
	return failure(codeDenied, "The call has no credentials")
}

func checkSecret(c *call) reply {
	switch {
	case c.Form.Get("userKey") == "" || c.Form.Get("secret") == "":
		return failure(codeMissing, "Missing required parameter: userKey or secret")
	case c.Form.Get("userKey") != c.opts.UserKey:
		return failure(codeUnknownUser, "The supplied userkey was not found")
	case c.Form.Get("secret") != c.opts.Secret:
		return failure(codeBadSecret, "")
	}
	return reply{}
}

func checkCertificate(c *call, now time.Time) reply {
	roots := x509.NewCertPool()
	if c.opts.Identity != nil {
		roots.AddCert(c.opts.Identity.Certificate)
	}
	_, err := c.http.TLS.PeerCertificates[0].Verify(x509.VerifyOptions{
		Roots: roots, CurrentTime: now, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	if err != nil {
		return failure(codeUnknownUser, "The client certificate is not trusted")
	}
	return reply{}
}

// checkJWT uses no JWT library, so that it shares no mistake with a client that does.
func (t *Tenant) checkJWT(c *call, token string) reply {
	var parts [3][]byte
	for i, part := range strings.Split(token, ".") {
		var err error
		if parts[i], err = base64.RawURLEncoding.DecodeString(part); err != nil {
			return failure(codeBadRequest, "The JWT is not base64url")
		}
	}
	header, claims := gjson.ParseBytes(parts[0]), gjson.ParseBytes(parts[1])
	issued, nonce := claims.Get("iat"), claims.Get("jti").Str
	digest := sha256.Sum256([]byte(token[:strings.LastIndex(token, ".")]))
	switch {
	case header.Get("alg").Str != "RS256" || header.Get("typ").Str != "JWT" || issued.Type != gjson.Number || nonce == "":
		return failure(codeBadRequest, "The JWT needs alg RS256, typ, iat and jti")
	case header.Get("kid").Str != c.opts.UserKey:
		return failure(codeUnknownUser, "The supplied userkey was not found")
	case c.opts.Identity == nil || rsa.VerifyPKCS1v15(&c.opts.Identity.Key.PublicKey, crypto.SHA256, digest[:], parts[2]) != nil:
		return failure(codeBadSignature, "")
	case t.now().Sub(time.Unix(issued.Int(), 0)).Abs() > maxSkew:
		return failure(codeExpired, "")
	case t.nonces[nonce]:
		return failure(codeNonceReused, "")
	}
	t.nonces[nonce] = true
	return reply{}
}
