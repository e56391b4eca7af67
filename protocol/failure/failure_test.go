package failure_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"airbyte-sap/protocol/failure"
)

func TestAFailureKeepsItsKindAdviceAndCauseWhenPlaced(t *testing.T) {
	err := failure.In("Stream a", fmt.Errorf("wrapped: %w", failure.Transient("it broke: %w", io.EOF).Fix("Wait %d s.", 5)))
	if got, want := err.Error(), "Stream a: it broke: EOF. Wait 5 s."; got != want {
		t.Errorf("message = %q, want %q", got, want)
	}
	if !failure.Is(err, failure.KindTransient) || !errors.Is(err, io.EOF) {
		t.Errorf("%#v has lost its kind or its cause", err)
	}
	if failure.In("anywhere", nil) != nil || failure.Is(nil, failure.KindSystem) {
		t.Error("nil became a failure")
	}
}

func TestAnyOtherErrorIsOurFault(t *testing.T) {
	if e := failure.From(io.EOF); e.Kind != failure.KindSystem || !strings.Contains(e.Advice, "report") {
		t.Errorf("got %+v", e)
	}
}

func TestGuardTurnsAPanicIntoAnError(t *testing.T) {
	e := failure.From(failure.Guard(func() error { panic("boom") }))
	if !strings.Contains(e.Error(), "panic: boom") || !strings.Contains(e.Stack, "TestGuardTurns") {
		t.Errorf("got %+v", e)
	}
}
