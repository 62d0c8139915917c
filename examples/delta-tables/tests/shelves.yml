# Jars are added up by shelf.
# `lakeloom test` runs this in memory, and touches no table.
updates:
  - given:
      store.stock: |
        item, shelf, jars
        Fig, jam, 2
        Plum, jam, 3
    expect:
      shelves: |
        shelf, jars
        jam, 5
