// Package customerdatacloud is the Airbyte source for SAP Customer Data Cloud (Gigya).
package customerdatacloud

import (
	_ "embed"
	"net/http"
	"time"

	"airbyte-sap/connectors/internal/transport"
	"airbyte-sap/connectors/source-sap-customer-data-cloud/internal/gigya"
	"airbyte-sap/connectors/source-sap-customer-data-cloud/internal/streams"
	"airbyte-sap/internal/version"
	"airbyte-sap/protocol/source"
)

const name = "source-sap-customer-data-cloud"

//go:embed spec.json
var spec []byte

// Connector returns the connector. It sends its requests through network, or with nil through the real one.
func Connector(network http.RoundTripper) source.Connector {
	return source.Connector{Name: name, Version: version.Number(), Spec: spec, Open: func(setup source.Setup) (source.Source, error) {
		return open(setup, network)
	}}
}

func open(setup source.Setup, roundTripper http.RoundTripper) (source.Source, error) {
	var c config
	if err := setup.Config(&c); err != nil {
		return nil, err
	}
	hosts, err := c.hosts()
	if err != nil {
		return nil, err
	}
	credentials, identity, err := c.Credentials.resolve(hosts, setup.Secrets)
	if err != nil {
		return nil, err
	}
	network, err := transport.New(transport.Options{
		RoundTripper: roundTripper, CA: c.CACertificate, Identity: identity,
		Connections: c.MaxConcurrentSearches, UserAgent: name + "/" + version.Number(),
	})
	if err != nil {
		return nil, err
	}
	return &streams.Site{
		Client: gigya.New(gigya.Settings{
			Hosts: hosts, APIKey: c.APIKey, Credentials: credentials, Network: network, Log: setup.Log,
			PerSecond: c.MaxSearchesPerSecond, Concurrent: c.MaxConcurrentSearches, PageSize: c.BatchSize,
		}),
		Start:           c.StartDate,
		Lag:             time.Duration(c.CursorSafetyLagSeconds) * time.Second,
		AuditLag:        time.Duration(c.AuditSafetyLagSeconds) * time.Second,
		NativeJSON:      c.NestedFields == "json",
		DetectDeletions: c.DetectDeletions,
		DataStoreTypes:  c.DataStoreTypes,
		Scrub:           setup.Secrets.Scrub,
	}, nil
}
