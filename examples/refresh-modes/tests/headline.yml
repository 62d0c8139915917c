# The headline follows the totals.
# `lakeloom test` runs this in memory, and touches no table.
updates:
  - given:
      sales: |
        city, amount
        Oslo, 5
        Rome, 4
    expect:
      headline: |
        text
        Oslo sells most
  - given:
      sales: |
        city, amount
        Rome, 2
    expect:
      headline: |
        text
        Rome sells most
