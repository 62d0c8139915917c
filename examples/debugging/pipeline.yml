name: debugging
catalog: main
schema: shop
