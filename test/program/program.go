// Package program runs other people's programs for tests, with none of the developer's
// configuration or credentials.
package program

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/providerhelm/provider-helm/cluster/local"
)

// Path finds a program that `make tools` fetches, or git on the PATH. If it is missing, the
// test is skipped, or fails if TEST_REQUIRE_PROGRAMS is set.
func Path(t testing.TB, name string) string {
	t.Helper()
	find := local.Binary
	if name == "git" {
		find = exec.LookPath
	}
	path, err := find(name)
	switch {
	case err == nil:
	case os.Getenv("TEST_REQUIRE_PROGRAMS") != "":
		t.Fatal(err)
	default:
		t.Skipf("needs %s (cosign comes from conda-forge through micromamba, and docker-registry and promtool from Debian): %v", name, err)
	}
	return path
}

// A Program runs in a folder that is also its home.
type Program struct {
	Path, Dir string
	// Env is all of its environment but HOME and PATH.
	Env []string
}

// New returns a program with a new, empty home.
func New(t testing.TB, name string, env ...string) Program {
	t.Helper()
	return Program{Path: Path(t, name), Dir: t.TempDir(), Env: env}
}

// Command prepares a run that ends with ctx.
func (p Program) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.Path, args...)
	cmd.Dir, cmd.Env = p.Dir, append([]string{"HOME=" + p.Dir, "PATH=" + os.Getenv("PATH")}, p.Env...)
	return cmd
}

// Run returns the program's standard output without the space around it, or fails the test.
func (p Program) Run(t testing.TB, args ...string) string {
	t.Helper()
	return p.Feed(t, "", args...)
}

// Feed is Run with a standard input.
func (p Program) Feed(t testing.TB, input string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := p.Command(t.Context(), args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s%s", p.Path, args, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}
