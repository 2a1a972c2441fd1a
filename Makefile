# The front door. CMake does the building; tools/install.sh fetches what is missing.

export DECANT_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/decant
OPENVINO_RELEASES := $(shell grep '^[0-9]' cmake/openvino_releases.txt)
OPENVINO := $(DECANT_CACHE)/openvino-$(firstword $(OPENVINO_RELEASES))
OLD_OPENVINO := $(DECANT_CACHE)/openvino-2026.2.1
VENV := $(DECANT_CACHE)/venv
PYTHON := "$(VENV)/bin/python"
JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
WHEEL_DIR ?= build/wheel
PROMPT ?= $(if $(IMAGE),Describe the image.,Why is the sky blue?)
MAKEFLAGS += --no-print-directory
# OpenVINO's Python package sends usage data unless this is set.
export CI ?= true

.PHONY: all plugin bridges demo install wheel test test-unit test-e2e test-slow test-hub fuzz bench bench-quick bench-kernels lint format clean
.NOTPARALLEL:

.DEFAULT_GOAL := all

# `make bridges` builds for every release of OpenVINO. The others build for the first, and keep up any that are there.
built_releases := $(patsubst build/lib/libdecant_bridge_%.so,%,$(wildcard build/lib/libdecant_bridge_*.so))
all plugin: RELEASES = $(filter $(firstword $(OPENVINO_RELEASES)) $(built_releases),$(OPENVINO_RELEASES))
bridges: RELEASES = $(OPENVINO_RELEASES)
plugin bridges: CMAKE_FLAGS = -DDECANT_PLUGIN=ON
all plugin bridges:
	@tools/install.sh system build
	@for release in $(RELEASES); do tools/install.sh openvino "$(DECANT_CACHE)/openvino-$$release" || exit; done
	@cmake -S . -B build --log-level=WARNING -DOpenVINO_DIR="$(OPENVINO)/openvino/cmake" $(CMAKE_FLAGS) \
	    -DDECANT_OPENVINO_WHEELS="$$(printf '%s;' $(RELEASES:%="$(DECANT_CACHE)/openvino-%"))" >/dev/null
	@cmake --build build -j $(JOBS)

demo: all
ifdef MODEL
	build/bin/decant run "$(MODEL)" $(if $(IMAGE),--image "$(IMAGE)") -n 256 -p "$(PROMPT)"
else ifdef IMAGE
	@tools/install.sh python "$(VENV)" models
	model=$$($(PYTHON) -m tools.smolvlm model Q8_0) && mmproj=$$($(PYTHON) -m tools.smolvlm mmproj Q8_0) && \
	    build/bin/decant run "$$model" --mmproj "$$mmproj" --image "$(IMAGE)" --temp 0 -n 256 -p "$(PROMPT)"
else
	@tools/install.sh python "$(VENV)" models
	model=$$($(PYTHON) -m tools.smollm2 Q8_0) && build/bin/decant run "$$model" -n 256 -p "$(PROMPT)"
endif

install: bridges
	cmake --install build --prefix "$(PREFIX)"

wheel:
	@tools/install.sh system build
	@tools/install.sh python "$(VENV)" wheel
	$(PYTHON) -m tools.manylinux "$(WHEEL_DIR)"

# A fresh checkout compiles only what differs from the last one that was tested.
ifndef CMAKE_C_COMPILER_LAUNCHER
test: export CMAKE_C_COMPILER_LAUNCHER = ccache
test: export CMAKE_CXX_COMPILER_LAUNCHER = ccache
test: export CCACHE_DIR ?= $(DECANT_CACHE)/ccache
test: export CCACHE_MAXSIZE ?= 1G
test: export CCACHE_BASEDIR ?= $(CURDIR)
test: export CCACHE_NOHASHDIR ?= true
endif
test: test-unit test-e2e fuzz

.PHONY: configure-checked checked
configure-checked:
	@tools/install.sh system build
	@tools/install.sh system test
	@tools/install.sh openvino "$(OPENVINO)"
	@cmake -S . -B build/checked --log-level=WARNING -DDECANT_UNIT_TESTS=ON -DDECANT_PLUGIN=ON \
	    -DOpenVINO_DIR="$(OPENVINO)/openvino/cmake" >/dev/null

# The product with assertions, under ASan and UBSan.
checked: configure-checked
	@cmake --build build/checked -j $(JOBS)

test-unit: configure-checked
	@cmake --build build/checked -j $(JOBS) --target unit_tests
	ctest --test-dir build/checked --output-on-failure --no-tests=error -j $(JOBS) $(CTEST_ARGS)

E2E_BUILDS ?= plugin checked
test-e2e: $(E2E_BUILDS)
	@cmake --build build -j $(JOBS) --target examples decant_spy slicer
	@tools/install.sh openvino "$(OLD_OPENVINO)"
	@tools/install.sh python "$(VENV)" test
	$(PYTHON) -m pytest -n $(JOBS) $(PYTEST_ARGS)

