# Works with GNU make 3.81 (macOS) and later. Start with `make help`.

export CGO_ENABLED := 0

VERSION   ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null || echo v0.0.0-dev)
PLATFORMS ?= linux/amd64 linux/arm64

BIN     := $(CURDIR)/.cache/bin
XPKGS   := $(foreach p,$(PLATFORMS),_output/$(p)/provider-helm.xpkg)
LDFLAGS := -s -w -X main.version=$(VERSION)
MODULES := . hack/tools hack/crossplane
# The composition functions need a newer Go than this project does. The go command downloads it.
FUNCTIONS_GO := GOTOOLCHAIN=go1.27.3 go

.PHONY: help tools generate tidy lint build test test-slow test-race test-oracle test-diffs test-faults test-crossplane test-versions test-budget test-node bench bench-breaker bench-scale run package publish release fuzz vulncheck clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

run: build ## Try the provider on a local control plane, or on KUBECONFIG_FILE=...
	@$(if $(KUBECONFIG_FILE),,hack/fetch.sh control-plane)
	@go build -o $(BIN)/demo ./cluster/demo
	@exec $(BIN)/demo --provider bin/provider $(if $(KUBECONFIG_FILE),--kubeconfig-file "$(KUBECONFIG_FILE:~/%=$(HOME)/%)")

build: ## Build bin/provider
	go build -ldflags '$(LDFLAGS)' -o bin/provider ./cmd/provider

# The tests that take large public charts through the provider, and the seeded samples of the long sweeps.
SLOW := RealChartsInSmallWorkers|RealChartsAreInstalled|CRDsOfKubePrometheusStack|DiffsOfPublicCharts
SLOW := $(SLOW)|TestPublicCharts|CorpusChartsChange|GeneratedSequences|EveryHistory|TestSweep|RandomWalk
test: tools ## Run the unit and end-to-end tests; GOTESTFLAGS=... goes to go test
	go test -timeout 30m -skip '$(SLOW)' $(GOTESTFLAGS) ./...

test-slow: tools ## Run what make test leaves out: large public charts, and samples of the sweeps
	go test -timeout 30m -run '$(SLOW)' $(GOTESTFLAGS) ./...

# Left out: the decision model, which has no goroutines, and the tests of limits on memory,
# time and size, as the detector multiplies all three.
NOT_RACED := EveryHistory|SampledLives|AFleetGets|Limit|Blamed|SlowCharts|100MB|LongChart|RealCharts
test-race: tools ## Run the unit tests, and the provider in the random walk, under the race detector; needs a C compiler
	CGO_ENABLED=1 go test -race -timeout 30m -skip '$(NOT_RACED)' $(GOTESTFLAGS) ./internal/...
	CGO_ENABLED=1 go build -race -o $(BIN)/provider-race ./cmd/provider
	PROVIDER_BINARY=$(BIN)/provider-race go test -count 1 -timeout 30m ./test/faults -run RandomWalk

test-oracle: tools ## Compare with both Helm CLIs on every public chart and many generated sequences
	ORACLE=all go test -count 1 -timeout 2h $(GOTESTFLAGS) ./test/oracle
	ORACLE=all go test -count 1 -timeout 1h $(GOTESTFLAGS) ./internal/chart/source -run GeneratedRepositories

test-diffs: tools ## Check the diff of every public chart for a secret that shows, or a name that does not, and the exit code on 300 edits
	DIFFS=all go test -count 1 -timeout 1h $(GOTESTFLAGS) ./test/e2e/commands -run 'DiffsOfPublicCharts|ExitsWithZeroExactly'

test-faults: tools ## Run every case of the decision model, the whole fault sweep and a long random walk
	go test -count 1 -timeout 6h ./internal/reconcile/decide -run EveryHistory -full
	FAULTS=all go test -count 1 -timeout 6h $(GOTESTFLAGS) ./test/faults/...

test-crossplane: tools ## Test the package and the example Compositions on real Crossplane
	go -C hack/crossplane build -o $(BIN)/ github.com/crossplane/crossplane/v2/cmd/crossplane ./xpkg
	go -C hack/crossplane build -o $(BIN)/crossplane-cli github.com/crossplane/cli/v2/cmd/crossplane
	$(FUNCTIONS_GO) -C hack/functions build -o $(BIN)/ tool
	go test -count 1 -timeout 30m -tags crossplane $(GOTESTFLAGS) ./test/crossplane/...

