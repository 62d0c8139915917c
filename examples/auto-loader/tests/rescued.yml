# A quantity that is no number is rescued.
# `lakeloom test` runs this in memory, and touches no table.
updates:
  - given:
      /Volumes/main/shop/landing/orders/a.csv: |
        order_id,product,quantity
        1,Mug,2
        2,Mug,two
    expect:
      files_loaded: |
        file, orders, rescued
        a.csv, 2, 1
