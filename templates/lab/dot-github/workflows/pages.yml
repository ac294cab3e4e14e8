# Verifies every card on main, builds the site and deploys it. A card that fails stops the deployment.
name: Pages

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages
  cancel-in-progress: false

jobs:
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
      - name: Install hylo-bench
        run: pip install -r .github/requirements.txt
      - name: Read the cache
        uses: actions/cache/restore@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
        with:
          path: ${{ runner.temp }}/verify/cache
          key: verified-${{ hashFiles('.github/requirements.txt', 'runner/**') }}-${{ github.run_id }}
          restore-keys: verified-${{ hashFiles('.github/requirements.txt', 'runner/**') }}-
      - name: List the cards that need LIBERO
        run: mkdir -p "$RUNNER_TEMP/verify" && hylo bench verify --cache "$RUNNER_TEMP/verify/cache" --runtime libero-sim --pending > "$RUNNER_TEMP/verify/pending"
      - name: Set LIBERO up, if there is one
        working-directory: ${{ runner.temp }}
        run: test ! -s verify/pending || (sudo apt-get update && sudo apt-get install -y libosmesa6 && hylo bench setup libero)
      - name: Verify them
        run: hylo bench verify --cache "$RUNNER_TEMP/verify/cache" --runtime libero-sim
      - name: Hand the results on
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: verify
          path: ${{ runner.temp }}/verify
          overwrite: true
          retention-days: 1

  build:
    name: Verify and build
    needs: libero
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
      - name: Install hylo-bench
        run: pip install -r .github/requirements.txt
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: verify
          path: ${{ runner.temp }}/verify
      - name: Check
        run: hylo bench check
      - name: Verify
        run: hylo bench verify --cache "$RUNNER_TEMP/verify/cache" --out "$RUNNER_TEMP/report" --summary "$GITHUB_STEP_SUMMARY"
      - name: Save the cache
        if: ${{ !cancelled() }}
        uses: actions/cache/save@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
        with:
          path: ${{ runner.temp }}/verify/cache
          key: verified-${{ hashFiles('.github/requirements.txt', 'runner/**') }}-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Build the site
        run: hylo bench site --verified "$RUNNER_TEMP/report" --out "$RUNNER_TEMP/site"
      - uses: actions/upload-pages-artifact@fc324d3547104276b827a68afc52ff2a11cc49c9 # v5.0.0
        with:
          path: ${{ runner.temp }}/site

  deploy:
    name: Deploy
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      pages: write # to publish the site
      id-token: write # to show Pages that this workflow asked
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@cd2ce8fcbc39b97be8ca5fce6e763baed58fa128 # v5.0.0
