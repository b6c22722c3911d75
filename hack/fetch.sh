#!/bin/sh
# Puts programs into .cache/bin, unless they are there already.
# Usage: hack/fetch.sh control-plane|oldest-kubernetes|crossplane1|node|helm3|helm4|cosign|docker-registry|promtool|
#   golangci-lint|actionlint|lychee|goreleaser|syft|govulncheck...
#
# conda-forge's builds are used where micromamba is on PATH and has them for
# this platform. Otherwise Go and the network are enough, except for node, oldest-kubernetes and lychee.
# cosign, docker-registry and promtool are optional: without them, the tests that need them skip.
# With TEST_REQUIRE_PROGRAMS set those tests would fail, so this script fails first.
set -eu

KUBERNETES=1.34
OLDEST_KUBERNETES=1.29
CROSSPLANE1=v1.20.10
SETUP_ENVTEST=v0.25.2
GOLANGCI_LINT=2.12.2
ACTIONLINT=1.7.12
COSIGN=3.0.4
LYCHEE=0.23.0
GORELEASER=2.11.2
SYFT=1.44.0
GOVULNCHECK=v1.11.0
NODE_PACKAGES="containerd runc containernetworking-plugins nftables busybox-static openssl"

cache=$(cd "$(dirname "$0")/.." && pwd)/.cache
bin=$cache/bin
mkdir -p "$bin"

# conda NAME SPEC... installs packages into $cache/NAME/bin.
conda() {
	command -v micromamba >/dev/null || return 1
	prefix=$cache/$1
	shift
	echo "Fetching $* from conda-forge" >&2
	micromamba create -y -q -p "$prefix" --override-channels -c conda-forge "$@" >&2
}

# go_install NAME PACKAGE@VERSION builds a program into $cache/NAME/bin.
go_install() {
	echo "Building $2" >&2
	GOBIN=$cache/$1/bin go install "$2"
}

control_plane() {
	if [ -n "${KUBEBUILDER_ASSETS:-}" ]; then return; fi
	if [ -x "$bin/kube-apiserver" ] && [ -x "$bin/etcd" ]; then return; fi
	if conda kubernetes "kubernetes-server=$KUBERNETES" "kubernetes-client=$KUBERNETES" etcd; then
		from=$cache/kubernetes/bin
	else
		go_install envtest "sigs.k8s.io/controller-runtime/tools/setup-envtest@$SETUP_ENVTEST"
		from=$("$cache/envtest/bin/setup-envtest" use "$KUBERNETES.x" -p path)
	fi
	for name in kubectl kube-controller-manager etcd kube-apiserver; do
		if [ -x "$from/$name" ]; then ln -sf "$from/$name" "$bin/$name"; fi
	done
}

# node_kubernetes adds the programs that only conda-forge has to the control plane's.
node_kubernetes() {
	if [ -x "$bin/kubelet" ]; then return; fi
	from=$(dirname "$(readlink -f "$bin/kube-apiserver")")
	if [ ! -x "$from/kubelet" ]; then
		conda kubernetes "kubernetes-server=$KUBERNETES" "kubernetes-client=$KUBERNETES" etcd
		from=$cache/kubernetes/bin
	fi
	for name in kubectl etcd kube-apiserver kube-controller-manager kube-scheduler kube-proxy kubelet; do
		ln -sf "$from/$name" "$bin/$name"
	done
}