test-versions: tools ## Test the claim on Crossplane 1.20, and run the end-to-end tests on Kubernetes 1.29
	@hack/fetch.sh crossplane1 oldest-kubernetes
	CROSSPLANE1_SOURCE=$(CURDIR)/.cache/crossplane1 $(MAKE) test-crossplane GOTESTFLAGS='-run OnCrossplane1'
	KUBEBUILDER_ASSETS=$(CURDIR)/.cache/oldest-kubernetes/bin go test -count 1 -timeout 1h $(GOTESTFLAGS) ./test/e2e/... ./examples

test-budget: tools ## Take 200 claims through an UpgradeBudget on real Crossplane
	CLAIMS=all $(MAKE) test-crossplane GOTESTFLAGS='-run FiveClaims $(GOTESTFLAGS)'

# The node has no route out, so all that needs the network happens before it starts.
test-node: tools build ## Test with real Pods, on a node in private namespaces or on KUBECONFIG_FILE=...
	@$(if $(KUBECONFIG_FILE),,hack/node/check.sh && hack/fetch.sh node)
	go -C hack/crossplane build -o $(BIN)/ ./xpkg
	KUBECONFIG_FILE="$(abspath $(KUBECONFIG_FILE:~/%=$(HOME)/%))" PROVIDER_BINARY=$(CURDIR)/bin/provider \
		go test -count 1 -timeout 30m -tags node $(if $(KUBECONFIG_FILE),,-exec $(CURDIR)/hack/node/run.sh) $(GOTESTFLAGS) ./test/node

FUZZTIME ?= 10m
# By default, go test spends up to a minute on shrinking each new input, and tries no other meanwhile.
fuzz: ## Run each fuzz target for FUZZTIME; FUZZ=... picks some by a pattern
	@hack/fuzz.sh '$(FUZZ)' -fuzztime $(FUZZTIME) -fuzzminimizetime 2s $(GOTESTFLAGS)

vulncheck: ## Look for known vulnerabilities in the code that the provider calls
	@hack/fetch.sh govulncheck
	$(BIN)/govulncheck ./cmd/provider

# The commit that the benchmarks run beside this one. Empty for none.
BASELINE  ?= 41ff3e2
BASE_DIR  := $(CURDIR)/.cache/baseline/$(BASELINE)
BASE_FLAG := -other '$(BASELINE),$(BASE_DIR)/provider,$(BASE_DIR)/package/crds'

bench: tools $(if $(BASELINE),$(BASE_DIR)/provider) ## Run the benchmarks beside the commit BASELINE; BENCHFLAGS=... goes to the program
	go run ./test/bench $(if $(BASELINE),$(BASE_FLAG)) $(BENCHFLAGS)

bench-scale: tools ## Run the benchmarks with 1,000 real charts and 10,000 small ones, which can exhaust 24 GB
	go run ./test/bench -run corpus,scale -timeout 2h $(BENCHFLAGS)

CLUSTERS ?= 4,7,8,9,10
bench-breaker: ## Measure on how many CLUSTERS the waves example opens Crossplane's circuit breaker
	CLUSTERS=$(CLUSTERS) $(MAKE) test-crossplane GOTESTFLAGS='-v -run CircuitBreaker'

$(BASE_DIR)/provider:
	mkdir -p $(BASE_DIR)
	git archive $(BASELINE) | tar -x -C $(BASE_DIR)
	go -C $(BASE_DIR) build -o provider ./cmd/provider

tools: ## Put etcd, kube-apiserver, the Helm 3 and 4 CLIs, cosign, docker-registry and promtool into .cache/bin
	@hack/fetch.sh control-plane helm3 helm4 cosign docker-registry promtool

generate: ## Regenerate the CRDs, their JSON Schemas, the API types' methods and the reference pages
	go -C hack/tools build -o $(BIN)/ tool
	$(BIN)/controller-gen object paths=./apis/...
	$(BIN)/angryjet generate-methodsets ./apis/...
	rm -rf package/crds schemas
	$(BIN)/controller-gen crd paths=./apis/... output:crd:dir=package/crds
	go run ./hack/jsonschema package/crds schemas
	go run ./hack/apidoc package/crds > docs/api.md
	go test -count 1 ./internal/cli -run '^TestFlagsAreDocumented$$' -update

