# Builds are kept outside the checkout, so that a fresh clone does not compile DataFusion again.
export LAKELOOM_CACHE ?= $(HOME)/.cache/lakeloom
export CARGO_TARGET_DIR ?= $(LAKELOOM_CACHE)/target
export LAKELOOM_PYTHON := $(LAKELOOM_CACHE)/python/bin/python
LAKELOOM := $(CARGO_TARGET_DIR)/debug/lakeloom
PYTHON_TOOLS := $(LAKELOOM_CACHE)/python/requirements.txt
BENCH_TOOLS := $(LAKELOOM_CACHE)/bench/requirements.txt
MATURIN_VERSION := $(shell sed -n 's/.*"maturin==\(.*\)".*/\1/p' pyproject.toml)
MATURIN := $(LAKELOOM_CACHE)/maturin-$(MATURIN_VERSION)/bin/maturin
WITH_PAGE := LAKELOOM_PAGE='$(CURDIR)/web/dist-native' LAKELOOM_SITE='$(CURDIR)/dist/site'
BROTLI := wasm/brotli/src/lib.rs
EXAMPLE ?= medallion

.PHONY: run brotli build wasm site page playground test test-slow test-browsers test-engines test-kafka test-spark test-wheel soak lint types bench release wheel

run: build
	rm -rf dist/example
	$(LAKELOOM) init dist/example --example $(EXAMPLE)
	$(LAKELOOM) -C dist/example run

# DataFusion depends on this file, which is new in every clone. While it is the same, it keeps its first time.
brotli:
	@mkdir -p $(LAKELOOM_CACHE)
	@cmp -s $(BROTLI) $(LAKELOOM_CACHE)/brotli.rs || cp -p $(BROTLI) $(LAKELOOM_CACHE)/brotli.rs
	@touch -r $(LAKELOOM_CACHE)/brotli.rs $(BROTLI)

build: brotli
	cargo build --locked --package lakeloom

wasm: brotli
	scripts/build-wasm

site: wasm web/node_modules web/packages
	cd web && npm run build

# The page of `lakeloom ui`.
page: web/node_modules
	cd web && npm run build:native

playground: site
	cd web && npm run preview

# Some pipelines in the tests need pandas.
test: export PYSPARK_PYTHON := $(LAKELOOM_PYTHON)
test: wasm web/node_modules web/packages $(PYTHON_TOOLS)
	cargo test --locked --package lakeloom
	scripts/require chromium
	cd web && npm test

test-slow: export PYSPARK_PYTHON := $(LAKELOOM_PYTHON)
test-slow: build wasm web/node_modules web/packages $(PYTHON_TOOLS)
	scripts/require chromium
	cd web && npm run test:slow

test-browsers: wasm web/node_modules web/packages
	scripts/require firefox-esr
	scripts/require WebKitWebDriver webkit2gtk-driver
	scripts/require xvfb-run xvfb xauth
	cd web && npm run test:browsers

# The seeded tests with other cases. To repeat a run: make soak SEED=1234
SEED ?= $(shell date +%s)
soak: export PYSPARK_PYTHON := $(LAKELOOM_PYTHON)
soak: wasm $(PYTHON_TOOLS)
	@seed=$(SEED) && echo "SEED=$$seed" && SEED=$$seed cargo test --locked --package lakeloom -- \
		cdc_model csv_model incremental_model join_model stream_join_model damaged_input table_store

test-engines: build
	scripts/with-spark tests/with_spark/engines $(LAKELOOM)

test-kafka: build
	$(LAKELOOM_PYTHON) tests/with_kafka $(LAKELOOM) $(LAKELOOM_CACHE)/kafka

# For example: make test-spark CASES='scd files'
test-spark: build
	scripts/with-spark tests/with_spark/cluster $(LAKELOOM) $(CASES)

test-wheel: site page $(MATURIN)
	rm -rf dist/test-wheel
	$(WITH_PAGE) $(MATURIN) build --profile dev --out dist/test-wheel
	tests/any_python/with_wheel dist/test-wheel/*.whl

lint: wasm web/node_modules $(PYTHON_TOOLS)
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	cd web && npm run lint && npm run typecheck
	$(LAKELOOM_PYTHON) -m ruff check --no-cache
	$(LAKELOOM_PYTHON) -m mypy --cache-dir $(LAKELOOM_CACHE)/mypy
	$(LAKELOOM_PYTHON) -m mypy --cache-dir $(LAKELOOM_CACHE)/mypy --config-file core/src/export/python/mypy.ini
	scripts/require shellcheck
	shellcheck scripts/* .ci/run tests/any_python/with_wheel
	shellcheck --shell sh tests/with_spark/cluster/cases/*

# Writes the protocol's types for the page.
types:
	UPDATE=1 cargo test --locked --package lakeloom -- types_of_the_protocol

# For example: make bench BENCH_OPTIONS='--scale 0.1 --only build,append'
bench: brotli $(BENCH_TOOLS)
	cargo build --locked --release --package lakeloom
	$(LAKELOOM_CACHE)/bench/bin/python -m bench --bin $(CARGO_TARGET_DIR)/release/lakeloom $(BENCH_OPTIONS)

release: site page
	$(WITH_PAGE) cargo build --locked --release --package lakeloom
	cp $(CARGO_TARGET_DIR)/release/lakeloom dist/lakeloom

wheel: site page $(MATURIN)
	rm -f dist/lakeloom-*.whl
	$(WITH_PAGE) $(MATURIN) build --release --out dist

web/node_modules: web/package-lock.json
	cd web && npm ci
	touch $@

web/packages: web/packages.txt | $(PYTHON_TOOLS)
	$(LAKELOOM_PYTHON) -m pip download --quiet --no-deps --python-version 3.14 --requirement $< --dest $@
	touch $@

$(MATURIN):
	python3 -m venv $(dir $(@D))
	$(@D)/pip install --quiet maturin==$(MATURIN_VERSION)

$(PYTHON_TOOLS): tests/requirements.txt
$(BENCH_TOOLS): bench/requirements.txt
$(PYTHON_TOOLS) $(BENCH_TOOLS):
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	cp $< $@
