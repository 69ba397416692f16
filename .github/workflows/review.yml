name: review

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: review-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      # If the table is in a DVC remote, add `make .venv/installed && .venv/bin/dvc pull` here.
      - name: Lint, verify and test
        run: .ci/run

  report:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # for the comment; a fork gets a read-only token, and the summary alone
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2 # the merge commit, and the base as its first parent
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install -c requirements.lock .
      # A change of table or split is judged on the table. Add your remote's credentials here.
      - name: Pull the tables
        continue-on-error: true
        run: if dvc config core.remote; then dvc pull; fi
      - name: Report
        env:
          GITHUB_TOKEN: ${{ github.token }}
          ACCEPT: ${{ contains(github.event.pull_request.labels.*.name, 'gdfit-accept') && '--accept' || '' }}
        run: |
          git branch base HEAD^1
          gdfit report base --github --fail-if-worse 1% $ACCEPT
