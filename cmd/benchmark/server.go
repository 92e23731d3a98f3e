package main

import (
	"context"
	_ "embed"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

//go:embed toolbox.yaml
var toolboxConfig string

// server is a process that answers on loopback.
type server struct {
	url string
	pid int
	// ready is how long it took from its start to its first answer.
	ready time.Duration
	stop  func()
}

func (r *rig) startRemit(ctx context.Context, database string) (*server, error) {
	return r.start(ctx, "/readyz", func(port string) *exec.Cmd { return r.remit(ctx, database, "serve", "--listen", "127.0.0.1:"+port) })
}

func (r *rig) startToolbox(ctx context.Context) (*server, error) {
	config, err := r.file("toolbox.yaml", toolboxConfig)
	if err != nil {
		return nil, err
	}
	database, err := pgx.ParseConfig(r.postgres.URL("plain"))
	if err != nil {
		return nil, err
	}
	return r.start(ctx, "/", func(port string) *exec.Cmd {
		command := exec.CommandContext(ctx, r.Toolbox, "--config", config, "--address", "127.0.0.1", "--port", port,
			"--disable-version-check", "--disable-reload", "--log-level", "ERROR")
		command.Env = []string{"SOCKET_FOLDER=" + database.Host}
		return command
	})
}

// start runs a command on a free port, and returns once it answers at a path.
func (r *rig) start(ctx context.Context, path string, on func(port string) *exec.Cmd) (*server, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	free.Close()
	command := on(strconv.Itoa(free.Addr().(*net.TCPAddr).Port))
	log, err := os.CreateTemp(r.folder, "*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	began := time.Now()
	if err := command.Start(); err != nil {
		return nil, err
	}
	s := &server{url: "http://" + free.Addr().String(), pid: command.Process.Pid, stop: sync.OnceFunc(func() {
		_ = command.Process.Signal(syscall.SIGTERM) // it may have ended already
		_ = command.Wait()
	})}
	r.closers = append(r.closers, s.stop)
	for ; time.Since(began) < 30*time.Second && ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
		if _, err := fetch(http.DefaultClient, s.url+path); err == nil {
			s.ready = time.Since(began)
			return s, nil
		}
	}
	printed, _ := os.ReadFile(log.Name()) // it only adds to the error
	return nil, fmt.Errorf("%s does not answer:\n%s", command, printed)
}

// peakMB is the most memory that the process has had resident.
func (s *server) peakMB() (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.pid))
	if err != nil {
		return 0, err
	}
	kiB, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	return float64(kiB) * 1024 / 1e6, err
}
