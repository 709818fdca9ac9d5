# Each target sets up its own virtual environment, and rebuilds it when the package changes.
PYTHON ?= python3
BUILD_FILES := pyproject.toml CMakeLists.txt $(wildcard core/*)
PACKAGE_FILES := $(BUILD_FILES) $(shell find src -type f -not -path '*/__pycache__/*')

.PHONY: demo test lint test-spark test-sanitized test-oldest clean

demo: .venv-demo/ready
	.venv-demo/bin/guileless demo --report report.html

test: .venv-test/ready
	.venv-test/bin/python -m pytest $(ARGS)

lint: .venv-lint/ready
	.venv-lint/bin/ruff check .
	.venv-lint/bin/ruff format --check .
	.venv-lint/bin/mypy
	.venv-lint/bin/lint-imports

# Needs Java 17 or later.
test-spark: .venv-installed/ready
	.venv-installed/bin/python -m pytest tests/spark

# Needs GCC. Python itself isn't built with AddressSanitizer, so its runtime is preloaded.
test-sanitized: .venv-installed/ready
	.venv-installed/bin/python -m pip install --quiet --upgrade --no-deps --target build/sanitized \
		--config-settings cmake.define.GUILELESS_SANITIZE=ON .
	PYTHONPATH=$(CURDIR)/build/sanitized ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$(g++ -print-file-name=libasan.so) $$(g++ -print-file-name=libstdc++.so)" \
		.venv-installed/bin/python -m pytest --capture=sys tests/core tests/model tests/tuning tests/storage

# The lowest version of each dependency that pyproject.toml admits.
test-oldest:
	$(PYTHON) -m venv --clear .venv-oldest
	.venv-oldest/bin/python -m pip install --quiet uv
	.venv-oldest/bin/uv pip install --quiet --python .venv-oldest --resolution lowest-direct --editable ".[test]"
	.venv-oldest/bin/python -m pytest $(ARGS)

# As a user would get it: a wheel, built from the sdist.
.venv-installed/ready: $(PACKAGE_FILES)
	$(PYTHON) -m venv --clear .venv-installed
	.venv-installed/bin/python -m pip install --quiet build
	rm -rf dist && .venv-installed/bin/python -m build --outdir dist . >/dev/null
	.venv-installed/bin/python -m pip install --quiet "$$(echo dist/*.whl)[test,spark]"
	touch $@

.venv-%/ready: $(BUILD_FILES)
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet --editable ".[$*]"
	touch $@

clean:
	rm -rf .venv-* build dist report.html
