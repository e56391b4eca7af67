package platform

import (
	"encoding/json"
	"errors"
	"fmt"
)

// Result is everything that one command did.
type Result struct {
	Command  string
	ExitCode int
	// Cut means that the connector was killed or its stdout closed, so the output may lack its end.
	Cut            bool
	Stdout, Stderr []byte
	Messages       int

	Spec    json.RawMessage // of spec
	Status  Status          // of check
	Streams []Stream        // of discover
	Records []Record
	States  []State
	Logs    []Log
	Traces  []Trace
	Errors  []Failure // the ERROR traces

	// Violations are the connector's own faults. A sync that fails properly has none.
	Violations []Violation
}

// Rule names a kind of violation.
type Rule string

// The rules.
const (
	RuleLaunch   Rule = "launch"   // the connector could be run
	RuleMessage  Rule = "message"  // each line is one message that belongs to the command
	RuleSchema   Rule = "schema"   // and fits Airbyte's protocol schema
	RuleCatalog  Rule = "catalog"  // only configured streams and namespaces
	RuleField    Rule = "field"    // only selected fields, each of its declared type
	RuleKey      Rule = "key"      // keys and cursors are not null
	RuleState    Rule = "state"    // per-stream state without an id
	RuleCount    Rule = "count"    // sourceStats is exact
	RuleStatus   Rule = "status"   // STARTED, RUNNING, a final STATE, then COMPLETE or INCOMPLETE
	RuleEstimate Rule = "estimate" // rows and bytes, of one type
	RuleExit     Rule = "exit"     // the exit code agrees with the messages
	RuleStderr   Rule = "stderr"   // stderr stays empty
)

// Violation is a broken rule. Its detail never quotes a record's values.
type Violation struct {
	Rule Rule
	// Line counts from 1, and is 0 for a fault of the whole run.
	Line   int
	Detail string
}

func (v Violation) Error() string {
	if v.Line == 0 {
		return fmt.Sprintf("%s rule: %s", v.Rule, v.Detail)
	}
	return fmt.Sprintf("%s rule, line %d: %s", v.Rule, v.Line, v.Detail)
}

// Succeeded reports whether Airbyte would count the command as a success.
func (r *Result) Succeeded() bool {
	return r.ExitCode == 0 && !r.Cut && r.Status.Status != "FAILED"
}

// Violated returns the violations as one error, or nil.
func (r *Result) Violated() error {
	errs := make([]error, len(r.Violations))
	for i, v := range r.Violations {
		errs[i] = v
	}
	return errors.Join(errs...)
}

// Err is nil if the command succeeded and broke no rule, and otherwise says what went wrong.
func (r *Result) Err() error {
	var errs []error
	switch {
	case r.Status.Status == "FAILED":
		errs = append(errs, fmt.Errorf("check failed: %s", r.Status.Message))
	case r.Cut:
		errs = append(errs, fmt.Errorf("%s was cut off after %d messages", r.Command, r.Messages))
	case r.ExitCode > 0:
		errs = append(errs, fmt.Errorf("%s ended with exit code %d", r.Command, r.ExitCode))
	}
	for _, f := range r.Errors {
		errs = append(errs, fmt.Errorf("%s: %s", f.FailureType, f.Message))
	}
	return errors.Join(append(errs, r.Violated())...)
}

// RecordsOf returns one stream's records in the order printed.
func (r *Result) RecordsOf(stream string) []Record {
	var records []Record
	for _, record := range r.Records {
		if record.Stream == stream {
			records = append(records, record)
		}
	}
	return records
}

// StatesOf returns one stream's checkpoints in the order printed.
func (r *Result) StatesOf(stream string) []State {
	var states []State
	for _, state := range r.States {
		if state.Stream.Descriptor.Name == stream {
			states = append(states, state)
		}
	}
	return states
}
