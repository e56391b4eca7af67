package odata

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"airbyte-sap/protocol/failure"
)

// ErrLogon is in the error of every request once SAP has turned the user away.
var ErrLogon = errors.New("SAP did not accept the logon")

// logon keeps a wrong password from being sent twice, since a few failures lock the SAP user.
// Requests go one at a time until a reply proves the logon, and after a rejection none goes.
type logon struct {
	turn     chan struct{}
	proven   chan struct{}
	rejected atomic.Pointer[error]
}

func newLogon() *logon { return &logon{turn: make(chan struct{}, 1), proven: make(chan struct{})} }

// enter waits until a request may go. report must be called with how it went.
func (l *logon) enter(ctx context.Context) (report func(error), err error) {
	report = l.noteRejection
	select {
	case <-l.proven:
	case l.turn <- struct{}{}:
		if l.isProven() {
			<-l.turn
		} else {
			report = l.endTurn
		}
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if rejected := l.rejected.Load(); rejected != nil {
		report(*rejected)
		return nil, *rejected
	}
	return report, nil
}

func (l *logon) isProven() bool {
	select {
	case <-l.proven:
		return true
	default:
		return false
	}
}

func (l *logon) noteRejection(err error) {
	if errors.Is(err, ErrLogon) {
		l.rejected.CompareAndSwap(nil, &err)
	}
}

func (l *logon) endTurn(err error) {
	l.noteRejection(err)
	// Gateway gives its error codes only to a user who is logged on.
	if e, ok := errors.AsType[*Error](err); err == nil || ok && e.code != "" {
		close(l.proven)
	}
	<-l.turn
}

const noRedirects = "Set base_url to SAP's final HTTPS address, and let the service take Basic authentication (SICF) without single sign-on."

func (c *Client) rejection(status int) error {
	where := "SAP's default client, since client is not set"
	if c.Client != "" {
		where = "client " + c.Client
	}
	answer := fmt.Sprintf("HTTP %d", status)
	advice := "Check username, password and client, and in SU01 that the user is not locked and its password has not expired. " +
		"The connector does not try again, because a few failures lock the user."
	switch {
	case status == http.StatusOK:
		answer = "a web page, not data"
		advice += " The service must allow Basic authentication (SICF)."
	case status < 400:
		answer += ", a redirect, which the connector does not follow"
		advice = noRedirects
	}
	return failure.Config("%w of %s to %s (%s)", ErrLogon, c.Username, where, answer).Fix("%s", advice)
}
