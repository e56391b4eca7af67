package platform

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// Image launches a container as Airbyte does: past its ENTRYPOINT through sh, with a read's output
// in named pipes. It adds the strictest settings that a cluster may have: uid 1000, a read-only
// root and 64 MB. As under Airbyte, no SIGTERM reaches the connector: Terminate kills it too.
// The engine must run on this machine's kernel, to share its pipes and its loopback.
type Image struct {
	Name   string
	Engine string // docker or podman
	// RunFlags are added to the engine's run command.
	RunFlags []string
}

// launchScript uses all that Airbyte's own script needs of an image.
const launchScript = `[ -n "$AIRBYTE_ENTRYPOINT" ] && sleep 0 || exit 127
(eval "$AIRBYTE_ENTRYPOINT $*" >stdout 2>stderr) &
wait $!
echo $? >exitCode.tmp && mv exitCode.tmp exitCode.txt`

// Command returns the engine's run command for this image, with more flags and the container's arguments.
func (i Image) Command(ctx context.Context, flags []string, args ...string) *exec.Cmd {
	always := []string{"run", "--rm", "--pull=never", "--network=host", "--read-only", "--memory=64m", "--memory-swap=64m"}
	return exec.CommandContext(ctx, i.Engine, slices.Concat(always, i.RunFlags, flags, []string{i.Name}, args)...)
}

// Launch implements Launcher.
func (i Image) Launch(ctx context.Context, job Job) (int, error) {
	return job.inFolder(func(private string) (int, error) {
		dir, err := share(private, job)
		if err != nil {
			return 0, err
		}
		mount, collect := "/config", collectFiles
		if job.Command == "read" {
			mount, collect = "/source", collectPipes
		}
		container := filepath.Base(private)
		flags := []string{"--name", container, "--user=1000:1000", "--volume", dir + ":" + mount + ":z", "--workdir", mount, "--entrypoint=sh"}
		cmd := i.Command(ctx, flags, append([]string{"-c", launchScript, "launcher"}, job.args(mount)...)...)
		cmd.Cancel = func() error { return exec.Command(i.Engine, "kill", container).Run() }
		cmd.WaitDelay = gracePeriod
		err = collect(dir, job, func() error {
			if out, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("%s could not run %s as Airbyte does: %w: %s", i.Engine, i.Name, err, out)
			}
			return nil
		})
		if ctx.Err() != nil {
			return exitKilled, nil //nolint:nilerr // The engine fails because the container was killed.
		}
		if err != nil {
			return 0, err
		}
		code, err := os.ReadFile(filepath.Join(dir, "exitCode.txt"))
		if err != nil {
			return 0, err
		}
		return strconv.Atoi(strings.TrimSpace(string(code)))
	})
}

// share moves the job's files to a subfolder that uid 1000 may use. The private folder around it
// still hides them from this machine's other users.
func share(private string, job Job) (string, error) {
	dir := filepath.Join(private, "shared")
	err := errors.Join(os.Mkdir(dir, 0o700), os.Chmod(dir, 0o777))
	for _, f := range job.files() {
		path := filepath.Join(dir, f.name)
		err = errors.Join(err, os.Rename(filepath.Join(private, f.name), path), os.Chmod(path, 0o644))
	}
	return dir, err
}

func (j Job) outputs() map[string]io.Writer {
	return map[string]io.Writer{"stdout": j.Stdout, "stderr": j.Stderr}
}

func collectFiles(dir string, job Job, run func() error) error {
	if err := run(); err != nil {
		return err
	}
	for name, w := range job.outputs() {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		if _, err := w.Write(content); err != nil {
			return err
		}
	}
	return nil
}

func collectPipes(dir string, job Job, run func() error) error {
	var readers errgroup.Group
	defer readers.Wait() //nolint:errcheck // A copy fails when the platform closes stdout on purpose.
	for name, w := range job.outputs() {
		path := filepath.Join(dir, name)
		if out, err := exec.Command("mkfifo", "-m", "666", path).CombinedOutput(); err != nil {
			return fmt.Errorf("mkfifo: %w: %s", err, out)
		}
		reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		// With a writer of our own, the reader sees no end before the container has opened the pipe.
		held, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return errors.Join(err, reader.Close())
		}
		defer held.Close()
		readers.Go(func() error {
			defer reader.Close()
			_, err := io.Copy(w, reader)
			return err
		})
	}
	return run()
}
