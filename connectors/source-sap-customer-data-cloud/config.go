package customerdatacloud

import (
	"crypto/tls"
	"net/url"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"airbyte-sap/connectors/internal/transport"
	"airbyte-sap/connectors/source-sap-customer-data-cloud/internal/gigya"
	"airbyte-sap/protocol/failure"
	"airbyte-sap/protocol/source"
)

// config mirrors spec.json, which has the defaults and ranges.
type config struct {
	DataCenter             string      `json:"data_center"`
	APIKey                 string      `json:"api_key"`
	Credentials            credentials `json:"credentials"`
	StartDate              time.Time   `json:"start_date"`
	NestedFields           string      `json:"nested_fields"`
	DetectDeletions        bool        `json:"detect_deletions"`
	DataStoreTypes         []string    `json:"data_store_types"`
	BatchSize              int         `json:"batch_size"`
	MaxSearchesPerSecond   float64     `json:"max_searches_per_second"`
	MaxConcurrentSearches  int         `json:"max_concurrent_searches"`
	CursorSafetyLagSeconds int         `json:"cursor_safety_lag_seconds"`
	AuditSafetyLagSeconds  int         `json:"audit_safety_lag_seconds"`
	BaseURL                string      `json:"base_url"`
	CACertificate          string      `json:"ca_certificate"`
}

type credentials struct {
	AuthType          string `json:"auth_type"`
	UserKey           string `json:"user_key"`
	Secret            string `json:"secret"`
	ClientID          string `json:"client_id"`
	ClientSecret      string `json:"client_secret"`
	TokenURL          string `json:"token_url"`
	PrivateKey        string `json:"private_key"`
	ClientCertificate string `json:"client_certificate"`
	ClientKey         string `json:"client_key"`
}

func (c config) hosts() (hosts gigya.Hosts, err error) {
	hosts = gigya.Hosts{DataCenter: c.DataCenter, MutualTLS: c.Credentials.AuthType == "mtls"}
	switch {
	case c.BaseURL != "":
		hosts.Base, err = privateURL("base_url", c.BaseURL)
	case hosts.MutualTLS && c.DataCenter == "CN1":
		err = failure.Config("SAP names no host for mutual TLS in CN1").
			Fix("Ask SAP for it and set it as base_url, or use another auth_type.")
	}
	return hosts, err
}

// privateURL reads an address that credentials will go to.
func privateURL(key, text string) (*url.URL, error) {
	u, err := transport.ParseURL(key, text)
	if err == nil && transport.Exposed(u) {
		err = failure.Config("%s would send the credentials unencrypted", key).Fix("Use https://. Plain HTTP is only for this machine (127.0.0.1).")
	}
	return u, err
}

// resolve returns the credentials for requests, and for mutual TLS the certificate for connections.
func (c credentials) resolve(hosts gigya.Hosts, secrets *source.Secrets) (gigya.Credentials, *tls.Certificate, error) {
	const pasteKey = "Paste the whole PEM text of the key, from -----BEGIN to the last dashes, without a passphrase."
	switch c.AuthType {
	case "oauth2":
		tokenURL := hosts.TokenURL()
		if c.TokenURL != "" {
			u, err := privateURL("credentials.token_url", c.TokenURL)
			if err != nil {
				return nil, nil, err
			}
			tokenURL = u.String()
		}
		return gigya.OAuth(c.ClientID, c.ClientSecret, tokenURL, secrets.Add), nil, nil
	case "jwt":
		key, err := jwt.ParseRSAPrivateKeyFromPEM(transport.PEM(c.PrivateKey))
		if err != nil {
			return nil, nil, failure.Config("credentials.private_key is not an RSA private key in PKCS#1 or PKCS#8").Fix(pasteKey)
		}
		return gigya.SignedJWT{UserKey: c.UserKey, Key: key}, nil, nil
	case "mtls":
		identity, err := tls.X509KeyPair(transport.PEM(c.ClientCertificate), transport.PEM(c.ClientKey))
		if err != nil {
			return nil, nil, failure.Config("credentials.client_certificate and client_key are not a certificate and its key (%w)", err).Fix(pasteKey)
		}
		return gigya.MutualTLS{}, &identity, nil
	}
	return gigya.ApplicationKey{UserKey: c.UserKey, Secret: c.Secret}, nil, nil
}
