# A product's revenue is the sum of its sales.
# `lakeloom test` runs this in memory, and touches no table.
updates:
  - given:
      sales: |
        order_id, product, amount
        1, tea, 6
        2, tea, 3
    expect:
      revenue: |
        product, revenue
        tea, 9
