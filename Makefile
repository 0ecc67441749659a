PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test test-all lint docs

demo: $(INSTALLED)
	$(BIN)/python manage.py demo $(if $(PORT),--port $(PORT))

# `test` leaves out the few slow, end-to-end tests that `test-all` also runs.
# Three workers keep two cores busy, as browser tests often wait. Each computes on one thread.
# The browser tests use a Chromium or Chrome on the PATH, or else Playwright's own.
test: SELECTION := -m "not slow"
test test-all: $(INSTALLED)
	-@{ command -v chromium-headless-shell || command -v chromium \
		|| command -v chromium-browser || command -v google-chrome; } >/dev/null \
		|| $(BIN)/playwright install chromium
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=3 --dist=loadfile --no-loadscope-reorder \
		$(SELECTION) $(PYTEST_ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx --yes @biomejs/biome@2.6.12 ci --error-on-warnings

docs: $(INSTALLED)
	$(BIN)/python -m docs.reference

$(INSTALLED): pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install $(PIP_ARGS) -r requirements.txt
	touch $@
