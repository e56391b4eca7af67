package platform

import (
	"slices"

	"github.com/tidwall/gjson"
)

// progress is how far one configured stream has come.
type progress struct {
	ConfiguredStream
	schema   *valueType
	required [][]string // paths that must not be null

	status       string
	sinceState   int
	checkpointed bool
}

func newProgress(s ConfiguredStream) *progress {
	p := &progress{ConfiguredStream: s, schema: newValueType(gjson.ParseBytes(s.Stream.JSONSchema))}
	for _, path := range s.Key() {
		// Without dedup a user may deselect the key.
		if len(path) > 0 && p.schema.properties[path[0]] != nil {
			p.required = append(p.required, path)
		}
	}
	if cursor := s.Cursor(); len(cursor) > 0 {
		p.required = append(p.required, cursor)
	}
	return p
}

func (p *progress) ended() bool { return p.status == "COMPLETE" || p.status == "INCOMPLETE" }

// stream finds a configured stream, or reports its absence and returns nil.
func (j *judge) stream(what string, d Descriptor) *progress {
	for _, s := range j.streams {
		a, b := s.Stream.Namespace, d.Namespace
		if s.Stream.Name == d.Name && (a == b || a != nil && b != nil && *a == *b) {
			return s
		}
	}
	j.fault(RuleCatalog, "%s of stream %q, which is not in the catalog under that name and namespace", what, d.Name)
	return nil
}

// running is stream for a message that may only come between STARTED and the end.
func (j *judge) running(what string, d Descriptor) *progress {
	s := j.stream(what, d)
	if s != nil && (s.status == "" || s.ended()) {
		j.fault(RuleStatus, "%s of %s before STARTED or after its end", what, d.Name)
	}
	return s
}

func (j *judge) record(r Record) {
	j.result.Records = append(j.result.Records, r)
	j.sinceState++
	s := j.running("a RECORD", Descriptor{r.Stream, r.Namespace})
	if s == nil {
		return
	}
	s.sinceState++
	data := gjson.ParseBytes(r.Data)
	seen := make([]string, 0, 64)
	if data.IsObject() {
		data.ForEach(func(name, value gjson.Result) bool {
			if slices.Contains(seen, name.Str) {
				j.fault(RuleField, "%s.%s appears twice", r.Stream, name.Str)
			}
			seen = append(seen, name.Str)
			if column := s.schema.properties[name.Str]; column == nil {
				j.fault(RuleField, "%s.%s is undeclared or deselected", r.Stream, name.Str)
			} else if problem := column.misfit(value); problem != "" {
				j.fault(RuleField, "%s.%s %s", r.Stream, name.Str, problem)
			}
			return true
		})
	}
	if len(seen) == 0 || r.EmittedAt <= 0 {
		j.fault(RuleMessage, "a record of %s without data or emitted_at, which Airbyte drops", r.Stream)
	}
	for _, path := range s.required {
		if v := valueAt(data, path); v.Type == gjson.Null || v.Type == gjson.JSON {
			j.fault(RuleKey, "the key or cursor %v of %s is null, missing or no scalar", path, r.Stream)
		}
	}
}

func (j *judge) state(state *State, line []byte) {
	state.RecordsBefore = len(j.result.Records)
	all := j.sinceState
	j.sinceState = 0
	if state.Type != "STREAM" {
		j.fault(RuleState, "state of type %q: Airbyte takes only STREAM state from this source", state.Type)
		return
	}
	j.result.States = append(j.result.States, *state)
	for _, key := range []string{"id", "data", "global"} {
		if gjson.GetBytes(line, "state."+key).Exists() {
			j.fault(RuleState, "STREAM state must not have %q", key)
		}
	}
	if !gjson.ParseBytes(state.Stream.State).IsObject() {
		j.fault(RuleState, "stream_state is not an object")
	}
	s := j.running("a STATE", state.Stream.Descriptor)
	if s == nil {
		return
	}
	switch count := state.SourceStats.RecordCount; {
	case count == nil:
		j.fault(RuleCount, "a STATE of %s without sourceStats.recordCount", s.Stream.Name)
	case *count != float64(s.sinceState):
		j.fault(RuleCount, "a STATE of %s counts %v records, but follows %d", s.Stream.Name, *count, s.sinceState)
	case *count != float64(all):
		j.fault(RuleCount, "a STATE of %s counts %v records, but follows %d across streams", s.Stream.Name, *count, all)
	}
	s.sinceState, s.checkpointed = 0, true
}

func (j *judge) status(status StreamStatus) {
	s := j.stream("a status", status.Stream)
	if s == nil {
		return
	}
	known := slices.Contains([]string{"STARTED", "RUNNING", "COMPLETE", "INCOMPLETE"}, status.Status)
	if !known || s.ended() || (status.Status == "STARTED") != (s.status == "") {
		j.fault(RuleStatus, "%s goes from %q to %q", s.Stream.Name, s.status, status.Status)
	}
	if status.Status == "COMPLETE" && (s.sinceState > 0 || !s.checkpointed) {
		j.fault(RuleStatus, "%s is COMPLETE without a final STATE", s.Stream.Name)
	}
	if n := len(status.Reasons); n > 1 || n == 1 && status.Status != "RUNNING" {
		j.fault(RuleStatus, "only RUNNING with exactly one reason shows as rate limited")
	}
	s.status = status.Status
}

func (j *judge) estimate(e Estimate) {
	if e.Rows == nil || e.Bytes == nil {
		j.fault(RuleEstimate, "an ESTIMATE needs both row_estimate and byte_estimate")
	}
	if j.estimateType != "" && j.estimateType != e.Type {
		j.fault(RuleEstimate, "STREAM and SYNC estimates are mixed")
	}
	j.estimateType = e.Type
	if e.Type == "STREAM" {
		j.stream("an ESTIMATE", e.Descriptor)
	}
}
