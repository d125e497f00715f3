name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: bash .ci/run

  tests:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}, ${{ matrix.qt }}, ${{ matrix.resolution }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: ubuntu-latest, python: "3.11", qt: pyside6, resolution: lowest-direct}
          - {os: ubuntu-latest, python: "3.13", qt: pyqt6, resolution: highest}
          - {os: macos-latest, python: "3.13", qt: pyside6, resolution: highest}
          - {os: windows-latest, python: "3.13", qt: pyqt6, resolution: highest}
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
        with:
          python-version: ${{ matrix.python }}
          activate-environment: true
      - uses: pyvista/setup-headless-display-action@v4
        with:
          qt: true
      - run: uv pip install --resolution ${{ matrix.resolution }} --editable ".[all]" "napari[${{ matrix.qt }}]>=0.10"
      - run: uv pip freeze --exclude-editable > held.txt
      - run: uv pip install -c held.txt hypothesis itk-elastix ngff-zarr pytest pytest-qt scikit-learn
      - run: python -m pytest
