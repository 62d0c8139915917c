# An order gets its amount, and one without a quantity is left out.
# `lakeloom test` runs this in memory, and touches no table.
updates:
  - given:
      bronze_orders: |
        order_id, ordered_on, city, product_id, quantity
        1, 2025-03-01, oslo, 7, 2
        2, 2025-03-01, Rome, 7, 0
      bronze_products: |
        product_id, product, category, price
        7, Mug, Crockery, 4.50
    expect:
      silver_sales: |
        order_id, city, amount
        1, Oslo, 9.00
