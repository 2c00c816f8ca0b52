PYTHON ?= python3
# The vector tier for `make dev`, the C++ targets and the checks in .ci/cross: baseline, v3 or v4.
TIER ?= baseline

BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
PIP := $(BIN)/python -m pip install --quiet
SOURCES := CMakeLists.txt $(shell find cmake cpp python -type f ! -name '*.pyc')
CPP := $(shell find cpp bench examples -name '*.[ch]pp')
SITE = $(shell $(BIN)/python -c "import sysconfig; print(sysconfig.get_path('purelib'))")
CONFIGURE = $(BIN)/cmake -S . -G Ninja --log-level=WARNING -DLEASTWISE_CHECKS=ON -DCMAKE_PREFIX_PATH="$(SITE)"
WORKERS := --numprocesses=auto --maxprocesses=4 --dist=loadfile
# Forcing an OpenBLAS kernel would slow the peers.
BENCH := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m

.PHONY: demo test test-core test-tiers test-oldest test-sklearn check-clang test-clang
.PHONY: test-windows test-aarch64 check-macos sanitize lint format bench docs dist dev clean
.PRECIOUS: .venv/group-%

demo: .venv/installed .venv/group-examples
	$(BIN)/python examples/credit_limits.py

test: .venv/installed .venv/group-test test-core
	$(BIN)/python -m pytest $(WORKERS)

test-core: .venv/ready
	$(CONFIGURE) -B build/core-$(TIER) -DLEASTWISE_TIERS=$(TIER)
	$(BIN)/cmake --build build/core-$(TIER) --target core_tests
	build/core-$(TIER)/core_tests
	$(BIN)/cmake --install build/core-$(TIER) --prefix build/installed > /dev/null
	$(BIN)/cmake -S examples/cpp -B build/example -G Ninja --log-level=WARNING \
	  -DCMAKE_PREFIX_PATH="$(CURDIR)/build/installed"
	$(BIN)/cmake --build build/example
	build/example/fit_a_line | grep "g = 9.81"
	build/example/fit_a_panel | grep "factor -2.500, sparse -2.500, fixed effects -2.500"

test-tiers: .venv/installed .venv/group-test
	for tier in $$($(BIN)/python -c "import leastwise; print(*leastwise.info()['available_tiers'])"); \
	do LEASTWISE_TIER=$$tier $(BIN)/python -m pytest $(WORKERS) || exit 1; done

# scikit-learn's own tests of linear models. They change with its version, so CI leaves them out.
test-sklearn: .venv/installed .venv/group-test
	$(BIN)/python tests/estimators/upstream.py

# A newer pyparsing warns about the oldest matplotlib.
test-oldest: .venv/group-dist
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python build/oldest
	$(BIN)/uv pip install --quiet --python build/oldest --resolution lowest-direct . --group test \
	  "pyparsing==3.2.*" -Ccmake.define.LEASTWISE_TIERS=$(TIER)
	build/oldest/bin/python -m pytest

# Compiles the core for macOS, which has another compiler, library and set of integer types.
check-clang: .venv/group-cross
	.ci/cross warnings

test-clang: .venv/installed .venv/group-test .venv/group-cross
	TIER=$(TIER) .ci/cross clang $(WORKERS)

test-windows: .venv/group-cross
	TIER=$(TIER) .ci/cross windows

test-aarch64: .venv/group-cross
	.ci/cross aarch64

check-macos: .venv/group-cross
	TIER=$(TIER) .ci/cross macos

sanitize: .venv/installed .venv/group-test
	TIER=$(TIER) .ci/cross sanitize $(WORKERS)

lint: .venv/installed .venv/group-test .venv/group-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CPP)

format: .venv/group-lint
	$(BIN)/ruff format
	$(BIN)/clang-format -i $(CPP)

bench: .venv/installed .venv/group-bench
	tier=$$($(BIN)/python -c "import leastwise; print(leastwise.info()['tier'])") && \
	  $(CONFIGURE) -B build/core-$$tier -DLEASTWISE_TIERS=$$tier && \
	  $(BIN)/cmake --build build/core-$$tier --target core_bench designs_bench && \
	  build/core-$$tier/core_bench && build/core-$$tier/designs_bench
	$(BENCH) bench
	$(BENCH) bench.survey > build/survey.md && cat build/survey.md
	$(BENCH) bench.survey.report build/survey.md build/speed.svg
	$(BENCH) bench.scaling
	$(BENCH) bench.tables.memory
	$(BENCH) bench.streams.labels
	$(BENCH) bench.streams.parquet

docs: .venv/group-docs
	$(BIN)/python docs/stage_site.py
	$(BIN)/zensical build --strict --clean
	@echo "Open build/site/index.html"

dist: .venv/group-dist
	$(BIN)/python -m build

# An editable install of one tier. Run it again after changing C++; only what changed is compiled.
dev: .venv/group-test
	rm -f .venv/installed
	$(PIP) --no-build-isolation --editable . -Cbuild-dir=build/dev-$(TIER) \
	  -Ccmake.define.LEASTWISE_TIERS=$(TIER)

clean:
	rm -rf .venv .cache build dist

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) "pip>=25.1"
	$(PIP) --group build
	touch $@

.venv/group-%: .venv/ready
	$(PIP) --group $*
	touch $@

.venv/installed: .venv/ready $(SOURCES)
	@echo "Building leastwise for each vector tier. The first time takes a few minutes."
	$(PIP) --no-build-isolation . -Cbuild-dir=build/wheel
	touch $@
