# A thin front to CMake. README.md lists the targets.
BUILD ?= build
PREFIX ?= /usr/local/foothill
PYTHON := .venv/bin/python

export FOOTHILL_BUILD := $(BUILD)

.PHONY: build run install test test-full clients bench lint format docs clean

$(BUILD)/build.ninja:
	@scripts/setup.sh build
	cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)

.venv/.installed: requirements-dev.txt
	@scripts/setup.sh test
	python3 -m venv .venv
	$(PYTHON) -m pip install --quiet -r requirements-dev.txt
	@touch $@

build: $(BUILD)/build.ninja
	@cmake --build $(BUILD)

install: build
	@cmake --install $(BUILD) --prefix '$(PREFIX)' >/dev/null
	@echo "Installed. To use it: source '$(PREFIX)/set_env.sh'"

# Level 1 makes the library say which ISA and how many threads it runs on.
run: build
	@cmake --install $(BUILD) --prefix $(BUILD)/install >/dev/null
	@cmake -S examples -B $(BUILD)/examples -G Ninja \
		-DASCEND_HOME_PATH='$(abspath $(BUILD))/install' >/dev/null
	@cmake --build $(BUILD)/examples --target gelu -- --quiet
	@ASCEND_GLOBAL_LOG_LEVEL=$${ASCEND_GLOBAL_LOG_LEVEL:-1} $(BUILD)/examples/gelu

bench: build .venv/.installed
	@cmake --build $(BUILD) --target timing
	$(PYTHON) -m bench '$(ROWS)'

format: .venv/.installed
	@git ls-files -co --exclude-standard '*.c' '*.h' '*.cpp' | xargs .venv/bin/clang-format -i
	@.venv/bin/ruff check --quiet --select I --fix
	@.venv/bin/ruff format --quiet

clean:
	rm -rf $(BUILD)
