# Save as .github/workflows/proctor.yml in the repository under test. It runs the
# suite in qa/ as three shards, and joins their results. Require the job "result".
#
# Set the repository variable PROCTOR_GIT_URL to a git URL of proctor, and
# PROCTOR_GIT_REF to a tag or branch. Pinned flows need no model and no key.
name: proctor

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  PROCTOR_URL: ${{ vars.PROCTOR_GIT_URL }}
  PROCTOR_REF: ${{ vars.PROCTOR_GIT_REF }}

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - name: Install proctor from a clone
        run: |
          git clone --depth 1 --branch "$PROCTOR_REF" "$PROCTOR_URL" "$RUNNER_TEMP/proctor"
          go -C "$RUNNER_TEMP/proctor" install .
      # Exit code 1 means that the system is at fault, and 3 that the run could not tell.
      # --timeout is below the job's, so that a slow run still leaves its result.
      - name: Run the shard
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        run: proctor test qa --shard "$SHARD/$SHARDS" --timeout 20m --json > "$RUNNER_TEMP/shard-$SHARD.json"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/shard-*.json
          overwrite: true

  result:
    needs: shard
    # GitHub counts a skipped job as passed, so this one runs whatever became of the shards.
    if: ${{ always() }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - name: Install proctor from a clone
        run: |
          git clone --depth 1 --branch "$PROCTOR_REF" "$PROCTOR_URL" "$RUNNER_TEMP/proctor"
          go -C "$RUNNER_TEMP/proctor" install .
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
          merge-multiple: true
      - name: Join the results
        run: proctor run merge shard-*.json --junit report/junit.xml --html report/report.html
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: proctor-report
          path: report
          overwrite: true
