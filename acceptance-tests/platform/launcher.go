package platform

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"syscall"
	"time"
)

// Launcher starts a connector.
type Launcher interface {
	// Launch returns once the connector has ended. When ctx ends it kills the connector if
	// Killed(ctx), and otherwise asks it to stop. When job.Stdout refuses a write it closes the
	// connector's stdout. Death by a signal is exit code 128 plus its number; an error means that
	// the connector could not be run.
	Launch(ctx context.Context, job Job) (exitCode int, err error)
}

// Job is one command with the contents of its files.
type Job struct {
	Command                string
	Config, Catalog, State []byte
	Stdout, Stderr         io.Writer
}

const (
	exitKilled = 128 + int(syscall.SIGKILL)
	// gracePeriod is how long Kubernetes lets a process live after SIGTERM.
	gracePeriod = 30 * time.Second
)

var errTerminated = errors.New("terminated by the platform")

// Killed reports whether the connector that was given ctx is dead. A function cannot be killed, so
// a simulated network should refuse its requests from then on.
func Killed(ctx context.Context) bool {
	return ctx.Err() != nil && !errors.Is(context.Cause(ctx), errTerminated)
}

type jobFile struct {
	flag, name string
	content    []byte
}

func (j Job) files() []jobFile {
	switch j.Command {
	case "spec":
		return nil
	case "read":
		files := []jobFile{{"--config", "connectorConfig.json", j.Config}, {"--catalog", "catalog.json", j.Catalog}}
		if j.State != nil {
			files = append(files, jobFile{"--state", "inputState.json", j.State})
		}
		return files
	}
	return []jobFile{{"--config", "connectionConfiguration.json", j.Config}}
}

// args is the command line of a connector that sees the job's files in dir.
func (j Job) args(dir string) []string {
	args := []string{j.Command}
	for _, f := range j.files() {
		args = append(args, f.flag, path.Join(dir, f.name))
	}
	return args
}

// inFolder calls run with a private folder that holds the job's files under Airbyte's names.
func (j Job) inFolder(run func(dir string) (int, error)) (int, error) {
	dir, err := os.MkdirTemp("", "airbyte-job-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	for _, f := range j.files() {
		if err := os.WriteFile(filepath.Join(dir, f.name), f.content, 0o600); err != nil {
			return 0, err
		}
	}
	return run(dir)
}

// InProcess launches a connector's Run function. It starts no goroutine, and works under
// testing/synctest. Both Kill and Terminate cancel the function's context.
type InProcess func(ctx context.Context, args []string, stdout, stderr io.Writer) int

// Launch implements Launcher.
func (run InProcess) Launch(ctx context.Context, job Job) (int, error) {
	return job.inFolder(func(dir string) (int, error) {
		code := run(ctx, job.args(dir), job.Stdout, job.Stderr)
		if Killed(ctx) {
			return exitKilled, nil
		}
		return code, nil
	})
}

// Binary launches a program, in the folder that holds its files.
type Binary struct {
	Path string
	// Env holds KEY=value entries to add to this process's environment.
	Env []string
}

// Launch implements Launcher.
func (b Binary) Launch(ctx context.Context, job Job) (int, error) {
	program, err := filepath.Abs(b.Path)
	if err != nil {
		return 0, err
	}
	return job.inFolder(func(dir string) (int, error) {
		cmd := exec.CommandContext(ctx, program, job.args(dir)...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), b.Env...)
		cmd.Stdout, cmd.Stderr = job.Stdout, job.Stderr
		cmd.Cancel = func() error {
			if Killed(ctx) {
				return cmd.Process.Kill()
			}
			time.AfterFunc(gracePeriod, func() { _ = cmd.Process.Kill() })
			return cmd.Process.Signal(syscall.SIGTERM)
		}
		if err := cmd.Run(); cmd.ProcessState == nil {
			return 0, err
		}
		if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			return 128 + int(status.Signal()), nil
		}
		return cmd.ProcessState.ExitCode(), nil
	})
}
