# A rating is an average, to one decimal place.
# `lakeloom test` runs this in memory, and touches no table.
updates:
  - given:
      reviews: |
        product, stars
        Mug, 5
        Mug, 4
        Mug, 4
    expect:
      ratings: |
        product, stars
        Mug, 4.3
