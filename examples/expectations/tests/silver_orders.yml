# An order without a quantity is dropped, and one without an address is kept.
# `lakeloom test` runs this in memory, and touches no table.
updates:
  - given:
      bronze_orders: |
        order_id, email, quantity, price
        1, unknown, 2, 4.50
        2, ana@example.com, 0, 4.50
    expect:
      silver_orders: |
        order_id
        1
