package bw

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"airbyte-sap/connectors/internal/transport"
	"airbyte-sap/connectors/source-sap-bw/internal/extract"
	"airbyte-sap/protocol/failure"
)

// config mirrors spec.json, which has the defaults and ranges.
type config struct {
	BaseURL                  string           `json:"base_url"`
	Username                 string           `json:"username"`
	Password                 string           `json:"password"`
	Client                   string           `json:"client"`
	Language                 string           `json:"language"`
	Extracts                 []extract.Config `json:"extracts"`
	DecimalsAsStrings        bool             `json:"decimals_as_strings"`
	DeltaRetentionHours      int              `json:"delta_retention_hours"`
	PackageSize              int              `json:"package_size"`
	ParallelFetch            bool             `json:"parallel_fetch"`
	MaxWorkers               int              `json:"max_workers"`
	RequestTimeoutSeconds    int              `json:"request_timeout_seconds"`
	ExtractionTimeoutSeconds int              `json:"extraction_timeout_seconds"`
	CheckIntervalSeconds     int              `json:"check_interval_seconds"`
	CACertificate            string           `json:"ca_certificate"`
	AllowPlainHTTP           bool             `json:"allow_plain_http"`
}

// system returns the address before /sap/, and the client. People paste a service's whole address,
// so that is cut back, and a sap-client in it counts.
func (c config) system() (base *url.URL, client string, err error) {
	if base, err = transport.ParseURL("base_url", c.BaseURL); err != nil {
		return nil, "", err
	}
	if transport.Exposed(base) && !c.AllowPlainHTTP {
		return nil, "", failure.Config("base_url would send the password unencrypted").
			Fix("Use SAP's HTTPS port (SMICM lists it), or set allow_plain_http if the network is trusted.")
	}
	client, inURL := threeDigits(c.Client), threeDigits(base.Query().Get("sap-client"))
	if client != "" && inURL != "" && client != inURL {
		return nil, "", failure.Config("client is %s, but base_url names client %s", client, inURL).Fix("Remove sap-client from base_url.")
	}
	path := base.Path + "/"
	for _, root := range []string{"/sap/opu/", "/sap/bc/", "/SAP/OPU/"} {
		path, _, _ = strings.Cut(path, root)
	}
	return &url.URL{Scheme: base.Scheme, Host: base.Host, Path: strings.TrimRight(path, "/")}, cmp.Or(client, inURL), nil
}

// threeDigits restores the zeros that a client loses when it is typed as a number.
func threeDigits(client string) string {
	if client == "" {
		return ""
	}
	return fmt.Sprintf("%03s", client)
}
