name: Book

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

# One run at a time for a branch, from its first step, so that a slow build cannot deploy over a
# later one. A deployment is left to finish; a pull request's stale run is not.
concurrency:
  group: book-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: read
      pages: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
      # It fails if Pages is not enabled, so it comes before the long tests.
      - id: pages
        if: github.ref == 'refs/heads/main'
        uses: actions/configure-pages@v6
      - name: Test every edition
        run: .ci/run
        env:
          CHROMIUM: google-chrome
      - name: Build the site for its address
        if: github.ref == 'refs/heads/main'
        run: make site
        env:
          BOOK_SITE: ${{ steps.pages.outputs.base_url }}
          BOOK_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html
          retention-days: 7  # so that a failed deployment can be run again by itself

  deploy:
    if: github.ref == 'refs/heads/main'
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - uses: actions/checkout@v7
      # An old run that is started again by hand would otherwise replace the newer site.
      - id: newest
        name: Ask whether this commit is still the newest
        run: |
          newest=$(git ls-remote origin refs/heads/main | cut -f1)
          [ "$newest" != "$GITHUB_SHA" ] || echo "still=true" >> "$GITHUB_OUTPUT"
        shell: bash
      - id: deployment
        if: steps.newest.outputs.still
        uses: actions/deploy-pages@v5
      - if: steps.newest.outputs.still
        uses: actions/download-artifact@v8
        with:
          name: github-pages
          path: ${{ runner.temp }}/site
      - name: Publish the notebooks where Colab can open them
        if: steps.newest.outputs.still
        run: |
          tar -xf "$RUNNER_TEMP/site/artifact.tar" -C "$RUNNER_TEMP/site"
          .ci/push-notebooks "$RUNNER_TEMP/site/notebooks"
