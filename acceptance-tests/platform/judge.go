package platform

import (
	"fmt"
	"slices"
	"unicode/utf8"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// maxViolations keeps a fault that repeats in every record from burying the others.
const maxViolations = 5

// lenient reads JSON as Airbyte does: a customer's nested data may repeat a name or escape half a
// surrogate pair. Invalid bytes and repeated columns are checked apart.
var lenient = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// answers is the message that each command must print exactly once.
var answers = map[string]string{"spec": "SPEC", "check": "CONNECTION_STATUS", "discover": "CATALOG"}

// judge reads a command's output into a Result, and holds it to the protocol's rules.
type judge struct {
	result   *Result
	protocol *jsonschema.Schema // nil when that check is off
	streams  []*progress
	lineNo   int
	faults   map[Rule]int

	answers      int
	sinceState   int // records of any stream since the last STATE of any stream
	estimateType string
}

func newJudge(command string, catalog Catalog, skipSchema bool) (*judge, error) {
	j := &judge{result: &Result{Command: command}, faults: map[Rule]int{}}
	for _, s := range catalog.Streams {
		j.streams = append(j.streams, newProgress(s))
	}
	var err error
	if !skipSchema {
		j.protocol, err = protocolSchema()
	}
	return j, err
}

func (j *judge) fault(rule Rule, format string, args ...any) {
	if j.faults[rule]++; j.faults[rule] <= maxViolations {
		j.result.Violations = append(j.result.Violations, Violation{rule, j.lineNo, fmt.Sprintf(format, args...)})
	}
}

func (j *judge) line(line []byte) Message {
	r := j.result
	r.Messages++
	j.lineNo = r.Messages
	var m Message
	if !utf8.Valid(line) || jsonv2.Unmarshal(line, &m, lenient) != nil {
		j.fault(RuleMessage, "%d bytes that are not an Airbyte message in UTF-8 JSON", len(line))
		return Message{}
	}
	if j.protocol != nil {
		if err := validate(j.protocol, line); err != nil {
			j.fault(RuleSchema, "%v", err)
		}
	}
	answer := m.Type == answers[r.Command]
	switch {
	case m.Type == "RECORD" && m.Record != nil:
		j.record(*m.Record)
	case m.Type == "STATE" && m.State != nil:
		j.state(m.State, line)
	case m.Type == "TRACE" && m.Trace != nil:
		j.trace(*m.Trace)
	case m.Type == "LOG" && m.Log != nil:
		r.Logs = append(r.Logs, *m.Log)
	case answer && m.Type == "SPEC" && m.Spec != nil:
		r.Spec = m.Spec
	case answer && m.Type == "CONNECTION_STATUS" && m.Status != nil:
		r.Status = *m.Status
	case answer && m.Type == "CATALOG" && m.Catalog != nil:
		r.Streams = m.Catalog.Streams
	default:
		j.fault(RuleMessage, "a message of type %q that is empty or has no place in %s", m.Type, r.Command)
		return Message{}
	}
	if answer {
		j.answers++
	}
	return m
}

func (j *judge) trace(t Trace) {
	j.result.Traces = append(j.result.Traces, t)
	if t.EmittedAt <= 0 {
		j.fault(RuleMessage, "a trace without emitted_at, which Airbyte drops")
	}
	switch {
	case t.Type == "ERROR" && t.Error != nil:
		j.result.Errors = append(j.result.Errors, *t.Error)
		if t.Error.Message == "" {
			j.fault(RuleMessage, "an ERROR without a message")
		}
	case t.Type == "ESTIMATE" && t.Estimate != nil:
		j.estimate(*t.Estimate)
	case t.Type == "STREAM_STATUS" && t.StreamStatus != nil:
		j.status(*t.StreamStatus)
	case t.Type != "ANALYTICS":
		j.fault(RuleMessage, "a trace of type %q that is empty or unknown", t.Type)
	}
}

// finish judges the run as a whole. Rest is the output after the last line break.
func (j *judge) finish(rest []byte) {
	r := j.result
	j.lineNo = 0
	if r.Cut {
		return
	}
	if len(rest) > 0 {
		j.fault(RuleMessage, "the output ends in the middle of a line")
	}
	if len(r.Stderr) > 0 {
		j.fault(RuleStderr, "%.500q", r.Stderr)
	}
	if r.ExitCode != 0 {
		if len(r.Errors) == 0 {
			j.fault(RuleExit, "exit code %d without an ERROR trace", r.ExitCode)
		}
		return
	}
	incomplete := slices.ContainsFunc(j.streams, func(s *progress) bool { return s.status == "INCOMPLETE" })
	if incomplete || len(r.Errors) > 0 && r.Status.Status != "FAILED" {
		j.fault(RuleExit, "exit code 0 after an ERROR or INCOMPLETE: Airbyte would commit partial data")
	}
	if want, ok := answers[r.Command]; ok && j.answers != 1 {
		j.fault(RuleMessage, "%d %s messages, want one", j.answers, want)
	}
	if r.Status.Status == "FAILED" && r.Status.Message == "" {
		j.fault(RuleMessage, "a failed check without a message")
	}
	for _, s := range j.streams {
		if !s.ended() {
			j.fault(RuleStatus, "exit code 0, but %s never ended", s.Stream.Name)
		}
	}
}
