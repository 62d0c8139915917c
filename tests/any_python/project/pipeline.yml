catalog: shop
schema: sales
root_path: src
configuration:
  least: 1
