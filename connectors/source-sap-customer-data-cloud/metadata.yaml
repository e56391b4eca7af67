metadataSpecVersion: "1.0"
data:
  name: SAP Customer Data Cloud
  definitionId: 87a27ff1-bc76-43cf-b2c5-084d25619d95
  connectorType: source
  connectorSubtype: api
  dockerRepository: airbyte-sap/source-sap-customer-data-cloud
  dockerImageTag: 0.1.0
  icon: icon.svg
  license: MIT
  releaseStage: alpha
  supportLevel: community
  githubIssueLabel: source-sap-customer-data-cloud
  # The schema demands a URL, and the manual in docs/ has none. This is Airbyte's page on custom connectors.
  documentationUrl: https://docs.airbyte.com/platform/operator-guides/using-custom-connectors
  tags:
    - language:go
  allowedHosts:
    hosts:
      - "*.gigya.com"
      - "*.sapcdm.cn"
  suggestedStreams:
    streams:
      - accounts
