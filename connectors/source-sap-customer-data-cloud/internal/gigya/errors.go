package gigya

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"airbyte-sap/connectors/internal/transport"
	"airbyte-sap/protocol/failure"
)

// Error is a refusal, by SAP or by something that stands before it.
type Error struct {
	method                   string
	code                     int64 // 0 if the reply was not SAP's
	status                   int
	message, details, callID string
	retryAfter               time.Duration
}

func (e *Error) Error() string {
	text := fmt.Sprintf("%s failed with HTTP %d", e.method, e.status)
	if e.code != 0 {
		text = fmt.Sprintf("%s failed with error %d", e.method, e.code)
	}
	if e.callID != "" {
		text += " (callId " + e.callID + ")"
	}
	for _, part := range []string{e.message, e.details} {
		if part != "" {
			text += ": " + part
		}
	}
	return text
}

func (e *Error) isRateLimit() bool {
	return e != nil && (e.code == 403048 || e.status == http.StatusTooManyRequests)
}

// isStaleCredential is true where a new token or signature may succeed.
func (e *Error) isStaleCredential() bool {
	return e != nil && (e.code == 403025 || e.code == 403002 || e.code == 403004)
}

func hasCode(err error, code int64) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.code == code
}

// IsDenied reports whether SAP refused a call because this key or site may not use it.
func IsDenied(err error) bool {
	return hasCode(err, 403007) || hasCode(err, 403036) || hasCode(err, 400096)
}

// AuditDenied reports whether it was the audit log that SAP denied.
func AuditDenied(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.method == AuditLog.method && IsDenied(err)
}

// IsQueryRefused reports whether SAP found fault with one query, or could not finish it in time.
func IsQueryRefused(err error) bool {
	return isRefused(err) && failure.Is(err, failure.KindSystem) || hasCode(err, 504001) || hasCode(err, 504002)
}

// isRefused reports whether SAP itself said no, in a way that asking again will not change.
func isRefused(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.code != 0 && !failure.Is(err, failure.KindTransient)
}

const (
	askSupport = "Run the sync again later. If it lasts, give SAP support the callId."
	checkProxy = "Check base_url and HTTPS_PROXY: something other than SAP is answering."
	lowerRate  = "The site's search budget is used up, and live logins share it. Lower max_searches_per_second, " +
		"sync off-peak, and run one connection at a time."
	dataCenterFirst = "Check data_center first (in the Console, rest the pointer on the flag beside the site), "
)

var configAdvice = map[int64]string{
	400001: "Check the credentials and their auth_type, and that base_url, if set, uses HTTPS.",
	400093: "Copy api_key again from Sites in the Console, and check data_center.",
	400096: "This site does not support that call: deselect the stream.",
	403002: "Set this machine's clock right: SAP allows two minutes.",
	403003: "Check that private_key is the current key of that user_key.",
	403004: "Something repeats the connector's requests: check the proxy.",
	403005: "Copy the application's key again from Admin > Applications, and check data_center.",
	403006: "SAP takes secrets only over HTTPS: check base_url.",
	403007: dataCenterFirst + "since a wrong one gives this error too. Then check that the application's permission group " +
		"may use this method on the site, and read the fields.",
	403010: "Copy the secret again from Admin > Applications.",
	403025: "SAP refused a new token too. Check data_center and token_url, or use the application key and secret.",
	403036: "The site lacks the SAP product behind this stream: deselect the stream, or ask SAP to enable it.",
}

func newError(method string, reply envelope, resp *http.Response) error {
	e := &Error{
		method: method, status: resp.StatusCode, message: reply.message, details: reply.details, callID: reply.callID,
		retryAfter: transport.RetryAfter(resp.Header),
	}
	class := int64(e.status)
	if reply.code != nil {
		e.code = *reply.code
		class = e.code / 1000
	}
	switch {
	case e.isRateLimit():
		return failure.Transient("%w", e).Fix(lowerRate)
	case configAdvice[e.code] != "":
		return failure.Config("%w", e).Fix("%s", configAdvice[e.code])
	case e.code == 301001:
		return failure.Config("%w", e).Fix("The site is in another data center. Set data_center to the one that SAP names: %s.", reply.domain)
	case class == http.StatusGatewayTimeout:
		return failure.Transient("%w", e).Fix("SAP's search timed out. If it lasts, lower batch_size.")
	case class >= 500, class == http.StatusRequestTimeout, e.code == 100001:
		return failure.Transient("%w", e).Fix(askSupport)
	case e.code == 0 && class < 400:
		return failure.Config("%w", e).Fix("The connector follows no redirect, to keep the credentials safe. " + checkProxy)
	case e.code == 0:
		return failure.Config("%w", e).Fix(checkProxy)
	case class == http.StatusUnauthorized, class == http.StatusForbidden:
		return failure.Config("%w", e).Fix(dataCenterFirst + "then the credentials and their permission group.")
	}
	return failure.System("%w", e).Fix("SAP's details say what it did not accept. If they name none of your settings, report this with the callId.")
}
