# Each city's table has only its own orders.
# `lakeloom test` runs this in memory, and touches no table.
updates:
  - given:
      orders: |
        order_id, city, amount
        1, Oslo, 30
        2, Lisbon, 12
    expect:
      orders_oslo: |
        order_id
        1
