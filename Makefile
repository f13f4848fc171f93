PYTHON ?= python3
BIN := .venv/bin
# An install from a wheel has bytecode, so give this one the same.
COMPILE := $(BIN)/python -m compileall -q access cli client events formats launcher projections services simulator

.PHONY: demo test lint long-test faults chaos bench

demo: .venv/installed
	@$(BIN)/rota demo

test: .venv/installed-dev
	$(BIN)/pytest -q -n 3 --dist worksteal

# The same command lines under real Slurm and under rota. It needs root.
.PHONY: test-slurm
test-slurm: .venv/installed-dev
	.ci/install-slurm
	$(BIN)/pytest -q tests/real/slurm

# The dashboard in Chromium. It leaves its screenshots in build/screenshots.
.PHONY: test-browser
test-browser: .venv/installed-dev
	.ci/install-browser
	$(BIN)/pytest -q --timeout 600 tests/real/browser

# `rota kube` against a real API server, etcd and Job controller.
.PHONY: test-kube
test-kube: .venv/installed-dev
	.ci/install-kube
	$(BIN)/pytest -q --timeout 900 tests/real/kube

# Three clusters behind `rota dispatch`, under kills and a partition.
.PHONY: test-dispatch
test-dispatch: .venv/installed-dev
	ROTA_DISPATCH_SEEDS=300 $(BIN)/pytest -q tests/services/dispatch/test_faults.py tests/real/dispatch

# MPI and the workflow tools that were written for Slurm, on two agents.
.PHONY: test-tools
test-tools: .venv/installed-dev
	.ci/install-tools
	$(BIN)/pytest -q tests/real/tools

# Jobs in real Podman and Apptainer. It needs root.
.PHONY: test-containers
test-containers: .venv/installed-dev
	.ci/install-containers
	$(BIN)/pytest -q tests/real/containers

# The released rota, installed from this repository's history, against today's.
.PHONY: test-release
test-release: .venv/installed-dev
	.ci/install-release
	$(BIN)/pytest -q tests/real/release

# What touches NATS, on nats-server 2.15 or later.
.PHONY: test-nats
test-nats: .venv/installed-dev
	.ci/install-nats
	ROTA_NATS_SERVER=$(CURDIR)/build/nats/nats-server $(BIN)/pytest -q -n 3 --dist worksteal \
		tests/real/nats tests/events/bus tests/access tests/client/test_client.py \
		tests/services/api/test_service.py tests/cli/test_doctor.py tests/cli/test_backup.py \
		tests/services/archive $(patsubst %,tests/services/runtime/test_%.py,$(ON_NATS))
ON_NATS := host node_watch secret_store full_disk unwritable floods repeats

# Something that uses each dependency, on the lowest version that pyproject.toml allows.
.PHONY: test-lowest
test-lowest:
	.ci/install-lowest
	.venv-lowest/bin/pytest -q -n 3 --dist worksteal \
		tests/events tests/client/test_executor.py tests/services/runtime/telemetry \
		tests/services/api/web/test_site.py tests/formats/test_ya*.py tests/formats/test_stored_*.py \
		$(patsubst %,tests/cli/test_%.py,main submit config simulate convert doctor)

lint: .venv/installed-dev
	.ci/lint

# Whole public traces, which take minutes. They skip unless the traces are there.
long-test: .venv/installed-dev
	ROTA_LONG_TESTS=1 $(BIN)/pytest -q -m long

faults: .venv/installed
	$(BIN)/rota simulate --seed 0 --seeds 10000

chaos: .venv/installed-dev
	$(BIN)/python -m tests.chaos --faults 100

bench: .venv/installed-dev
	@$(BIN)/pip install -q -e '.[bench]'
	-@.ci/install-release
	@$(COMPILE)
	$(BIN)/python -m benchmarks $(ROWS)

$(BIN)/pip:
	@$(PYTHON) -m venv .venv || { echo "On Debian: apt-get install python3-venv" >&2; exit 1; }

.venv/installed: pyproject.toml | $(BIN)/pip
	@echo "Installing rota into .venv" >&2
	@$(BIN)/pip install -q -e .
	@$(COMPILE)
	@$(BIN)/python -m rota.launcher.nats_binary >/dev/null
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	@echo "Installing rota and its test tools into .venv" >&2
	@$(BIN)/pip install -q -e '.[dev]'
	@$(COMPILE)
	@$(BIN)/python -m rota.launcher.nats_binary >/dev/null
	@touch $@ .venv/installed
