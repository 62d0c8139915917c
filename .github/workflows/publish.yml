# A tag such as v0.1.0 publishes the wheels on PyPI and the playground on GitHub Pages.
# docs/guide/install.md lists the settings that this needs.
name: Publish

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

concurrency: publish

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  test:
    uses: ./.github/workflows/test.yml

  web:
    needs: test
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that the tag is the version in Cargo.toml
        run: grep --fixed-strings --line-regexp "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target wasm32-unknown-unknown
      - run: make site page
      - uses: actions/upload-pages-artifact@v4
        with:
          path: dist/site
          # The wheels come first, and a failed job may be run again days later.
          retention-days: 7
      - uses: actions/upload-artifact@v5
        with:
          name: page
          path: |
            web/dist-native
            dist/site
          if-no-files-found: error

  wheel:
    needs: web
    strategy:
      matrix:
        # A Linux wheel needs the glibc of the machine that built it, so these are the oldest on offer.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    env:
      # The runners have a liblzma that users may lack.
      LZMA_API_STATIC: "1"
      # The Windows runner has no assembler for the TLS library.
      AWS_LC_SYS_PREBUILT_NASM: "1"
      LAKELOOM_PAGE: ${{ github.workspace }}/web/dist-native
      LAKELOOM_SITE: ${{ github.workspace }}/dist/site
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v6
        with:
          name: page
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: pip wheel --no-deps --wheel-dir dist .
      - name: Install the wheel, and run an example outside the checkout
        working-directory: ${{ runner.temp }}
        run: |
          unset LAKELOOM_PAGE LAKELOOM_SITE
          pip install --no-index --find-links "$GITHUB_WORKSPACE/dist" lakeloom
          lakeloom init shop --python
          lakeloom -C shop run
          lakeloom -C shop publish ../site
      - uses: actions/upload-artifact@v5
        with:
          name: wheel-${{ matrix.runner }}
          path: dist/*.whl
          if-no-files-found: error

  publish-wheels:
    needs: wheel
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          pattern: wheel-*
          merge-multiple: true
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1

  publish-site:
    needs: wheel
    runs-on: ubuntu-24.04
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    permissions:
      id-token: write
      pages: write
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