tidy: ## Tidy every go.mod
	for m in $(MODULES); do go -C $$m mod tidy || exit; done
	$(FUNCTIONS_GO) -C hack/functions mod tidy

# golangci-lint caches findings by content but with absolute paths, and reads
# waivers from those paths. So no two checkouts may share a cache, nor may one
# that has moved keep its own.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/lint$(CURDIR)
lint: ## Run go vet and golangci-lint on all code
	@hack/fetch.sh golangci-lint
	go vet -tags crossplane,bench,node ./...
	go -C hack/crossplane vet ./...
	$(BIN)/golangci-lint run ./...
	cd hack/crossplane && $(BIN)/golangci-lint run ./...

# The flags are those of .goreleaser.yaml, so that make publish pushes what make release built.
package: ## Build and lint _output/OS/ARCH/provider-helm.xpkg for each of PLATFORMS
	go -C hack/crossplane build -o $(BIN)/ ./xpkg
	for p in $(PLATFORMS); do \
		GOOS=$${p%/*} GOARCH=$${p#*/} go build -trimpath -buildvcs=false -ldflags '$(LDFLAGS)' -o _output/$$p/provider ./cmd/provider && \
		$(BIN)/xpkg build --platform $$p --binary _output/$$p/provider --output _output/$$p/provider-helm.xpkg || exit; \
	done

# The signature is a .sig tag, because Crossplane does not read cosign's newer format.
publish: check-registry check-signer package ## Push the package to REGISTRY/provider-helm as VERSION and as each of TAGS; SIGN=... signs it
	@pushed=$$($(BIN)/xpkg push $(TAGS:%=--tag='%') '$(REGISTRY)/provider-helm:$(VERSION)' $(XPKGS)) && echo "$$pushed" \
		$(if $(SIGN),&& $(BIN)/cosign sign $(SIGN_FLAGS) --use-signing-config=false --new-bundle-format=false "$${pushed##* }")

# goreleaser only builds. As a snapshot, it takes its version from VERSION and needs no tag.
release: check-version check-signer ## Build the packages, the commands, the schemas, SBOMs and checksums of VERSION into _output/release
	@hack/fetch.sh goreleaser syft
	go -C hack/crossplane build -o $(BIN)/ ./xpkg
	PATH="$(BIN):$$PATH" VERSION='$(VERSION)' LDFLAGS='$(LDFLAGS)' goreleaser release --snapshot --clean --timeout 2h
	$(if $(SIGN),$(BIN)/cosign sign-blob $(SIGN_FLAGS) --bundle _output/release/checksums.txt.sigstore.json _output/release/checksums.txt)

# SIGN is "keyless", or a key as cosign's --key takes it. What a key signs goes into no public log.
SIGN_FLAGS := --yes $(if $(filter-out keyless,$(SIGN)),--key '$(SIGN:~/%=$(HOME)/%)' --use-signing-config=false --tlog-upload=false)

.PHONY: check-registry check-signer check-version
check-registry:
	$(if $(REGISTRY),,$(error Set REGISTRY, as in: make publish REGISTRY=ghcr.io/my-org))

# A key that cannot be opened must stop the run before anything is pushed unsigned.
check-signer:
	@$(if $(SIGN),TEST_REQUIRE_PROGRAMS=1 hack/fetch.sh cosign)
	@$(if $(filter-out keyless,$(SIGN)),$(BIN)/cosign public-key --key '$(SIGN:~/%=$(HOME)/%)' >/dev/null)

# Constraints that were written for crossplane-contrib/provider-helm, such as >=v1.4.0, must accept every release.
check-version:
	@echo '$(VERSION)' | grep -Eq '^v(1\.([5-9]|[1-9][0-9]+)|([2-9]|[1-9][0-9]+)\.[0-9]+)\.[0-9]+(-[0-9A-Za-z.-]+)?$$' || \
		{ echo 'Set VERSION to v1.5.0 or later, as in: make release VERSION=v1.5.0' >&2; exit 1; }

clean: ## Remove what was built or fetched
	rm -rf bin _output .cache
