PYTHON ?= python3
BIN := .venv/bin
HYLO := $(BIN)/hylo bench
DEMO := _demo/scorecards/mujoco-reach
# Many tests wait on other processes, so three workers keep two cores busy.
PYTEST := $(BIN)/pytest -n 3 --dist worksteal

# The tests start hundreds of interpreters, and each would compile every module again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow dev api-page cards benchmarks

# Score four baselines, rank and compare them, and build their site. Nothing tracked is touched.
demo: .venv/installed
	@for kp in 0.3 0.05 0.025; do \
		echo "Scoring ik-$$kp"; \
		$(HYLO) run mujoco-reach --out _demo --name ik-$$kp \
			--policy '{"type": "baseline.planar_ik", "params": {"kp": '$$kp'}}' >/dev/null || exit; \
	done
	@echo "Scoring random"
	@$(HYLO) run mujoco-reach --out _demo --name random --policy baseline.random >/dev/null
	$(HYLO) leaderboard _demo/scorecards
	$(HYLO) compare $(DEMO)/ik-0.3.json $(DEMO)/ik-0.025.json
	$(HYLO) site _demo/scorecards --out _site

# Lint, types and the quick tests.
test: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(PYTEST) -m "not slow"

# The other tests. Those whose browser or runtime is missing are skipped, except under CI.
test-slow: dev
	$(PYTEST) -m slow

dev: .venv/installed-dev

api-page: dev
	$(BIN)/python scripts/api_page.py

# Make the committed cards of the arm and Meta-World again. Run it at a clean commit.
cards: .venv/installed
	$(BIN)/python scripts/reference_cards.py
	$(BIN)/python scripts/metaworld_cards.py

# Run it on an idle machine. A missed target fails it, once all have run. sb3_speed.py needs PyTorch, so it is left out.
benchmarks: dev
	@missed=0; for script in $(filter-out %/timing.py %/sb3_speed.py %/stand_in_servers.py,$(wildcard benchmarks/*.py)); do \
		echo "$$script"; $(BIN)/python $$script || missed=1; \
	done; exit $$missed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	@$(BIN)/python -m compileall -q runner site
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@
