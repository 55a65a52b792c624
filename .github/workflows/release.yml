# Builds a wheel for each platform, tries it, and keeps it as an artifact of the run. It publishes nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"
      - run: rustup update stable && rustup default stable

      - name: Build a manylinux wheel
        if: runner.os == 'Linux'
        run: scripts/build-wheel.sh dist
      - name: Build a wheel
        if: runner.os != 'Linux'
        run: python -m pip wheel --no-deps --wheel-dir dist .

      # The wheel was built with the oldest Python that it claims, and is tried with a new one.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - name: Try the wheel
        working-directory: ${{ runner.temp }}
        run: |
          python -m pip install "$GITHUB_WORKSPACE"/dist/*.whl
          qsweep sweep maze
          diff --strip-trailing-cr results/maze/summary.csv "$GITHUB_WORKSPACE/results/reference/maze/summary.csv"
          qsweep sweep --arm dqn --seeds 3 --set env.name=gym:CartPole-v1 --set run.episodes=20
          python "$GITHUB_WORKSPACE/python/examples/munchausen.py"

      - uses: actions/upload-artifact@v5
        with:
          name: wheel-${{ matrix.system }}
          path: dist/*.whl
          if-no-files-found: error
