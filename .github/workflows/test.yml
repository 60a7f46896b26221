# This workflow has not been run: the project has so far been tested on Linux only.
name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: astral-sh/setup-uv@v8.1.0
        with:
          activate-environment: true
      # First as a user has it, so that a library which only the tests bring is missed.
      - name: Run the demo from the base install
        shell: bash
        run: |
          uv pip install .
          fincount demo --output "$RUNNER_TEMP/demo"
      - name: Install the test tools
        run: uv pip install --torch-backend cpu --editable ".[dev]"
      - name: Lint
        if: runner.os == 'Linux'
        run: ruff check . && ruff format --check . && mypy && lint-imports
      - name: Test
        run: pytest
