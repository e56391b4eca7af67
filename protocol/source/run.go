package source

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"airbyte-sap/protocol/airbyte"
	"airbyte-sap/protocol/failure"
)

const usage = `Usage: %[1]s COMMAND [OPTIONS]

  spec                                     Print the settings and their form.
  check    --config F                      Test the settings against the system.
  discover --config F                      List the streams and their columns.
  catalog  --config F [--streams a,b] [--full-refresh]
                                           Print a catalog for read, incremental where it can be.
  read     --config F --catalog F [--state F]
                                           Print the records. --state takes Airbyte's state file,
                                           or the STATE lines of an earlier read.
  --help, --version

Output is one Airbyte message a line, on stdout. Only exit code 0 means that a read is complete.
`

// Main runs the connector as a process, and exits.
func Main(c Connector) {
	// Go would die of a closed stdout without a word; as an error, it ends the run in order.
	signal.Ignore(syscall.SIGPIPE)
	widen(os.Stdout)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := Run(ctx, c, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

// Run runs one command and returns its exit code. Only what cannot be said on stdout goes to
// stderr: mistakes in the command line, the log of the catalog command, and a closed stdout.
func Run(ctx context.Context, c Connector, args []string, stdout, stderr io.Writer) int {
	cmd, err := parseArgs(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprintf(stdout, usage, c.Name)
		return 0
	case err != nil:
		fmt.Fprintf(stderr, "%s: %v\n\n", c.Name, err)
		fmt.Fprintf(stderr, usage, c.Name)
		return 2
	case cmd.name == "version":
		fmt.Fprintln(stdout, c.Name, c.Version)
		return 0
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	r := &runner{connector: c, command: cmd, w: newWriter(ctx, stdout, cancel)}
	if cmd.name == "catalog" {
		r.w.console = stderr // its stdout is a file for read, not messages
	}
	r.log = slog.New(&logHandler{w: r.w})

	err = failure.Guard(func() error { return r.run(ctx) })
	if err != nil && !errors.Is(err, errReported) {
		r.w.fail(interrupted(ctx, err), nil)
	}
	if writeErr := r.w.close(); writeErr != nil {
		fmt.Fprintf(stderr, "%s: %v\n", c.Name, writeErr)
		return 1
	}
	if err != nil {
		return 1
	}
	return 0
}

// errReported ends a command whose failures have gone out already.
var errReported = errors.New("failure already reported")

// interrupted replaces whatever a cancelled call returned with the reason that it was cancelled.
func interrupted(ctx context.Context, err error) error {
	if err == nil || ctx.Err() == nil {
		return err
	}
	return failure.Transient("The connector was stopped before it finished (%w)", context.Cause(ctx)).
		Fix("Run the sync again: it resumes from its last saved state.")
}

type command struct {
	name                   string
	config, catalog, state string
	streams                string
	fullRefresh            bool
}

func parseArgs(args []string) (command, error) {
	if len(args) == 0 {
		return command{}, errors.New("a command is missing")
	}
	cmd := command{name: strings.ToLower(strings.TrimLeft(args[0], "-"))}
	flags := flag.NewFlagSet(cmd.name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&cmd.config, "config", "", "")
	switch cmd.name {
	case "help", "h":
		return cmd, flag.ErrHelp
	case "version", "spec", "check", "discover":
	case "catalog":
		flags.StringVar(&cmd.streams, "streams", "", "")
		flags.BoolVar(&cmd.fullRefresh, "full-refresh", false, "")
	case "read":
		flags.StringVar(&cmd.catalog, "catalog", "", "")
		flags.StringVar(&cmd.state, "state", "", "")
	default:
		return cmd, fmt.Errorf("%q is not a command", args[0])
	}
	switch err := flags.Parse(args[1:]); {
	case err != nil:
		return cmd, err
	case flags.NArg() > 0:
		return cmd, fmt.Errorf("%s does not take the argument %q", cmd.name, flags.Arg(0))
	case cmd.config == "" && cmd.name != "spec" && cmd.name != "version":
		return cmd, fmt.Errorf("%s needs --config FILE", cmd.name)
	case cmd.catalog == "" && cmd.name == "read":
		return cmd, errors.New("read needs --catalog FILE, which the catalog command prints")
	}
	return cmd, nil
}

// runner is one run of one command.
type runner struct {
	connector Connector
	command   command
	w         *writer
	log       *slog.Logger
}

func (r *runner) run(ctx context.Context) error {
	switch r.command.name {
	case "spec":
		return r.w.message(airbyte.Message{Type: "SPEC", Spec: r.connector.Spec})
	case "check":
		return r.check(ctx)
	}
	src, err := r.open()
	if err != nil {
		return err
	}
	switch r.command.name {
	case "discover":
		return r.discover(ctx, src)
	case "catalog":
		return r.catalog(ctx, src)
	}
	return r.read(ctx, src)
}

func (r *runner) open() (Source, error) {
	config, err := loadConfig(r.command.config, r.connector.Spec, r.w.secrets, r.log)
	if err != nil {
		return nil, err
	}
	return r.connector.Open(Setup{Log: r.log, Secrets: r.w.secrets, config: config})
}
