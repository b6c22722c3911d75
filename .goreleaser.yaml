# What `make release` builds. It sets VERSION and LDFLAGS, and puts xpkg and syft on the PATH.
# No file's name holds the version, so that a link to the latest release stays valid.
version: 2
project_name: provider-helm
dist: _output/release

snapshot:
  version_template: "{{ .Env.VERSION }}"

builds:
  - &command
    id: darwin
    goos: [darwin]
    goarch: [amd64, arm64]
    main: ./cmd/provider
    binary: provider
    env: [CGO_ENABLED=0]
    # The binary depends on the sources, VERSION and the version of Go, and on nothing else.
    flags: [-trimpath, -buildvcs=false]
    ldflags: ["{{ .Env.LDFLAGS }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *command
    id: linux
    goos: [linux]
    hooks:
      post: xpkg build --platform linux/{{ .Arch }} --binary "{{ .Path }}" --output _output/release/provider-helm_linux_{{ .Arch }}.xpkg

archives:
  - id: command
    name_template: provider-helm_{{ .Os }}_{{ .Arch }}
    builds_info: {owner: root, group: root, mode: 0755}
    files:
      - src: LICENSE
        info: &plain {owner: root, group: root, mode: 0644, mtime: "{{ .CommitDate }}"}
  - id: schemas
    meta: true
    name_template: provider-helm_schemas
    files:
      - src: schemas
        info: *plain

sboms:
  - artifacts: archive
    ids: [command]
    documents: ["provider-helm_{{ .Os }}_{{ .Arch }}.spdx.json"]
    # The default arguments would look each module up on the network.
    args: [scan, $artifact, --source-name, provider-helm, --source-version, "{{ .Version }}", --output, spdx-json=$document]
    env: [SYFT_CHECK_FOR_APP_UPDATE=false]

checksum:
  name_template: checksums.txt
  extra_files:
    - glob: _output/release/*.xpkg

# The workflow publishes.
release:
  disable: true
changelog:
  disable: true
