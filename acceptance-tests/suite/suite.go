// Package suite is the acceptance suite that every connector runs: Airbyte's checklist for the
// image, spec, check, discover and each kind of read. A connector's acceptance-test-config.yml
// drives it against a fake, and a user's config against a real system.
package suite

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"airbyte-sap/acceptance-tests/platform"
)

// Verdict is how a test ended.
type Verdict string

// The verdicts.
const (
	Pass Verdict = "PASS"
	Fail Verdict = "FAIL"
	Skip Verdict = "SKIP"
)

// Outcome is the result of one test. It holds no secret of the config, and the suite quotes no row.
type Outcome struct {
	Test    string
	Verdict Verdict
	Detail  string
}

func (o Outcome) String() string {
	line := fmt.Sprintf("%s  %-42s %s", o.Verdict, o.Test, o.Detail)
	if o.Verdict == Fail {
		line = fmt.Sprintf("%s  %s\n%s", o.Verdict, o.Test, o.Detail)
	}
	return strings.ReplaceAll(strings.TrimSpace(line), "\n", "\n      ")
}

// skipped is the reason why a test can give no verdict.
type skipped string

func (s skipped) Error() string { return string(s) }

// problems collects what is wrong, and what may be.
type problems struct {
	errs   []error
	doubts []string
}

func (p *problems) addf(format string, args ...any) {
	p.errs = append(p.errs, fmt.Errorf(format, args...))
}

func (p *problems) err() error {
	if len(p.errs) == 0 && len(p.doubts) > 0 {
		return skipped(strings.Join(p.doubts, "\n"))
	}
	return errors.Join(p.errs...)
}

// runner runs cases against one connector.
type runner struct {
	launcher platform.Launcher
	report   func(Outcome)
	// live is set against a real system, whose contents the suite does not know.
	live *Live

	spec       *platform.Result
	secrets    secrets
	discovered map[string]*platform.Result // by config
}

func newRunner(ctx context.Context, launcher platform.Launcher, live *Live, report func(Outcome)) *runner {
	r := &runner{launcher: launcher, report: report, live: live, discovered: map[string]*platform.Result{}}
	r.spec = r.connector(Case{}).Spec(ctx)
	return r
}

// Run runs a plan, and reports each test as it ends.
func Run(ctx context.Context, launcher platform.Launcher, plan Plan, report func(Outcome)) {
	r := newRunner(ctx, launcher, nil, report)
	if image, ok := launcher.(platform.Image); ok {
		r.conclude("image", "", testImage(ctx, image, plan))
	}
	for _, c := range plan.Cases {
		r.run(ctx, c)
	}
}

// run reports whether the case did not fail.
func (r *runner) run(ctx context.Context, c Case) bool {
	name := strings.TrimSpace(c.Kind + " " + c.Name)
	if c.Bypass != "" {
		return r.conclude(name, "", skipped(c.Bypass))
	}
	r.secrets = findSecrets(r.spec.Spec, c.Config)
	note, err := map[string]func(context.Context, Case) (string, error){
		"spec":         r.testSpec,
		"connection":   r.testConnection,
		"discovery":    r.testDiscovery,
		"basic_read":   r.testBasicRead,
		"full_refresh": r.testFullRefresh,
		"incremental":  r.testIncremental,
		"future_state": r.testFutureState,
	}[c.Kind](ctx, c)
	return r.conclude(name, note, err)
}

func (r *runner) conclude(test, note string, err error) bool {
	verdict := Pass
	if err != nil {
		verdict, note = Fail, err.Error()
	}
	if errors.As(err, new(skipped)) {
		verdict = Skip
	}
	r.report(Outcome{Test: test, Verdict: verdict, Detail: r.secrets.scrub(note)})
	return verdict != Fail
}

func (r *runner) connector(c Case) platform.Connector {
	// An installed program has no checkout, and so no protocol schema beside it.
	return platform.Connector{Launcher: r.launcher, Config: c.Config, SkipSchema: r.live != nil}
}

// sound is nil if a command leaked no secret and broke no rule, whether or not it succeeded.
func (r *runner) sound(result *platform.Result) error {
	if err := r.secrets.leaked(result); err != nil {
		return err
	}
	return result.Violated()
}

// succeeded is nil if a command was sound and succeeded.
func (r *runner) succeeded(result *platform.Result) error {
	if err := r.secrets.leaked(result); err != nil {
		return err
	}
	return result.Err()
}

func (r *runner) testConnection(ctx context.Context, c Case) (string, error) {
	result := r.connector(c).Check(ctx)
	if err := r.sound(result); err != nil {
		return "", err
	}
	switch c.Status {
	case "succeed":
		return result.Status.Message, result.Err()
	case "failed":
		if result.Status.Status != "FAILED" || result.ExitCode != 0 {
			return "", fmt.Errorf("status %q and exit code %d, want FAILED and 0", result.Status.Status, result.ExitCode)
		}
		return result.Status.Message, nil
	case "exception":
		if len(result.Traces) != 1 || len(result.Errors) != 1 {
			return "", fmt.Errorf("%d traces, %d of them errors; want one error", len(result.Traces), len(result.Errors))
		}
		return result.Errors[0].Message, nil
	}
	return "", fmt.Errorf("status is %q in the plan; want succeed, failed or exception", c.Status)
}
