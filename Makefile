PYTHON ?= python3
REQUIREMENTS ?= requirements.txt
SAMPLER_REQUIREMENTS ?= tests/samplers/requirements.txt
CMDSTAN_PACKAGE ?= cmdstan=2.39.0
WORKERS ?= auto
CONDA := $(shell command -v micromamba || command -v conda)
BIN := .venv/bin
# Each core has a worker, so threads within a worker would only compete.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -n $(WORKERS)
EDITIONS := book pdf sheets site notebooks lab course

READER_TESTS := tests/reader/test_inputs.py tests/reader/test_answers.py

# The notebook that CHAPTER names, in full or by its number.
NOTEBOOK := $(firstword $(wildcard chapters/$(CHAPTER).ipynb chapters/$(CHAPTER)-*.ipynb))
STEM := $(basename $(notdir $(NOTEBOOK)))
NAME_A_CHAPTER = $(if $(NOTEBOOK),,$(error Name a notebook of chapters/, as in: make $@ CHAPTER=14))

.PHONY: $(EDITIONS) preview slides environment samplers store bench clean
.PHONY: lint check test test-chapter test-inputs test-each-input test-editions test-samplers
.PHONY: test-pages test-search test-lookup test-entries test-notebooks test-pdf test-handouts test-course test-install

# `python tools/publish.py --help` says what each makes.
$(EDITIONS): environment
	$(BIN)/python tools/publish.py $@

environment:
	@$(PYTHON) tools/environment.py $(REQUIREMENTS)

preview: environment
	$(if $(CHAPTER),,$(error Name the page, as in: make preview CHAPTER=14))
	$(BIN)/python tools/publish.py preview $(CHAPTER)

slides: environment
	$(NAME_A_CHAPTER)
	$(BIN)/python tools/publish.py slides $(STEM)

store: environment
	$(NAME_A_CHAPTER)
	$(BIN)/python tools/store.py $(STEM)

lint: environment
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# CONTRIBUTING.md says what each of these tests, and what it needs.
check: lint
	$(PYTEST) -q --dist worksteal -m "not slow" --ignore tests/book --ignore tests/tools tests lib

test-chapter: environment
	$(NAME_A_CHAPTER)
	$(BIN)/ruff check $(NOTEBOOK)
	$(BIN)/ruff format --check $(NOTEBOOK)
	$(PYTEST) -q --dist loadscope $(NOTEBOOK) tests/book $(READER_TESTS) \
		-k ".ipynb or [$(STEM)] or [$(STEM)-"

test: lint
	$(PYTEST) --dist loadscope

test-inputs: environment
	$(PYTEST) --dist worksteal $(READER_TESTS)

test-each-input: environment
	$(PYTEST) --dist worksteal tests/reader/test_each_input.py

# A file's tests share a build or a browser, so each file stays with one worker.
test-editions: site
	$(PYTEST) --dist loadscope tests/editions/test_*.py

test-search test-lookup test-entries test-notebooks test-pdf test-handouts test-install: test-%: site
	$(PYTEST) tests/editions/test_$*.py

PAGE_TESTS := pages opening formulas previews navigation folds figures atlas search lookup entries
test-pages: site
	$(PYTEST) $(PAGE_TESTS:%=tests/editions/test_%.py)

test-course: site
	$(PYTEST) --dist loadscope tests/editions/test_course.py

test-samplers: samplers .cmdstan/bin/cmdstan
	$(CONDA) run -p $(CURDIR)/.cmdstan .venv-samplers/bin/pytest -o addopts= --noconftest tests/samplers

samplers:
	@$(PYTHON) tools/environment.py $(SAMPLER_REQUIREMENTS) .venv-samplers

.cmdstan/bin/cmdstan:
	$(if $(CONDA),,$(error CmdStan comes from conda-forge; install micromamba or conda))
	$(CONDA) create -y -q -p $(CURDIR)/.cmdstan --override-channels -c conda-forge $(CMDSTAN_PACKAGE)

# make bench, or one group: make bench GROUP=update
bench: samplers
	@$(PYTHON) tools/environment.py tools/bench/requirements.txt .venv-bench
	PYTHONPATH=tools .venv-bench/bin/python -m bench $(GROUP)

clean:
	$(PYTHON) tools/clean.py
