# Each target sets up its own virtual environment, and rebuilds it when the package changes.
PYTHON ?= python3
BUILD_FILES := pyproject.toml CMakeLists.txt $(wildcard core/*)

.PHONY: demo test lint clean

demo: .venv-demo/ready
	.venv-demo/bin/guileless demo --report report.html

test: .venv-test/ready
	.venv-test/bin/python -m pytest $(ARGS)

lint: .venv-lint/ready
	.venv-lint/bin/ruff check .
	.venv-lint/bin/ruff format --check .
	.venv-lint/bin/mypy
	.venv-lint/bin/lint-imports

.venv-%/ready: $(BUILD_FILES)
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet --editable ".[$*]"
	touch $@

clean:
	rm -rf .venv-* build dist report.html
