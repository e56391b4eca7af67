package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"airbyte-sap/acceptance-tests/fake/bw"
	"airbyte-sap/acceptance-tests/fake/tenant"
)

const siteConfig = `{
  "data_center": %q,
  "api_key": %q,
  "credentials": {"auth_type": "application_key", "user_key": %q, "secret": %q},
  "data_store_types": [%q],
  "base_url": %q
}
`

const warehouseConfig = `{
  "base_url": %q,
  "username": %q,
  "password": %q,
  "client": %q,
  "extracts": [
    {"infoprovider": "0D_NW_C01"},
    {"infoprovider": "0MATERIAL"}
  ]
}
`

func writeConfigs(dir, baseURL string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	site := fmt.Appendf(nil, siteConfig, tenant.DemoDataCenter, tenant.DemoAPIKey, tenant.DemoUserKey, tenant.DemoSecret, tenant.DemoDataStoreType, baseURL)
	warehouse := fmt.Appendf(nil, warehouseConfig, baseURL, bw.DemoUser, bw.DemoPassword, bw.DemoClient)
	// The credentials are public, and a container's user has to read them.
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "customer-data-cloud.json"), site, 0o644),
		os.WriteFile(filepath.Join(dir, "bw.json"), warehouse, 0o644),
	)
}
