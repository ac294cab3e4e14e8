# Verifies the cards on main, builds the site and deploys it. A card that fails is published without a rank,
# and the run turns red afterwards. Cards that the time does not reach are finished by later runs.
name: Pages

on:
  push:
    branches: [main]
  workflow_dispatch: # Daily starts it too

permissions:
  contents: read

concurrency:
  group: pages
  cancel-in-progress: false

jobs:
  build:
    name: Verify and build
    runs-on: ubuntu-24.04
    timeout-minutes: 350
    permissions:
      contents: read
      pages: read # for the site's address
    outputs:
      failed: ${{ steps.check.outcome == 'failure' || steps.verify.outcome != 'success' }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - name: Ask for the site's address
        id: address
        continue-on-error: true # citations then have none, which is better than a guess
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          url=$(gh api "repos/$GH_REPO/pages" --jq '.html_url // empty')
          echo "url=$url" >> "$GITHUB_OUTPUT"
      - name: Install hylo-bench
        run: pip install -r .github/requirements.txt
      - name: Install the sandbox and a renderer
        continue-on-error: true # `verify` says what it could not do without them
        run: sh .github/prepare-runner.sh
      - name: Read the cache
        uses: actions/cache/restore@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
        with:
          path: ${{ runner.temp }}/cache
          key: verified-${{ github.run_id }}
          restore-keys: verified-
      - name: Check
        id: check
        continue-on-error: true
        run: hylo bench check
      - name: Verify
        id: verify
        continue-on-error: true
        timeout-minutes: 310
        run: hylo bench verify --setup --workers "$(nproc)" --time-budget 16200 --cache "$RUNNER_TEMP/cache" --out "$RUNNER_TEMP/report" --summary "$GITHUB_STEP_SUMMARY"
      - name: Report what is known, if Verify crashed or ran out of time
        if: ${{ steps.verify.outcome != 'success' }}
        continue-on-error: true # it fails for any card that failed
        timeout-minutes: 10
        run: test -f "$RUNNER_TEMP/report/report.json" || hylo bench verify --time-budget 0 --cache "$RUNNER_TEMP/cache" --out "$RUNNER_TEMP/report"
      - name: Save the cache
        if: ${{ always() }}
        uses: actions/cache/save@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
        with:
          path: ${{ runner.temp }}/cache
          key: verified-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Offer the cache to pull requests
        continue-on-error: true # they can do without it
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: cache
          path: ${{ runner.temp }}/cache
          overwrite: true
          retention-days: 3
      - name: Build the site
        env:
          ADDRESS: ${{ steps.address.outputs.url }}
        run: hylo bench site --verified "$RUNNER_TEMP/report" --url "$ADDRESS" --out "$RUNNER_TEMP/site"
      - uses: actions/upload-pages-artifact@fc324d3547104276b827a68afc52ff2a11cc49c9 # v5.0.0
        with:
          path: ${{ runner.temp }}/site
          retention-days: 7

  deploy:
    name: Deploy
    needs: build
    # A private repository's site would be public, so its owner must ask for that. Else it is the run's artifact.
    if: ${{ github.event.repository.visibility == 'public' || vars.PUBLISH_SITE == 'true' }}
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

  faults:
    name: Report faults
    needs: [build, deploy]
    if: ${{ !cancelled() && needs.build.outputs.failed == 'true' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - run: echo "::error::Check or Verify found faults. They are listed in the job Verify and build." && exit 1
