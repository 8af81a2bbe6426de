JOBS ?= $(shell nproc)
SUBMAKE = $(MAKE) --no-print-directory -s -j$(JOBS)
SANITIZED := BUILD=$(BUILD)/sanitize SANITIZE=1 CFLAGS='-O1 -g'
# One worker more than the cores, since many tests wait on a daemon's timers.
PYTEST = CUDA_HOME=$(CUDA_DIR) COOP_TEST_BUILD=$(BUILD) $(if $(SANITIZE),COOP_TEST_SANITIZED=1) $(PYTHON) -m pytest -q \
	-n $$(($(JOBS) + 1)) --dist loadgroup $(if $(SANITIZE),-m 'not compiler_bound')
# How many states clang's analyser explores in a function. Its own default takes five times as long.
ANALYSER_NODES ?= 12000
TIDY_FLAGS = $(LANGUAGE) $(WARNINGS) -isystem $(CUDA_DIR)/include -DCUDA_DIR=\"\" -isystem $(PYTHON_INCLUDE) \
	-Xclang -analyzer-config -Xclang max-nodes=$(ANALYSER_NODES)
tracked = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))

.PHONY: test sanitized test-programs run-tests torture lint run-lint lint-c lint-scripts format

# Each in a second make, since set-up may bring the toolkit that the first one looked for.
test: ## install what is missing, and run the tests, also under ASan and UBSan; needs no GPU
	deploy/setup.sh test
	@$(SUBMAKE) run-tests
	@$(SUBMAKE) $(SANITIZED) run-tests

sanitized:
	@$(SUBMAKE) $(SANITIZED) test-programs

test-programs: all $(TEST_PROGRAMS) $(CHECK_SUITES)

run-tests: test-programs
	@set -e; for suite in $(CHECK_SUITES); do $$suite; done
	@$(PYTEST) $(ARGS)

torture: ## all tests at full length, and ten minutes of each fuzzer
	deploy/setup.sh lint
	@$(SUBMAKE) test-programs
	COOP_TORTURE=1 $(PYTEST) --timeout 3600
	@$(SUBMAKE) run-lint ANALYSER_NODES=225000
	@$(SUBMAKE) fuzz FUZZ_SECONDS=600

lint: ## check the format, and run clang-tidy, ruff, mypy and shellcheck
	deploy/setup.sh lint
	@$(SUBMAKE) run-lint

run-lint: lint-scripts lint-c

lint-scripts:
	$(VENV)/bin/ruff check --quiet .
	$(VENV)/bin/ruff format --quiet --check .
	$(VENV)/bin/mypy --no-error-summary
	shellcheck $$(grep -lE '^#!/bin/(ba)?sh' $(call tracked,))

lint-c:
	clang-format --dry-run -Werror $(call tracked,'*.c' '*.h' '*.cpp')
	printf '%s\n' $(call tracked,'*.c') | xargs -P $(JOBS) -n 8 sh -c \
		'clang-tidy --quiet "$$@" -- $(TIDY_FLAGS) 2>/dev/null' sh

format: ## reformat the C and the Python
	clang-format -i $(call tracked,'*.c' '*.h' '*.cpp')
	$(VENV)/bin/ruff format --quiet .
