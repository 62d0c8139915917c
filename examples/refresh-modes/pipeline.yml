name: refresh-modes
catalog: main
schema: shop
