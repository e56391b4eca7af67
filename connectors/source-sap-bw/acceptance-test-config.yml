# The configs point at bin/fakesap on its default port. The suite starts its own fake instead.
connector_image: airbyte-sap/source-sap-bw:dev
test_strictness_level: high
acceptance_tests:
  spec:
    tests:
      - spec_path: spec.json
        config_path: integration_tests/config.json
      - spec_path: spec.json
        config_path: integration_tests/minimal_config.json
  connection:
    tests:
      - config_path: integration_tests/config.json
        status: succeed
      - config_path: integration_tests/minimal_config.json
        status: succeed
      - config_path: integration_tests/invalid_config.json
        status: failed
  discovery:
    tests:
      - config_path: integration_tests/config.json
      - config_path: integration_tests/minimal_config.json
  basic_read:
    tests:
      - config_path: integration_tests/config.json
        expect_records:
          path: integration_tests/expected_records.jsonl
  full_refresh:
    tests:
      - config_path: integration_tests/config.json
  incremental:
    tests:
      - config_path: integration_tests/config.json
        configured_catalog_path: integration_tests/column_delta_catalog.json
        future_state:
          future_state_path: integration_tests/future_state.json
      - config_path: integration_tests/config.json
        configured_catalog_path: integration_tests/queue_catalog.json
        future_state:
          bypass_reason: only SAP issues delta tokens, and one that it does not know must fail the sync
