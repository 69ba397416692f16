name: gdfit

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]

permissions:
  contents: read
  pull-requests: write # for the comment; a fork gets a read-only token, and the summary alone

concurrency:
  group: gdfit-${{ github.ref }}
  cancel-in-progress: true

jobs:
  report:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2 # the merge commit, and the base as its first parent
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install gdfit
        env:
          GDFIT_SOURCE: ${{ vars.GDFIT_SOURCE }}
        run: pip install "${GDFIT_SOURCE:?set this repository variable to the git+https address of gdfit}"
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
