name: Newest dependencies

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  newest:
    name: ${{ matrix.targets }}
    strategy:
      fail-fast: false
      matrix:
        targets:
          - test book
          - test-inputs test-each-input
          - test-samplers
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.14"
      - name: Lift every pin but Jupyter Book's major version
        run: |
          sed -e 's/^jupyter-book==.*/jupyter-book<2/' -e 's/==.*//' requirements.txt > "$RUNNER_TEMP/newest.txt"
          sed -e 's/==.*//' tests/samplers/requirements.txt > "$RUNNER_TEMP/samplers.txt"
      - name: Test
        run: >
          make --keep-going ${{ matrix.targets }}
          REQUIREMENTS="$RUNNER_TEMP/newest.txt"
          SAMPLER_REQUIREMENTS="$RUNNER_TEMP/samplers.txt"
          CMDSTAN_PACKAGE=cmdstan
