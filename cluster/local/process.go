package local

import (
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/pkg/errors"
)

// A Command is a program to run in a Sandbox.
type Command struct {
	Path string
	Args []string

	// Env is the whole environment, beside PATH and a HOME and TMPDIR inside
	// the sandbox. The caller's kubeconfig, proxy and credentials stay out.
	Env []string
}

// A Process is a Command that was started.
type Process struct {
	// LogPath names the file that takes standard output and standard error.
	LogPath string

	cmd  *exec.Cmd
	done chan struct{}
}

// Run starts a program and returns at once.
func (s *Sandbox) Run(c Command) (*Process, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := filepath.Base(c.Path)
	home, err := os.MkdirTemp(s.Dir, name+"-")
	if err != nil {
		return nil, errors.Wrapf(err, "cannot create a folder for %s", name)
	}
	log, err := os.Create(home + ".log")
	if err != nil {
		return nil, errors.Wrapf(err, "cannot create a log for %s", name)
	}
	defer log.Close() //nolint:errcheck // The process has its own copy.

	cmd := exec.CommandContext(context.Background(), c.Path, c.Args...)
	cmd.Dir = home
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + home}, c.Env...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = []*os.File{s.sweeper.hold}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: s.killer.cmd.Process.Pid}
	if err := cmd.Start(); err != nil {
		return nil, errors.Wrapf(err, "cannot start %s", name)
	}
	p := &Process{LogPath: log.Name(), cmd: cmd, done: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // ExitCode reports it.
		close(p.done)
	}()
	return p, nil
}

// PID returns the process's ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed when the process has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// ExitCode waits for the process to exit. It returns -1 if a signal ended it.
func (p *Process) ExitCode() int {
	<-p.done
	return p.cmd.ProcessState.ExitCode()
}

// Signal sends a signal, unless the process has exited.
func (p *Process) Signal(sig os.Signal) { _ = p.cmd.Process.Signal(sig) }

// Kill is kill -9. It returns when the process is gone.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.done
}

// Log returns all that the process has printed.
func (p *Process) Log() string {
	b, err := os.ReadFile(p.LogPath)
	if err != nil {
		return err.Error()
	}
	return string(b)
}

// Tail returns the last n lines of Log.
func (p *Process) Tail(n int) string {
	lines := strings.Split(strings.TrimSpace(p.Log()), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}

// WaitReady waits until url answers 200. It fails, with the end of the log, as
// soon as the process exits.
func (p *Process) WaitReady(ctx context.Context, hc *http.Client, url string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return errors.Wrap(err, "cannot build the readiness request")
	}
	for {
		if resp, err := hc.Do(req); err == nil {
			_, _ = io.Copy(io.Discard, resp.Body)
			_ = resp.Body.Close()
			if resp.StatusCode == http.StatusOK {
				return nil
			}
		}
		select {
		case <-p.done:
			return errors.Errorf("it exited with code %d:\n%s", p.ExitCode(), p.Tail(20))
		case <-ctx.Done():
			return errors.Wrapf(ctx.Err(), "its log ends:\n%s\n%s is not ready", p.Tail(20), url)
		case <-time.After(100 * time.Millisecond):
		}
	}
}
