PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TYPED := build/typed
LAYERS := cli model parsers pipeline spiders

.PHONY: demo docs test lint typecheck

demo: $(VENV)/.installed
	$(BIN)/replytree demo

docs: $(VENV)/.installed-dev
	$(BIN)/python docs/reference/generate.py
	$(BIN)/mkdocs build --quiet

test: $(VENV)/.installed-dev
	$(BIN)/pytest --numprocesses auto --dist loadfile

lint: $(VENV)/.installed-dev typecheck
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy cannot follow the mapping of folders to packages, so it reads links that are laid out as installed.
typecheck: $(VENV)/.installed-dev
	@rm -rf $(TYPED) && mkdir -p $(TYPED)/replytree
	@ln -s "$(CURDIR)"/core/* $(LAYERS:%="$(CURDIR)/%") $(TYPED)/replytree
	@MYPYPATH=$(TYPED) $(BIN)/mypy --package replytree > $(TYPED)/mypy.txt; status=$$?; \
	sed -E 's,^$(TYPED)/replytree/([a-z_]+/),\1,; s,^$(TYPED)/replytree/,core/,' $(TYPED)/mypy.txt; exit $$status

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
