name: delta-tables
catalog: main
schema: shop
