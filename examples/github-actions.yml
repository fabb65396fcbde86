# Save as .github/workflows/proctor.yml in the repository under test. It runs
# qa/shop.flow.yaml, split over three jobs.
#
# Set the repository variable PROCTOR_GIT_URL to a git URL of proctor, and
# PROCTOR_GIT_REF to a tag or branch. Only the last job needs the secret
# ANTHROPIC_API_KEY; the others run pinned steps, with no model.
name: proctor

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  flow:
    name: ${{ matrix.name }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        # Jobs share no scratch folder and no facts, so steps that build on one
        # another go in one job. A step that no job lists is not run.
        include:
          - name: catalogue
            steps: catalogue,unknown-order
          - name: cart
            steps: two-mugs
          - name: checkout
            steps: checkout,read-back
            needs-model: true
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"

      - name: Install proctor from a clone
        env:
          URL: ${{ vars.PROCTOR_GIT_URL }}
          REF: ${{ vars.PROCTOR_GIT_REF }}
        run: |
          git clone --depth 1 --branch "$REF" "$URL" "$RUNNER_TEMP/proctor"
          go -C "$RUNNER_TEMP/proctor" install .

      # Exit code 1 means that the shop is at fault, and 3 that the run could not tell.
      # --timeout is below the job's, so that a slow run still leaves its report.
      - name: Run the steps
        env:
          STEPS: ${{ matrix.steps }}
          PROCTOR_CODER: builtin
          ANTHROPIC_API_KEY: ${{ matrix.needs-model && secrets.ANTHROPIC_API_KEY || '' }}
        run: |
          proctor test qa/shop.flow.yaml --env SHOP_ADDRESS=127.0.0.1:8080 \
            --step "$STEPS" --timeout 20m --junit "$RUNNER_TEMP/junit.xml"

      - name: Show the report on the job's page
        if: ${{ !cancelled() }}
        run: proctor run report last >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: junit-${{ matrix.name }}
          path: ${{ runner.temp }}/junit.xml