test-slow: bridges
	@tools/install.sh python "$(VENV)" slow
	@tools/install.sh python "$(DECANT_CACHE)/ray-venv" ray
	@$(MAKE) test-e2e PYTEST_ARGS="-m slow $(PYTEST_ARGS)"

test-hub: all
	@tools/install.sh python "$(VENV)" test
	$(PYTHON) -m pytest tests/hub $(PYTEST_ARGS)

.PHONY: test-hosts
test-hosts: plugin
	@tools/install.sh python "$(VENV)" test
	$(PYTHON) -m pytest tests/hosts $(PYTEST_ARGS)

build/fuzz/CMakeCache.txt:
	@tools/install.sh system build
	@tools/install.sh system fuzz
	@cmake -S . -B build/fuzz --log-level=WARNING -DDECANT_FUZZERS=ON -DCMAKE_C_COMPILER=clang-14 >/dev/null

# A short seeded run; or with FUZZ_SECONDS, that long for each fuzzer.
fuzz: build/fuzz/CMakeCache.txt
	@cmake --build build/fuzz -j $(JOBS)
	@tools/install.sh python "$(VENV)" test
	$(PYTHON) -m tools.fuzz $(FUZZ_SECONDS)

# The kernel harness for Arm, on another processor. It links without utf8proc, which only an error's message calls.
.PHONY: test-neon
test-neon:
	@tools/install.sh system arm
	@mkdir -p build
	aarch64-linux-gnu-gcc -std=c11 -O2 -Wall -Wextra -Wno-unused-parameter -Werror -ffp-contract=off -D_GNU_SOURCE \
	    -march=armv8.2-a+dotprod -Iinclude -Isrc -idirafter /usr/include -static -o build/kernel_harness_arm \
	    -Wl,--unresolved-symbols=ignore-all tests/kernels/harness.c src/base/error.c \
	    $$(ls src/kernels/*.c | grep -v _avx) -lm
	qemu-aarch64 -cpu max build/kernel_harness_arm

# `make test-PART` runs one part's tests: the files test_NAME of tests/unit and tests/e2e, for each NAME in its row.
tests.gguf := model refusals limits files ollama overrides
tests.tokenizer := tokenizer warnings large_requests
tests.arch := adapters architectures mtp missing_tensors missing_keys rope llama published sizes
tests.pictures := pictures projectors images image_doors
tests.graph := graph size graphs ops fusion
tests.export := genai_adapters export vlm forms folder genai pipeline precision paging npu
tests.kernels := threads cgroups instruction_sets kernels program random_programs attention paged_attention recurrent weights
tests.run := bench command flags wording embed rerank smollm2 not_finite loading bridges
tests.cache := cache scheduler speculation batches memory
tests.chat := jinja templates prompts messages exported_templates chat sampling answer answers talk constraints
tests.plugin := plugin plugin_adapters plugin_architectures plugin_probes plugin_stats server
tests.serve := openai serving
tests.install := install python python_answers download releases
tests.soak := soak streams openapi ray
tests.safety := safety overwriting
tests.sanitized := sanitized
PARTS := $(patsubst tests.%,%,$(filter tests.%,$(.VARIABLES)))
unit_tests = $(wildcard $(tests.$*:%=tests/unit/test_%.c))
e2e_tests = $(wildcard $(tests.$*:%=tests/e2e/test_%.py))
e2e_builds = plugin $(if $(filter sanitized,$*),checked)

.PHONY: $(PARTS:%=test-%)
$(PARTS:%=test-%): test-%:
	@$(if $(unit_tests),$(MAKE) test-unit CTEST_ARGS="-R '^(test_)?($(subst $() ,|,$(tests.$*)))'")
	@$(if $(e2e_tests),$(MAKE) test-e2e E2E_BUILDS="$(e2e_builds)" PYTEST_ARGS="$(e2e_tests) $(PYTEST_ARGS)")

bench: bridges
	@tools/install.sh python "$(VENV)" test
	$(PYTHON) -m bench.compare $(BENCH_ARGS)

bench-quick: all
	@tools/install.sh python "$(VENV)" test
	$(PYTHON) -m bench.compare --quick $(BENCH_ARGS)

bench-kernels: all
	@cmake --build build --target kernel_harness
	build/bin/kernel_harness --time

lint: plugin configure-checked build/fuzz/CMakeCache.txt
	@tools/install.sh system lint
	@tools/install.sh python "$(VENV)" test
	@tools/install.sh python "$(VENV)" lint
	MYPY_CACHE_DIR="$(DECANT_CACHE)/mypy" tools/lint.sh "$(VENV)"

format:
	git ls-files -co --exclude-standard '*.c' '*.h' '*.cpp' '*.hpp' | xargs clang-format-14 -i
	"$(VENV)/bin/ruff" format -q

clean:
	rm -rf build
