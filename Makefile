PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test test-floors lint

demo: .venv/product
	$(BIN)/daskproto ingest data/flights.parquet build/flights.zarr --ignore month,hour,dep_delay --overwrite
	$(BIN)/daskproto cluster build/flights.zarr -k 6 --outcome arr_delay --title "Flights from New York" -o build/flights

test: .venv/tests
	$(BIN)/pytest -n 2 --dist loadfile

# The quick tests, on the oldest release of each dependency that pyproject.toml allows.
test-floors: .venv/floors/installed
	.venv/floors/bin/pytest -n 2 -m "not slow"

lint: .venv/tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/product: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/tests: .venv/product
	$(BIN)/pip install --quiet --editable ".[test]"
	touch $@

.venv/floors/installed: pyproject.toml
	$(PYTHON) -m venv --clear $(@D)
	grep -oE '"[a-z0-9-]+(\[[a-z,]+\])?>=[0-9.]+"' $< | sed -E 's/"|\[.*\]//g; s/>=/==/' > $(@D)/pins.txt
	$(@D)/bin/pip install --quiet --constraint $(@D)/pins.txt --editable ".[test]"
	touch $@
