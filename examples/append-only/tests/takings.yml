# Each update adds the new payments.
# `lakeloom test` runs this in memory, and touches no table.
updates:
  - given:
      raw.payments: |
        payment_id, amount
        1, 20
    expect:
      takings: |
        payments, total
        1, 20
  - given:
      raw.payments: |
        payment_id, amount
        2, 5
    expect:
      takings: |
        payments, total
        2, 25
