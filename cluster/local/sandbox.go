package local

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"github.com/pkg/errors"
)

// A Sandbox is a temporary folder and a group of processes, which end together:
// on Stop, or when this process dies in any way.
//
// Two shells see to that, each waiting for the end of a pipe. The killer leads
// the process group and kills it once we no longer hold its pipe. The sweeper
// removes the folder once no member of the group holds its pipe. Unlike Linux's
// parent-death signal, this covers files, and works on macOS.
type Sandbox struct {
	// Dir is removed with the sandbox.
	Dir string

	killer, sweeper *shell

	mu    sync.Mutex
	ports []io.Closer
	stop  sync.Once
}

// A shell runs a script once nothing holds the write end of its pipe.
type shell struct {
	cmd  *exec.Cmd
	hold *os.File
}

// NewSandbox creates an empty sandbox.
func NewSandbox() (*Sandbox, error) {
	dir, err := os.MkdirTemp("", "provider-helm-")
	if err != nil {
		return nil, errors.Wrap(err, "cannot create a temporary folder")
	}
	s := &Sandbox{Dir: dir}
	if s.sweeper, err = startShell(`rm -rf -- "$0"`, dir); err != nil {
		_ = os.Remove(dir)
		return nil, err
	}
	if s.killer, err = startShell(`kill -s KILL 0`, "killer"); err != nil {
		s.sweeper.release()
		return nil, err
	}
	return s, nil
}

func startShell(script, arg string) (*shell, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, errors.Wrap(err, "cannot create a pipe")
	}
	defer r.Close() //nolint:errcheck // The shell has its own copy.
	cmd := exec.CommandContext(context.Background(), "/bin/sh", "-c", "trap '' HUP INT TERM; read -r _; "+script, arg)
	cmd.Stdin = r
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		_ = w.Close()
		return nil, errors.Wrap(err, "cannot start a shell")
	}
	return &shell{cmd: cmd, hold: w}, nil
}

func (s *shell) release() {
	_ = s.hold.Close()
	_ = s.cmd.Wait()
}

// Stop kills every process, removes Dir, and returns when both are done.
func (s *Sandbox) Stop() {
	s.stop.Do(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.killer.release()
		s.sweeper.release()
		for _, p := range s.ports {
			_ = p.Close()
		}
	})
}

// Ports reserves n free TCP ports on loopback until Stop.
//
// Asking the kernel for a port and closing it again races with every other
// socket on the machine. So these come from below the kernel's own range, and
// the UDP port of the same number is held as a lock against other sandboxes.
func (s *Sandbox) Ports(n int) ([]int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var ports []int
	for tries := 0; len(ports) < n; tries++ {
		if tries > 1000 {
			return nil, errors.New("cannot find a free port on 127.0.0.1")
		}
		ip, port := net.IPv4(127, 0, 0, 1), 20000+rand.IntN(10000)
		lock, err := net.ListenUDP("udp4", &net.UDPAddr{IP: ip, Port: port})
		if err != nil {
			continue
		}
		s.ports = append(s.ports, lock)
		probe, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: ip, Port: port})
		if err != nil {
			continue
		}
		_ = probe.Close()
		ports = append(ports, port)
	}
	return ports, nil
}
