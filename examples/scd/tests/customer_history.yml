# A move closes one version, and opens the next.
# `lakeloom test` runs this in memory, and touches no table.
updates:
  - given:
      customer_changes: |
        customer_id, city, operation, changed_on
        1, Lisbon, INSERT, 2025-01-01
        1, Oslo, UPDATE, 2025-02-01
    expect:
      customer_history: |
        city, __START_AT, __END_AT
        Lisbon, 2025-01-01, 2025-02-01
        Oslo, 2025-02-01, NULL
