# Copy to .github/workflows/runtime.yml in a repository that has config/config.yaml.
name: Minimal ONNX Runtime

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          lfs: true

      - uses: actions/setup-python@v5
        with:
          python-version: "3.15"

      - name: Install ortsmith
        env:
          # Set this repository variable to git+<address of ortsmith's repository>@<commit>.
          ORTSMITH_SOURCE: ${{ vars.ORTSMITH_SOURCE }}
        run: python -m pip install "${ORTSMITH_SOURCE:?set the repository variable ORTSMITH_SOURCE}"

      # Runtimes are stored by content key, so restoring an older cache is always safe.
      # With a hit, the run downloads no source and compiles nothing.
      - name: Cache finished runtimes
        uses: actions/cache@v4
        with:
          path: ~/.cache/ortsmith/builds/runtimes
          key: ortsmith-${{ runner.arch }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: ortsmith-${{ runner.arch }}-

      - name: Build and verify
        run: ortsmith run verify --profile ci

      - name: Drop runtimes unused for a month
        run: ortsmith cache prune --older-than 30

      - uses: actions/upload-artifact@v4
        with:
          name: runtime
          path: results/linux-*/
          if-no-files-found: error
