metadataSpecVersion: "1.0"
data:
  name: SAP BW
  definitionId: 5de97705-106c-467c-95b9-be6d879eff71
  connectorType: source
  connectorSubtype: database
  dockerRepository: airbyte-sap/source-sap-bw
  dockerImageTag: 0.1.0
  icon: icon.svg
  license: MIT
  releaseStage: alpha
  supportLevel: community
  githubIssueLabel: source-sap-bw
  # The schema demands a URL, and the manual in docs/ has none. This is Airbyte's page on custom connectors.
  documentationUrl: https://docs.airbyte.com/platform/operator-guides/using-custom-connectors
  tags:
    - language:go
  allowedHosts:
    hosts:
      - "${base_url}"
