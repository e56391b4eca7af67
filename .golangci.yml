version: "2"
run:
  timeout: 8m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point one way: connector -> streams or extract -> API client -> connectors/internal.
    depguard:
      rules:
        protocol:
          files: ["**/protocol/**"]
          deny:
            - { pkg: airbyte-sap/connectors, desc: the protocol knows nothing of SAP }
            - { pkg: airbyte-sap/acceptance-tests, desc: the protocol knows nothing of SAP }
        api-clients:
          files: ["**/internal/gigya/**", "**/internal/odata/**", "**/internal/selection/**", "**/connectors/internal/**"]
          deny:
            - { pkg: airbyte-sap/protocol/airbyte, desc: of the protocol an API client sees only failure }
            - { pkg: airbyte-sap/protocol/source, desc: of the protocol an API client sees only failure }
            - { pkg: airbyte-sap/connectors/source-sap-customer-data-cloud/internal/streams, desc: streams import the client }
            - { pkg: airbyte-sap/connectors/source-sap-bw/internal/extract, desc: extracts import the client }
        common:
          files: ["**/connectors/internal/**"]
          deny:
            - { pkg: airbyte-sap/connectors/source-, desc: shared code imports no connector }
        selection:
          files: ["**/internal/selection/**"]
          deny:
            - { pkg: net/http, desc: selection does no I/O }
        product:
          files: ["**/connectors/**", "!$test"]
          deny:
            - { pkg: airbyte-sap/acceptance-tests, desc: a connector ships no test code }
        judges:
          files: ["**/acceptance-tests/fake/**", "**/acceptance-tests/platform/**"]
          deny:
            - { pkg: airbyte-sap/connectors, desc: a fake shares no code with its client }
            - { pkg: airbyte-sap/protocol, desc: the platform judges the protocol code and so shares none }
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
