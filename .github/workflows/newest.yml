name: Newest dependencies

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  newest:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.14"
      - name: Lift every pin but Jupyter Book's major version
        run: sed -e 's/^jupyter-book==.*/jupyter-book<2/' -e 's/==.*//' requirements.txt > "$RUNNER_TEMP/newest.txt"
      - run: make --keep-going test book REQUIREMENTS="$RUNNER_TEMP/newest.txt"
