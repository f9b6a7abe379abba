# Trains from the pure wheel, with no ROS, on ARM and on x86-64.
name: Pure wheel

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  train:
    strategy:
      matrix:
        os: [ubuntu-24.04-arm, macos-latest, ubuntu-24.04]
        python: ["3.13", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: .ci/pure_wheel
