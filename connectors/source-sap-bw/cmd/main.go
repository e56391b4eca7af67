// Command source-sap-bw is the Airbyte source for SAP BW.
package main

import (
	bw "airbyte-sap/connectors/source-sap-bw"
	"airbyte-sap/protocol/source"
)

func main() { source.Main(bw.Connector(nil)) }
