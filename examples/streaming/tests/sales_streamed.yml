# Each order gets the price of its product.
# `lakeloom test` runs this in memory, and touches no table.
updates:
  - given:
      raw.orders: |
        order_id, product, quantity
        1, Mug, 2
      raw.prices: |
        product, price
        Mug, 8
    expect:
      sales_streamed: |
        order_id, amount
        1, 16
