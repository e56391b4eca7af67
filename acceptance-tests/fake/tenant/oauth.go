package tenant

import (
	"fmt"
	"net/http"
)

// RevokeTokens makes every access token issued so far fail with 403025.
func (t *Tenant) RevokeTokens() {
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.tokens)
}

func (t *Tenant) serveToken(w http.ResponseWriter, c *call) {
	now := t.Now()
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Date", now.Format(http.TimeFormat))
	if status, problem := checkGrant(c); problem != "" {
		description := "The token request was refused."
		if c.opts.EchoInput {
			description += " " + echo(c)
		}
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, `{"error":%q,"error_description":%s}`, problem, quote(description))
		return
	}
	token := Planted + "-access-" + hexID("token", c.id())
	t.mu.Lock()
	t.tokens[token] = now.Add(c.opts.TokenLife)
	t.mu.Unlock()
	life := fmt.Sprintf(`,"expires_in":%d`, int(c.opts.TokenLife.Seconds()))
	if c.opts.OmitExpiresIn {
		life = ""
	}
	_, _ = fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer"%s}`, token, life)
}

// checkGrant gives the status and the RFC 6749 error of a bad token request.
func checkGrant(c *call) (int, string) {
	namespace, domain, isSAP := sapHost(c.Host)
	issues := namespace == c.opts.TokenHost || c.opts.TokenHost == "" && (namespace == "oauth2" || namespace == "accounts")
	resource := c.Form.Get("resource")
	switch {
	case isSAP && !issues:
		return http.StatusNotFound, "not_found"
	case !c.isForm, isSAP && c.http.TLS == nil:
		return http.StatusBadRequest, "invalid_request"
	case c.Form.Get("grant_type") != "client_credentials":
		return http.StatusBadRequest, "unsupported_grant_type"
	case isSAP && domain != c.opts.domain(), c.Header.Get("Authorization") != "",
		c.Form.Get("client_id") != c.opts.UserKey, c.Form.Get("client_secret") != c.opts.Secret:
		return http.StatusUnauthorized, "invalid_client"
	case resource != "https://api.gigya.com" && (resource != "" || c.opts.RequireResource):
		return http.StatusBadRequest, "invalid_target"
	}
	return http.StatusOK, ""
}
