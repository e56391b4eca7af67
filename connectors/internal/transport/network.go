// Package transport is HTTP as both connectors need it: verified TLS, no redirects, limits on time
// and size, bounded retries, and errors that say what to do.
package transport

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"time"

	_ "golang.org/x/crypto/x509roots/fallback" // public roots where the system has none

	"airbyte-sap/protocol/failure"
)

// Options describe the way to one system.
type Options struct {
	// RoundTripper stands in for the real network if set, as in tests. It then does its own TLS.
	RoundTripper http.RoundTripper
	// CA is PEM text, trusted beside the public roots.
	CA string
	// Identity is a client certificate for mutual TLS.
	Identity *tls.Certificate
	// Connections is the most requests that will be in flight.
	Connections int
	// UserAgent lets the system's admin tell our requests from others.
	UserAgent string
}

// Network makes clients that share their connections.
type Network struct {
	base      http.RoundTripper
	userAgent string
}

// New returns a Network that honours HTTPS_PROXY and NO_PROXY.
func New(o Options) (*Network, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if o.Identity != nil {
		config.Certificates = []tls.Certificate{*o.Identity}
	}
	if o.CA != "" {
		roots, err := x509.SystemCertPool()
		if err != nil {
			return nil, err
		}
		if !roots.AppendCertsFromPEM(PEM(o.CA)) {
			return nil, failure.Config("ca_certificate holds no certificate").
				Fix("Paste the PEM text itself, from -----BEGIN CERTIFICATE----- to -----END CERTIFICATE-----.")
		}
		config.RootCAs = roots
	}
	if o.RoundTripper != nil {
		return &Network{o.RoundTripper, o.UserAgent}, nil
	}
	// HTTP/1.1 only: HTTP/2 would buffer megabytes of each reply behind a slow destination.
	return &Network{&http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 20 * time.Second}).DialContext,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: 20 * time.Second,
		MaxIdleConnsPerHost: o.Connections,
		IdleConnTimeout:     30 * time.Second,
		DisableCompression:  true, // guard unzips, faster and under its size limit
	}, o.UserAgent}, nil
}

// Limits bound one request. None counts the time that the caller spends between reads.
type Limits struct {
	Reply   time.Duration // until the headers arrive
	Silence time.Duration // for each read of the body
	Bytes   int64         // of the body, after gzip
	// TooLarge is the advice for a body past that.
	TooLarge string
	// Ahead lets the body be received a little before it is read, on another core.
	Ahead bool
}

// Client returns a client that hands back a redirect instead of following it, so that credentials
// go only where the request names. Its errors, and those of its bodies, hold a failure.
func (n *Network) Client(limits Limits) *http.Client {
	return &http.Client{
		Transport:     guard{n, limits},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
