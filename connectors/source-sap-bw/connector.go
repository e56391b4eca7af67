// Package bw is the Airbyte source for SAP BW, through ODP over OData.
package bw

import (
	_ "embed"
	"encoding/base64"
	"net/http"
	"strings"
	"time"

	"airbyte-sap/connectors/internal/transport"
	"airbyte-sap/connectors/source-sap-bw/internal/extract"
	"airbyte-sap/connectors/source-sap-bw/internal/odata"
	"airbyte-sap/internal/version"
	"airbyte-sap/protocol/source"
)

const name = "source-sap-bw"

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
	base, client, err := c.system()
	if err != nil {
		return nil, err
	}
	// The header's form of the password, which an error may quote.
	setup.Secrets.Add(base64.RawStdEncoding.EncodeToString([]byte(c.Username + ":" + c.Password)))
	if !c.ParallelFetch {
		c.MaxWorkers = 1
	}
	network, err := transport.New(transport.Options{
		RoundTripper: roundTripper, CA: c.CACertificate, Connections: c.MaxWorkers, UserAgent: name + "/" + version.Number(),
	})
	if err != nil {
		return nil, err
	}
	return extract.New(odata.New(odata.Settings{
		Base: base, Username: c.Username, Password: c.Password, Client: client, Language: strings.ToUpper(c.Language),
		Network: network, Workers: c.MaxWorkers, Log: setup.Log, Conceal: setup.Secrets.Add,
		RequestTimeout:    time.Duration(c.RequestTimeoutSeconds) * time.Second,
		ExtractionTimeout: time.Duration(c.ExtractionTimeoutSeconds) * time.Second,
		CheckInterval:     time.Duration(c.CheckIntervalSeconds) * time.Second,
	}), c.Extracts, extract.Options{
		PackageSize: c.PackageSize, DecimalsAsStrings: c.DecimalsAsStrings, Retention: time.Duration(c.DeltaRetentionHours) * time.Hour,
	})
}
