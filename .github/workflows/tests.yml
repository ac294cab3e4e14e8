name: Tests

on:
  push:
    branches: [main]
    paths-ignore: [scorecards/**, methods/**, models/**, rounds/**]
  pull_request:
    paths-ignore: [scorecards/**, methods/**, models/**, rounds/**] # Submissions checks these

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    name: Tests
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - run: sh .github/prepare-runner.sh
      - run: bash .ci/run
        env:
          # A runner is promised 14 GB. PyTorch's CUDA libraries would take over 4 of them, and it has no GPU.
          UV_TORCH_BACKEND: cpu
          UV_NO_CACHE: "1"
          PIP_NO_CACHE_DIR: "1"
