---
name: CI

"on":
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: 17 3 * * 1

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - name: Install what a clone needs
        run: apt-get update && apt-get install --yes git make gcc python3
      - uses: actions/checkout@v4
      - name: Run the checks
        run: git config --global --add safe.directory "$PWD" && .ci/run

  versions:
    name: ansible-core ${{ matrix.core }}
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - {core: "2.16", python: "3.10"}
          - {core: "2.17", python: "3.10"}
          - {core: "2.18", python: "3.11"}
          - {core: "2.19", python: "3.11"}
          - {core: "2.20", python: "3.12"}
          - {core: "2.21", python: "3.13"}
          - {core: "2.22", python: "3.13"}
    steps:
      - uses: actions/checkout@v4
      - name: Install the Python to test
        id: tested
        uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Install the lab's Python
        uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Run the tests of what differs between versions
        run: >-
          make test-newest NEWEST_PYTHON=${{ steps.tested.outputs.python-path }}
          MATRIX_PACKAGES="'ansible-core==${{ matrix.core }}.*' openstacksdk"
