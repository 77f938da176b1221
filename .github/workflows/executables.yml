name: Executables

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # An executable runs on the Linux that built it and on later ones, so this is an old one.
          - { os: ubuntu-22.04, python: .venv/bin/python }
          - { os: windows-latest, python: .venv/Scripts/python }
          - { os: macos-latest, python: .venv/bin/python }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    env:
      PYTHONUTF8: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - name: Install Qt's system libraries
        if: runner.os == 'Linux'
        run: sudo packaging/install-system-packages.sh
      - run: python run.py build
      - run: ${{ matrix.python }} packaging/check.py
      - uses: actions/upload-artifact@v4
        with:
          name: gd-desktop-${{ runner.os }}
          path: dist/gd-desktop-*
          if-no-files-found: error
