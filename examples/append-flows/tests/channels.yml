# Each flow names its channel.
# `lakeloom test` runs this in memory, and touches no table.
updates:
  - given:
      raw.web_orders: |
        order_id, amount
        1, 30
        2, 12
      raw.store_orders: |
        amount, order_id
        8, 3
    expect:
      channels: |
        channel, orders
        web, 2
        store, 1
