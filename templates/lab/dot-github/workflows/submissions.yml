# Judges a pull request's cards with the base branch's code. Its files are only ever read.
name: Submissions

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]

permissions:
  contents: read

concurrency:
  group: submissions-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  BASE: origin/${{ github.base_ref }}
  # The label counts only as it is put on, so it never covers a later push.
  HYLO_ACCEPT_UNVERIFIED: ${{ github.event.action == 'labeled' && github.event.label.name == 'accept-unverified' }}
  # No Python process imports from the pull request's files.
  PYTHONSAFEPATH: "1"

jobs:
  check:
    name: Check
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - name: Check out the base branch
        run: git worktree add --detach "$RUNNER_TEMP/base" "$BASE"
      - name: Install the base branch's hylo-bench
        working-directory: ${{ runner.temp }}/base
        run: pip install -r .github/requirements.txt
      - name: Check
        run: hylo bench check --base "$BASE" --summary "$GITHUB_STEP_SUMMARY"

  libero:
    name: Verify LIBERO cards
    runs-on: ubuntu-24.04
    timeout-minutes: 350
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - name: Check out the base branch
        run: git worktree add --detach "$RUNNER_TEMP/base" "$BASE"
      - name: Install the base branch's hylo-bench
        working-directory: ${{ runner.temp }}/base
        run: pip install -r .github/requirements.txt
      - name: Read main's cache, which is never saved from here
        uses: actions/cache/restore@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
        with:
          path: ${{ runner.temp }}/verify/cache
          key: verified-${{ hashFiles('.github/requirements.txt', 'runner/**') }}-${{ github.run_id }}
          restore-keys: verified-${{ hashFiles('.github/requirements.txt', 'runner/**') }}-
      - name: List the cards that need LIBERO
        run: mkdir -p "$RUNNER_TEMP/verify" && hylo bench verify --base "$BASE" --cache "$RUNNER_TEMP/verify/cache" --runtime libero-sim --pending > "$RUNNER_TEMP/verify/pending"
      - name: Set LIBERO up, if there is one
        working-directory: ${{ runner.temp }}
        run: test ! -s verify/pending || (sudo apt-get update && sudo apt-get install -y libosmesa6 && hylo bench setup libero)
      - name: Verify them
        run: hylo bench verify --base "$BASE" --cache "$RUNNER_TEMP/verify/cache" --runtime libero-sim
      - name: Hand the results on
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: verify
          path: ${{ runner.temp }}/verify
          overwrite: true
          retention-days: 1

  verify:
    name: Verify
    needs: libero
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - name: Check out the base branch
        run: git worktree add --detach "$RUNNER_TEMP/base" "$BASE"
      - name: Install the base branch's hylo-bench
        working-directory: ${{ runner.temp }}/base
        run: pip install -r .github/requirements.txt
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: verify
          path: ${{ runner.temp }}/verify
      - name: Verify
        run: hylo bench verify --base "$BASE" --cache "$RUNNER_TEMP/verify/cache" --out "$RUNNER_TEMP/report" --summary "$GITHUB_STEP_SUMMARY"
      - name: Build the site
        run: hylo bench site --verified "$RUNNER_TEMP/report" --out "$RUNNER_TEMP/site"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: site
          path: ${{ runner.temp }}/site
          overwrite: true
          retention-days: 14