# debian FOLDER PACKAGE... unpacks Debian's packages into FOLDER, with whatever they
# depend on that this machine lacks. Nothing is installed, and apt keeps its
# lists and downloads in a temporary folder.
debian() (
	folder=$1
	shift
	if [ -d "$folder" ]; then return; fi
	command -v apt-get >/dev/null || return 1
	echo "Fetching $* from Debian" >&2
	work=$(mktemp -d "$folder-XXXXXX")
	trap 'rm -rf "$work"' EXIT
	mkdir -p "$work/lists/partial" "$work/archives/partial"
	cat >"$work/apt.conf" <<END
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
Dir::State::Lists "$work/lists";
Dir::Cache "$work";
Debug::NoLocking "true";
APT::Sandbox::User "root";
END
	# If a source that matters is down, the download fails too.
	apt-get -c "$work/apt.conf" -qq update || true
	apt-get -c "$work/apt.conf" -qq install --download-only --reinstall --no-install-recommends "$@" || return
	for package in "$work"/archives/*.deb; do dpkg -x "$package" "$work/root" || return; done
	# Another run may have been faster.
	mv -T "$work/root" "$folder" || [ -d "$folder" ]
)

# optional NAME INSTALLER FETCH... links $cache/NAME's program into $bin, if the command
# FETCH can get it. INSTALLER is the program that FETCH needs.
optional() {
	name=$1 installer=$2
	shift 2
	if [ -x "$bin/$name" ]; then return; fi
	if "$@"; then
		ln -sf "$(find "$cache/$name" -path "*/bin/$name")" "$bin/$name"
		return
	fi
	echo "Cannot get $name with $installer. Install $installer, or put $name into $bin yourself." >&2
	if [ -n "${TEST_REQUIRE_PROGRAMS:-}" ]; then exit 1; fi
	echo "The tests that need $name will skip." >&2
}

# program NAME FILE CONDA_SPEC GO_PACKAGE installs the program FILE as NAME.
program() {
	if [ -x "$bin/$1" ]; then return; fi
	conda "$1" "$3" || go_install "$1" "$4"
	ln -sf "$cache/$1/bin/$2" "$bin/$1"
}

# helm NAME builds the CLI of the very version that go.mod has. The tests compare
# the provider with it, and Helm's behaviour changes between minor versions.
helm() {
	if [ -L "$bin/$1" ]; then rm "$bin/$1"; fi
	go -C "$cache/.." build -ldflags '-s -w' -o "$bin/$1" "helm.sh/helm/v${1#helm}/cmd/helm"
}

# oldest_kubernetes fills a folder for KUBEBUILDER_ASSETS.
oldest_kubernetes() {
	if [ -x "$cache/oldest-kubernetes/bin/kube-apiserver" ]; then return; fi
	conda oldest-kubernetes "kubernetes-server=$OLDEST_KUBERNETES"
}

# crossplane1 builds Crossplane 1, and links its source, which has its CRDs.
crossplane1() {
	module=github.com/crossplane/crossplane@$CROSSPLANE1
	go mod download "$module"
	ln -sfn "$(go env GOMODCACHE)/$module" "$cache/crossplane1"
	go -C "$cache/crossplane1" build -o "$bin/crossplane1" ./cmd/crossplane
}

for what; do
	case $what in
	control-plane) control_plane ;;
	oldest-kubernetes) oldest_kubernetes ;;
	crossplane1) crossplane1 ;;
	node)
		node_kubernetes
		# shellcheck disable=SC2086 # It is a list.
		debian "$bin/node" $NODE_PACKAGES
		;;
	helm3 | helm4) helm "$what" ;;
	cosign) optional cosign micromamba conda cosign "cosign=$COSIGN" ;;
	docker-registry) optional docker-registry apt-get debian "$cache/docker-registry" docker-registry ;;
	promtool) optional promtool apt-get debian "$cache/promtool" prometheus ;;
	golangci-lint) program golangci-lint golangci-lint "golangci-lint=$GOLANGCI_LINT" \
		"github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$GOLANGCI_LINT" ;;
	actionlint) program actionlint actionlint "actionlint=$ACTIONLINT" \
		"github.com/rhysd/actionlint/cmd/actionlint@v$ACTIONLINT" ;;
	goreleaser) program goreleaser goreleaser "goreleaser=$GORELEASER" "github.com/goreleaser/goreleaser/v2@v$GORELEASER" ;;
	syft) program syft syft "syft=$SYFT" "github.com/anchore/syft/cmd/syft@v$SYFT" ;;
	lychee) TEST_REQUIRE_PROGRAMS=1 optional lychee micromamba conda lychee "lychee=$LYCHEE" ;;
	govulncheck) GOBIN=$bin go install "golang.org/x/vuln/cmd/govulncheck@$GOVULNCHECK" ;;
	*)
		echo "$0: unknown program $what" >&2
		exit 2
		;;
	esac
done
