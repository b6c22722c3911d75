package worker

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/prometheus/procfs"
)

// A usage is the memory that a process holds, and the CPU time that it has spent.
type usage struct {
	memory int64
	cpu    time.Duration
}

// A meter reads a process's usage, cheaply enough to do so at its interval.
type meter struct {
	read     func(pid int) (usage, error)
	interval time.Duration
}

var (
	procMeter = meter{read: usageFromProc, interval: 10 * time.Millisecond}
	psMeter   = meter{read: usageFromPS, interval: 100 * time.Millisecond}
)

func systemMeter() meter {
	if runtime.GOOS == "linux" {
		return procMeter
	}
	return psMeter
}

// usageFromProc leaves out the program's own pages, which all workers share.
func usageFromProc(pid int) (usage, error) {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return usage{}, err
	}
	stat, err := p.Stat()
	if err != nil {
		return usage{}, err
	}
	pages, err := p.Statm()
	return usage{memory: int64(pages.Resident-pages.Shared) * int64(os.Getpagesize()), cpu: time.Duration(stat.CPUTime() * float64(time.Second))}, err
}

func usageFromPS(pid int) (usage, error) {
	out, err := exec.CommandContext(context.Background(), "/bin/ps", "-o", "rss=", "-o", "time=", "-p", strconv.Itoa(pid)).Output()
	if err != nil {
		return usage{}, errors.Wrap(err, "cannot run ps")
	}
	var kibibytes int64
	var clock string
	if _, err := fmt.Sscan(string(out), &kibibytes, &clock); err != nil {
		return usage{}, errors.Wrap(err, "cannot read the output of ps")
	}
	// The time is like 1:02.50 or 00:01:02.
	var seconds float64
	for part := range strings.SplitSeq(clock, ":") {
		n, err := strconv.ParseFloat(part, 64)
		if err != nil {
			return usage{}, errors.Wrap(err, "cannot read the output of ps")
		}
		seconds = seconds*60 + n
	}
	return usage{memory: kibibytes << 10, cpu: time.Duration(seconds * float64(time.Second))}, nil
}
