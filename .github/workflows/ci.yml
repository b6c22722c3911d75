name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request: {}

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.step }}
    strategy:
      fail-fast: false
      matrix:
        step: [files, generated, lint, test, slow, race, oracle, crossplane, node]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - run: .ci/run ${{ matrix.step }}

  # Users verify signatures by this file's name, so do not move this job to another.
  publish:
    if: github.ref_type == 'tag'
    needs: check
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: write # The release.
      packages: write # The package.
      id-token: write # The signatures.
    env:
      VERSION: ${{ github.ref_name }}
      SIGN: keyless
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          cache: "false"
      - run: make release
      - name: Push the package
        env:
          TOKEN: ${{ github.token }}
        run: |
          printenv TOKEN | docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin
          make publish REGISTRY="ghcr.io/${GITHUB_REPOSITORY_OWNER,,}"
      - name: Create the release
        working-directory: _output/release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          prerelease=false
          if [[ $VERSION == *-* ]]; then prerelease=true; fi
          gh release create "$VERSION" --verify-tag --prerelease="$prerelease" \
            --notes "Before you upgrade, read $GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$VERSION/CHANGELOG.md" \
            ./*.tar.gz ./*.xpkg ./*.spdx.json checksums.txt checksums.txt.sigstore.json
