name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch: {}

permissions:
  contents: read

jobs:
  make:
    name: ${{ matrix.target }}
    strategy:
      fail-fast: false
      matrix:
        target: [test-faults, test-versions, fuzz, vulncheck, release VERSION=v1.5.0-nightly]
    runs-on: ubuntu-24.04
    timeout-minutes: 300
    env:
      TEST_REQUIRE_PROGRAMS: "1"
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - run: make ${{ matrix.target }}
      - name: Show the inputs that failed
        if: failure() && matrix.target == 'fuzz'
        run: git ls-files --others --exclude-standard '*/testdata/fuzz/*' | xargs --no-run-if-empty tail --verbose --lines +1
