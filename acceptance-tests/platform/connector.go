// Package platform plays Airbyte. It starts a connector, judges every line that it prints, keeps
// its state, and fills tables as a destination would. It shares no code with the connectors.
//
//	c := platform.Connector{Launcher: binary, Config: config}
//	conn, err := c.Connect(ctx, platform.Select{Stream: "accounts"})
//	err = conn.Sync(ctx).Err()
//	rows := conn.Rows("accounts")
package platform

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
)

// Connector is a source with its settings.
type Connector struct {
	Launcher Launcher
	// Config is written as it is if it is a string, []byte or json.RawMessage, and otherwise as JSON.
	Config any
	// SkipSchema leaves out the check against Airbyte's protocol schema, the only costly one.
	SkipSchema bool
}

// Spec runs the spec command.
func (c Connector) Spec(ctx context.Context) *Result {
	return c.run(ctx, Job{Command: "spec"}, Catalog{}, Faults{})
}

// Check runs the check command.
func (c Connector) Check(ctx context.Context) *Result {
	return c.run(ctx, Job{Command: "check"}, Catalog{}, Faults{})
}

// Discover runs the discover command.
func (c Connector) Discover(ctx context.Context) *Result {
	return c.run(ctx, Job{Command: "discover"}, Catalog{}, Faults{})
}

// Read runs the read command. State is the state file's content; nil leaves out --state.
func (c Connector) Read(ctx context.Context, catalog Catalog, state []byte, faults Faults) *Result {
	file, err := json.Marshal(catalog)
	if err != nil {
		return notRun("read", fmt.Errorf("encode the catalog: %w", err))
	}
	return c.run(ctx, Job{Command: "read", Catalog: file, State: state}, catalog, faults)
}

func (c Connector) run(ctx context.Context, job Job, catalog Catalog, faults Faults) *Result {
	var err error
	if job.Config, err = configFile(c.Config); err != nil {
		return notRun(job.Command, fmt.Errorf("encode the config: %w", err))
	}
	judge, err := newJudge(job.Command, catalog, c.SkipSchema)
	if err != nil {
		return notRun(job.Command, err)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var stderr bytes.Buffer
	stdout := newPipe(judge, faults, stop)
	job.Stdout, job.Stderr = stdout, &stderr

	result := judge.result
	if result.ExitCode, err = c.Launcher.Launch(ctx, job); err != nil {
		return notRun(job.Command, err)
	}
	result.Stdout, result.Stderr = stdout.raw, stderr.Bytes()
	result.Cut = stdout.closed || Killed(ctx)
	// Only in process is it certain that the connector saw the refusal: a real pipe has a buffer.
	if _, unbuffered := c.Launcher.(InProcess); unbuffered && stdout.refused && result.ExitCode == 0 {
		judge.fault(RuleExit, "exit code 0 although stdout refused a write")
	}
	judge.finish(stdout.unfinished())
	return result
}

func configFile(config any) ([]byte, error) {
	switch c := config.(type) {
	case string:
		return []byte(c), nil
	case []byte:
		return c, nil
	case json.RawMessage:
		return c, nil
	}
	return json.Marshal(config)
}

func notRun(command string, err error) *Result {
	return &Result{Command: command, ExitCode: -1, Violations: []Violation{{Rule: RuleLaunch, Detail: err.Error()}}}
}
