#!/bin/sh
# Runs the fuzz targets whose names match PATTERN, one at a time, as go test can fuzz only one.
# A target that fails does not stop the others.
# Usage: hack/fuzz.sh PATTERN [FLAG OF GO TEST]...
set -eu
cd "$(dirname "$0")/.."
pattern=$1
shift

ran='' failed=''
# shellcheck disable=SC2013 # Each path and each name is one word.
for file in $(grep -rl --include='*_test.go' '^func Fuzz' apis internal | sort); do
	for target in $(sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\)(.*/\1/p' "$file" | grep -E -- "${pattern:-.}"); do
		echo "=== $target in $(dirname "$file")"
		ran=yes
		go test -run '^$' -fuzz "^$target\$" "$@" "./$(dirname "$file")" || failed="$failed $target"
	done
done

if [ -z "$ran" ]; then
	echo "No fuzz target matches $pattern." >&2
	exit 2
fi
if [ -n "$failed" ]; then
	echo "Failed:$failed. Commit the inputs in testdata/fuzz with the fix." >&2
	exit 1
fi
