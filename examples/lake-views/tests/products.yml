# A lake view follows its table.
# `lakeloom test` runs this in memory, and touches no table.
updates:
  - sql: |
      CREATE SCHEMA bronze;
      CREATE TABLE bronze.products (product STRING);
      CREATE MATERIALIZED LAKE VIEW products AS SELECT initcap(product) AS product FROM bronze.products
    given:
      bronze.products: |
        product
        green tea
    expect:
      products: |
        product
        Green Tea
