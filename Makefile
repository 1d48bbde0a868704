PYTHON ?= python3
REQUIREMENTS ?= requirements.txt
WORKERS ?= auto
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n $(WORKERS)
EDITIONS := book pdf site notebooks lab course

.PHONY: $(EDITIONS) environment store bench clean
.PHONY: test test-pages test-notebooks test-pdf test-course test-install

# `python tools/publish.py --help` says what each makes.
$(EDITIONS): environment
	$(BIN)/python tools/publish.py $@

environment:
	@$(PYTHON) tools/environment.py $(REQUIREMENTS)

# make store CHAPTER=00-tour
store: environment
	$(if $(CHAPTER),,$(error Name the notebook, as in: make store CHAPTER=00-tour))
	$(BIN)/python tools/store.py $(CHAPTER)

test: environment
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(PYTEST) --dist loadscope

# CONTRIBUTING.md says what each of these tests, and what it needs.
test-pages test-notebooks test-pdf test-install: test-%: site
	$(PYTEST) tests/editions/test_$*.py

test-course: site
	$(PYTEST) --dist loadscope tests/editions/test_course.py

# make bench, or one group: make bench GROUP=update
bench:
	@$(PYTHON) tools/environment.py tools/bench/requirements.txt .venv-bench
	PYTHONPATH=tools .venv-bench/bin/python -m bench $(GROUP)

clean:
	$(PYTHON) tools/clean.py
