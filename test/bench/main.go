// Command bench measures the built provider on real API servers, beside the helm
// CLI doing the same work, and prints a Markdown table. `make bench` runs it.
//
// Each scenario gets a new control cluster, target cluster and provider. The
// provider has its default flags, but for its addresses and, in the idle rows,
// --poll. Requests are counted from the API servers' audit logs, and CPU and
// memory are read from /proc, so it runs on Linux only. A row is printed only if
// the target shows that the work was done.
//
// PROVIDER_BINARY names the program to measure; by default cmd/provider is
// built. TEST_CORPUS names a folder whose charts/ holds the public charts that
// some scenarios need. Its corpus/ has a folder for each chart of the scenario
// corpus, with old.tgz, chart.tgz and perhaps the values base.yaml.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/providerhelm/provider-helm/cluster/local"
)

type options struct {
	scale     float64
	rounds    int
	pairs     int
	timeout   time.Duration
	breakdown bool
	helm      bool
	profiles  string
	corpus    string
	// subject is the provider that is measured, and others are those to measure beside it.
	subject
	others []subject
}

// A subject is a provider's program, with the folder of its CRDs.
type subject struct{ label, binary, crds string }

// ours labels the rows of this checkout's provider.
const ours = "provider"

func (o *options) addOther(text string) (err error) {
	parts := strings.Split(text, ",")
	if len(parts) != 3 || parts[0] == ours {
		return errors.New("write it like upstream,path/to/provider,path/to/crds")
	}
	s := subject{label: parts[0], crds: parts[2]}
	s.binary, err = filepath.Abs(parts[1])
	o.others = append(o.others, s)
	return err
}

// count scales one of a scenario's counts.
func (o options) count(n int) int { return max(2, int(float64(n)*o.scale+0.5)) }

func main() {
	o := options{subject: subject{ours, os.Getenv("PROVIDER_BINARY"), local.Path("package", "crds")}, corpus: os.Getenv("TEST_CORPUS")}
	only := flag.String("run", "", "Scenarios to run, separated by commas. Default: all but "+strings.Join(onRequest, ", ")+".")
	flag.Func("other", "LABEL,BINARY,CRDS of another provider, to do the same work where it can. May be repeated.", o.addOther)
	flag.Float64Var(&o.scale, "scale", 1, "Factor for the number of Releases, objects and index entries.")
	flag.IntVar(&o.rounds, "rounds", 5, "Rounds of the soak.")
	flag.IntVar(&o.pairs, "pairs", 5, "Runs of the scenario paired.")
	flag.DurationVar(&o.timeout, "timeout", 10*time.Minute, "Limit of one scenario.")
	flag.BoolVar(&o.breakdown, "breakdown", false, "Also list each row's requests by verb and resource.")
	flag.BoolVar(&o.helm, "helm", true, "Have the helm CLI do the same work.")
	flag.StringVar(&o.profiles, "profiles", "", "Folder for a CPU and a heap profile of the provider per row. Profiling adds to the figures.")
	flag.Usage = usage
	flag.Parse()
	if flag.NArg() > 0 || o.scale <= 0 || o.rounds < 1 || o.pairs < 1 {
		usage()
		os.Exit(2)
	}
	ctrllog.SetLogger(logr.Discard())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, *only)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprintln(os.Stderr, "Scenarios:")
	for _, s := range scenarios {
		fmt.Fprintf(os.Stderr, "  %-12s %s\n", s.name, s.about)
	}
	fmt.Fprintln(os.Stderr, "\nFlags (-scale, -rounds and -pairs must be positive):")
	flag.PrintDefaults()
}

