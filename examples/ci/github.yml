# Copy this to .github/workflows/errflow.yml, and set the variable ERRFLOW_URL to errflow's git address.
name: errflow
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
  security-events: write
jobs:
  errflow:
    runs-on: ubuntu-latest
    container:
      image: rust:1-bookworm
      # The sandbox's overlays need this, and `mutate` keeps its build only with them.
      options: --privileged
    env:
      CARGO_INSTALL_ROOT: /opt/errflow
      XDG_CACHE_HOME: /opt/errflow/cache
      ERRFLOW_URL: ${{ vars.ERRFLOW_URL }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      # Each run saves a cache of its own, and a pull request starts from the newest one of the main branch.
      - uses: actions/cache@v4
        with:
          path: /opt/errflow
          key: errflow-${{ github.sha }}
          restore-keys: errflow-
      - name: Install
        run: |
          apt-get update
          apt-get install --yes clang-22 llvm-22 libmpfr6 z3 bubblewrap cmake
          cargo install --locked --git "$ERRFLOW_URL"
          echo /opt/errflow/bin >> "$GITHUB_PATH"
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: Check everything
        if: github.event_name == 'push'
        run: errflow check
      - name: Check the change
        if: github.event_name == 'pull_request'
        run: errflow mutate --diff "origin/$GITHUB_BASE_REF" --mutants all --fail-under 80
      - name: Write the reports
        if: ${{ !cancelled() }}
        run: |
          errflow report --format sarif > errflow-out/errflow.sarif || true
          errflow report --format markdown >> "$GITHUB_STEP_SUMMARY" || true
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() }}
        with:
          sarif_file: errflow-out/errflow.sarif
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: errflow-report
          path: errflow-out/errflow-report.html
