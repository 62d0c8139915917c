# Only the city's orders of the last days count.
# `lakeloom test` runs this in memory, and touches no table.
configuration:
  city: Oslo
updates:
  - now: "2025-03-10 09:00:00"
    given:
      orders: |
        order_id, ordered_on, city
        1, 2025-03-09, Oslo
        2, 2025-03-01, Oslo
        3, 2025-03-09, Rome
    expect:
      recent_orders: |
        order_id
        1
