name: Set up
description: Installs Go and micromamba, with which the Makefile fetches all else.

inputs:
  cache:
    description: Whether to use Go's caches from earlier runs.
    default: "true"

runs:
  using: composite
  steps:
    - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
      with:
        go-version: "1.26"
        check-latest: true
        cache: ${{ inputs.cache }}
        cache-dependency-path: "**/go.sum"
    # GitHub's Ubuntu runners come with conda.
    - shell: bash
      run: |
        "$CONDA/bin/conda" create --yes --quiet --prefix "$RUNNER_TEMP/micromamba" --override-channels --channel conda-forge micromamba
        sudo ln -s "$RUNNER_TEMP/micromamba/bin/micromamba" /usr/local/bin/
