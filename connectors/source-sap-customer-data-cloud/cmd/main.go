// Command source-sap-customer-data-cloud is the Airbyte source for SAP Customer Data Cloud.
package main

import (
	customerdatacloud "airbyte-sap/connectors/source-sap-customer-data-cloud"
	"airbyte-sap/protocol/source"
)

func main() { source.Main(customerdatacloud.Connector(nil)) }