func run(ctx context.Context, o options, only string) error {
	if runtime.GOOS != "linux" {
		return errors.New("CPU and memory are read from /proc, which needs Linux")
	}
	chosen, err := choose(only)
	if err != nil {
		return err
	}
	sandbox, err := local.NewSandbox()
	if err != nil {
		return err
	}
	defer sandbox.Stop()
	if o.binary, err = providerBinary(ctx, o.binary, sandbox.Dir); err != nil {
		return err
	}

	if o.binary, err = copyProgram(o.binary, sandbox.Dir); err != nil {
		return err
	}
	for i, other := range o.others {
		if o.others[i].binary, err = copyProgram(other.binary, sandbox.Dir); err != nil {
			return err
		}
	}

	var rep report
	var failed []string
	for _, s := range chosen {
		if ctx.Err() != nil {
			break
		}
		if len(s.corpus) > 0 && o.corpus == "" {
			rep.remarks = append(rep.remarks, fmt.Sprintf("Skipped %s: set TEST_CORPUS to a folder whose charts/ holds %s.", s.name, strings.Join(s.corpus, " and ")))
			continue
		}
		subjects := []subject{o.subject}
		if s.anyProvider {
			subjects = append(subjects, o.others...)
		}
		if s.name == "paired" {
			subjects = slices.Repeat(subjects, o.pairs)
		}
		for _, subject := range subjects {
			own := o
			own.subject, own.helm = subject, o.helm && subject.label == ours
			fmt.Fprintf(os.Stderr, "Running %s (%s)\n", s.name, subject.label)
			began := time.Now()
			if err := s.play(ctx, own, &rep); err != nil {
				fmt.Fprintf(os.Stderr, "%s failed: %v\n", s.name, err)
				rep.remarks = append(rep.remarks, fmt.Sprintf("Failed: %s (%s).", s.name, subject.label))
				failed = append(failed, s.name)
			}
			fmt.Fprintf(os.Stderr, "  took %s\n", time.Since(began).Round(time.Second))
		}
	}
	rep.print(os.Stdout, o.breakdown)
	if len(failed) > 0 {
		return errors.Errorf("cannot finish %s", strings.Join(failed, ", "))
	}
	return ctx.Err()
}

// onRequest are the scenarios that take too long for every run, or that repeat a part of another.
var onRequest = []string{"corpus", "scale", "crds"}

func choose(only string) ([]scenario, error) {
	if only == "" {
		return slices.DeleteFunc(slices.Clone(scenarios), func(s scenario) bool { return slices.Contains(onRequest, s.name) }), nil
	}
	var chosen []scenario
	for name := range strings.SplitSeq(only, ",") {
		i := slices.IndexFunc(scenarios, func(s scenario) bool { return s.name == name })
		if i < 0 {
			return nil, errors.Errorf("-run: there is no scenario %q; -h lists them", name)
		}
		chosen = append(chosen, scenarios[i])
	}
	return chosen, nil
}

// providerBinary returns the absolute path of given, or else of a new build in dir.
func providerBinary(ctx context.Context, given, dir string) (string, error) {
	if given != "" {
		return filepath.Abs(given)
	}
	fmt.Fprintln(os.Stderr, "Building the provider")
	binary := filepath.Join(dir, "provider")
	out, err := exec.CommandContext(ctx, "go", "build", "-C", local.Path(), "-o", binary, "./cmd/provider").CombinedOutput()
	return binary, errors.Wrapf(err, "cannot build the provider: %s", out)
}

// copyProgram returns a copy of a program in dir. How much of its file a process maps depends on how
// that came into the page cache, by tens of MiB. So every subject runs from a fresh copy.
func copyProgram(path, dir string) (string, error) {
	program, err := os.Open(path)
	if err != nil {
		return "", errors.Wrap(err, "cannot read a provider")
	}
	defer program.Close() //nolint:errcheck // It is only read.
	if dir, err = os.MkdirTemp(dir, "subject-"); err != nil {
		return "", errors.Wrap(err, "cannot copy a provider")
	}
	copied, err := os.OpenFile(filepath.Join(dir, "provider"), os.O_CREATE|os.O_WRONLY, 0o700)
	if err != nil {
		return "", errors.Wrap(err, "cannot copy a provider")
	}
	_, err = io.Copy(copied, program)
	return copied.Name(), errors.Wrap(cmp.Or(err, copied.Close()), "cannot copy a provider")
}
