# Each target installs what it needs. The core is compiled once for each compiler and set of flags.
PYTHON ?= python3
BUILD_FILES := pyproject.toml CMakeLists.txt $(wildcard core/*)
PACKAGE_FILES := $(BUILD_FILES) $(shell find src licenses -type f -not -path '*/__pycache__/*')
LIGHT_PACKAGES := numpy xxhash msgspec safetensors lxml chardet webencodings
CORE_TESTS := tests/core tests/features tests/members tests/model tests/predict tests/stack \
	tests/storage tests/tuning tests/estimators/test_inputs.py
# What the core is cross-compiled for, by conda's names.
SYSTEMS := linux-aarch64 osx-arm64 win-64

# Many tests start a process, which would otherwise compile every module again.
unexport PYTHONDONTWRITEBYTECODE

UV := .venv/bin/uv --quiet
PYTEST := -m pytest --numprocesses auto --dist loadfile
MAMBA := micromamba create --quiet --yes --override-channels --channel conda-forge
ARM_PYTHON := qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu \
	$(CURDIR)/build/cross/linux-aarch64/python/bin/python3.11
ARM_PACKAGES := build/cross/linux-aarch64/python/lib/python3.11/site-packages
# With the tools in .venv and a lasting build folder, only what has changed is compiled again.
BUILD_IN = --python .venv --no-build-isolation --config-setting build-dir=$(CURDIR)/build/$(1)

.PHONY: demo test test-slow lint docs wheel test-wheel test-spark test-sanitized test-clang test-oldest
.PHONY: cross $(SYSTEMS:%=cross-%) test-arm lint-wheels clean
.NOTPARALLEL:

demo: .venv/core .venv/extra-demo
	.venv/bin/guileless demo --report report.html

test: .venv/core .venv/extra-test
	.venv/bin/python $(PYTEST) -m "not slow" $(ARGS)

# Browsers, real encoders, killed processes, fuzzing and long simulations.
test-slow: .venv/core .venv/extra-test
	.venv/bin/python $(PYTEST) -m slow $(ARGS)

lint: .venv/extra-lint
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	PYTHONPATH=src .venv/bin/lint-imports

docs: .venv/core .venv/extra-docs
	.venv/bin/sphinx-build -q -W --keep-going -b html docs build/site

# For Linux. auditwheel names the oldest glibc that it runs on, which depends on this system's.
wheel: wheelhouse/ready

# The light install, in an environment with nothing else. It is run with no compiler on the path.
test-wheel: wheelhouse/ready .venv/core .venv/extra-test
	$(UV) venv --clear --python .venv .venv-light
	$(UV) pip install --python .venv-light --compile-bytecode --no-deps --only-binary :all: \
		wheelhouse/*.whl $(LIGHT_PACKAGES)
	LIGHT_ENVIRONMENT=$(CURDIR)/.venv-light .venv/bin/python -m pytest tests/wheel

# Needs Java 17 or later.
test-spark: .venv-installed/ready
	.venv-installed/bin/python -m pytest tests/spark tests/training/test_contract.py -k spark

# Needs GCC. Python itself isn't built with AddressSanitizer, so its runtime is preloaded.
test-sanitized: .venv-installed/ready
	rm -rf build/sanitized/package
	$(UV) pip install $(call BUILD_IN,sanitized/core) --no-cache --no-deps \
		--config-setting cmake.define.GUILELESS_SANITIZE=ON --target build/sanitized/package .
	PYTHONPATH=$(CURDIR)/build/sanitized/package ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$(g++ -print-file-name=libasan.so) $$(g++ -print-file-name=libstdc++.so)" \
		.venv-installed/bin/python $(PYTEST) --capture=sys $(or $(ARGS),$(CORE_TESTS))

# Built from the sdist and in isolation, as pip would, which also shows that the sdist is whole.
test-clang: .venv-installed/ready
	rm -rf build/clang
	$(UV) build --python .venv --sdist --out-dir build/clang
	CXX=clang++ $(UV) pip install --python .venv --no-cache --no-deps \
		--target build/clang/package build/clang/*.tar.gz
	PYTHONPATH=$(CURDIR)/build/clang/package \
		.venv-installed/bin/python $(PYTEST) $(or $(ARGS),$(CORE_TESTS))

# Needs micromamba, for each system's Python. Only the build that is run is optimised.
cross: $(SYSTEMS:%=cross-%)

$(SYSTEMS:%=cross-%): cross-%: .venv/extra-cross build/cross/%/python/ready
	PATH="$(CURDIR)/.venv/bin:$$PATH" cmake -G Ninja -B build/cross/$*/core --log-level=WARNING \
		--toolchain cross/zig.cmake -DSYSTEM=$* -DTARGET_PYTHON=$(CURDIR)/build/cross/$*/python \
		-DZIG="$$(.venv/bin/python -c 'import ziglang; print(ziglang.__path__[0])')/zig" \
		-DPython_EXECUTABLE=$(CURDIR)/.venv/bin/python \
		-Dnanobind_DIR="$$(.venv/bin/python -m nanobind --cmake_dir)" \
		-DCMAKE_BUILD_TYPE=$(if $(filter linux-aarch64,$*),Release,None)
	.venv/bin/cmake --build build/cross/$*/core -- --quiet

# Needs Debian's qemu-user and libc6-arm64-cross. Arm gets the versions that .venv has.
test-arm: cross-linux-aarch64 .venv/core .venv/extra-test
	.venv/bin/uv pip freeze --python .venv --exclude-editable >build/cross/versions.txt
	$(UV) pip install --python .venv --python-version 3.11 --python-platform aarch64-manylinux_2_28 \
		--only-binary :all: --constraint build/cross/versions.txt --target $(ARM_PACKAGES) \
		--requirement pyproject.toml hypothesis pytest
	rm -rf $(ARM_PACKAGES)/guileless
	cp -r src/guileless $(ARM_PACKAGES)
	cp build/cross/linux-aarch64/core/_core.so $(ARM_PACKAGES)/guileless
	OTHER_PYTHON="$(ARM_PYTHON)" .venv/bin/python $(PYTEST) tests/cross

# Needs micromamba. cibuildwheel checks its own table in pyproject.toml.
lint-wheels: .venv/extra-cross build/actionlint/ready
	build/actionlint/bin/actionlint
	for system in linux macos windows; do \
		.venv/bin/cibuildwheel --platform $$system --print-build-identifiers || exit; \
	done

# The lowest version of each dependency that pyproject.toml admits.
test-oldest: .venv/tools
	$(UV) venv --clear --python .venv .venv-oldest
	$(UV) pip install --python .venv-oldest --resolution lowest-direct --editable ".[test]"
	.venv-oldest/bin/python $(PYTEST) $(ARGS)

.venv/tools: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet uv
	$(UV) pip install --python .venv cmake nanobind ninja scikit-build-core
	touch $@

.venv/core: .venv/tools $(BUILD_FILES)
	@echo "Compiling the core, which takes a minute or two the first time."
	$(UV) pip install $(call BUILD_IN,release) --no-deps --reinstall --editable .
	touch $@

.venv/extra-%: .venv/tools
	$(UV) pip install --python .venv --requirement pyproject.toml --extra $*
	touch $@

build/cross/%/python/ready:
	rm -rf $(@D)
	CONDA_OVERRIDE_OSX=11.0 $(MAMBA) --prefix $(CURDIR)/$(@D) --platform $* python=3.11
	touch $@

build/actionlint/ready:
	rm -rf $(@D)
	$(MAMBA) --prefix $(CURDIR)/$(@D) actionlint
	touch $@

wheelhouse/ready: .venv/tools $(PACKAGE_FILES)
	rm -rf dist wheelhouse
	$(UV) pip install --python .venv auditwheel patchelf
	$(UV) build $(call BUILD_IN,release) --wheel --out-dir dist
	PATH="$(CURDIR)/.venv/bin:$$PATH" auditwheel repair --wheel-dir wheelhouse dist/*.whl
	touch $@

# As a user would get it.
.venv-installed/ready: wheelhouse/ready
	$(UV) venv --clear --python .venv .venv-installed
	$(UV) pip install --python .venv-installed "$$(echo wheelhouse/*.whl)[test,spark]"
	touch $@

clean:
	rm -rf .venv .venv-* build dist wheelhouse report.html
