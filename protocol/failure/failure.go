// Package failure is the error that a user reads: what went wrong, what to do about it, and
// whether trying again can help.
package failure

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
)

// Kind says who can mend a failure.
type Kind int

const (
	// KindSystem is a fault in the connector, or a reply that it cannot make sense of.
	KindSystem Kind = iota
	// KindConfig needs a person. Airbyte does not retry it.
	KindConfig
	// KindTransient may pass by itself.
	KindTransient
)

// Error is a failure with advice.
type Error struct {
	Kind   Kind
	Cause  error  // what went wrong
	Advice string // what to do, in whole sentences
	Stack  string // set only for a panic
}

func (e *Error) Error() string {
	return strings.TrimSuffix(e.Cause.Error(), ".") + ". " + e.Advice
}

func (e *Error) Unwrap() error { return e.Cause }

// Problem is half a failure. Only Fix makes it an error, so none goes out without advice.
type Problem struct {
	kind  Kind
	cause error
}

// Config describes a problem that needs a person. The arguments are those of fmt.Errorf.
func Config(format string, args ...any) Problem {
	return Problem{KindConfig, fmt.Errorf(format, args...)}
}

// Transient describes a problem that may pass by itself.
func Transient(format string, args ...any) Problem {
	return Problem{KindTransient, fmt.Errorf(format, args...)}
}

// System describes a problem that neither the user's settings nor time will mend.
func System(format string, args ...any) Problem {
	return Problem{KindSystem, fmt.Errorf(format, args...)}
}

// Fix completes the problem with what the user should do. The arguments are those of fmt.Sprintf.
func (p Problem) Fix(format string, args ...any) error {
	return &Error{Kind: p.kind, Cause: p.cause, Advice: fmt.Sprintf(format, args...)}
}

const reportIt = "This is a fault in the connector: report it with this log."

// From returns the outermost failure in err's chain. Any other error is a fault of ours.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return &Error{Kind: KindSystem, Cause: err, Advice: reportIt}
}

// Is reports whether err is a failure of the given kind.
func Is(err error, kind Kind) bool { return err != nil && From(err).Kind == kind }

// In says where a failure happened, and keeps its kind and advice. It passes nil through.
func In(place string, err error) error {
	if err == nil {
		return nil
	}
	e := *From(err)
	e.Cause = fmt.Errorf("%s: %w", place, e.Cause)
	return &e
}

// Guard runs f and turns a panic into an error. Every goroutine that a connector starts runs
// under it, so that a bug fails one stream and is reported without secrets.
func Guard(f func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = &Error{Cause: fmt.Errorf("panic: %v", p), Advice: reportIt, Stack: string(debug.Stack())}
		}
	}()
	return f()
}
