# Visits are counted by page.
# `lakeloom test` runs this in memory, and touches no table.
updates:
  - given:
      visits: |
        page
        /tea
        /tea
        /mugs
    expect:
      popular_pages: |
        page, visits
        /tea, 2
        /mugs, 1
