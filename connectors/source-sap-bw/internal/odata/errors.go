package odata

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"airbyte-sap/connectors/internal/rows"
	"airbyte-sap/connectors/internal/transport"
	"airbyte-sap/protocol/failure"
)

// SAP's error codes. Its texts are translated, so only these can be matched.
const (
	codeUnknownService = "/IWFND/MED/170"
	codePackageGone    = "RSODP_ODATA/012"
	codeOpenFailed     = "RSODP_ODATA/013"
)

// Error is a refusal, by SAP or by something that stands before it.
type Error struct {
	path   string
	status int
	// code is empty if the body was not Gateway's. codes has those of the details too.
	code                     string
	codes, messages          []string
	transactionID, timestamp string
	retryAfter               time.Duration
}

func (e *Error) Error() string {
	text := fmt.Sprintf("%s failed with HTTP %d", e.path, e.status)
	if e.code != "" {
		text += ", code " + strings.Join(e.codes, ", ")
	}
	if e.transactionID != "" {
		text += fmt.Sprintf(" (transactionid %s, timestamp %s)", e.transactionID, e.timestamp)
	}
	if len(e.messages) > 0 {
		text += ": " + strings.Join(e.messages, "; ")
	}
	return text
}

func hasCode(err error, code string) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(e.codes, code)
}

// errorBody is Gateway's error, whose XML mirrors its JSON.
type errorBody struct {
	Code    string `json:"code" xml:"code"`
	Message struct {
		Value string `json:"value" xml:",chardata"`
	} `json:"message" xml:"message"`
	Inner struct {
		TransactionID string `json:"transactionid" xml:"transactionid"`
		Timestamp     string `json:"timestamp" xml:"timestamp"`
		Details       []struct {
			Code    string `json:"code" xml:"code"`
			Message string `json:"message" xml:"message"`
		} `json:"errordetails" xml:"errordetails>errordetail"`
	} `json:"innererror" xml:"innererror"`
}

// parseError reads what it can. A web page gives nothing, and stays out of the log: it may show cookies.
func parseError(body io.Reader) *Error {
	text, _ := io.ReadAll(io.LimitReader(body, 1<<20)) // the status still says enough
	var parsed struct {
		Error errorBody `json:"error"`
	}
	if json.Unmarshal(text, &parsed, rows.Lenient) != nil && bytes.Contains(text, []byte("<error")) {
		_ = xml.Unmarshal(text, &parsed.Error) // likewise
	}
	b := parsed.Error
	e := &Error{code: b.Code, transactionID: b.Inner.TransactionID, timestamp: b.Inner.Timestamp}
	e.add(b.Code, b.Message.Value)
	for _, detail := range b.Inner.Details {
		e.add(detail.Code, detail.Message)
	}
	return e
}

func (e *Error) add(code, message string) {
	if code != "" && !slices.Contains(e.codes, code) {
		e.codes = append(e.codes, code)
	}
	if message != "" && !slices.Contains(e.messages, message) {
		e.messages = append(e.messages, message)
	}
}

const askAdmin = "An SAP admin finds the cause in /IWFND/ERROR_LOG, by the transactionid or the time."

var configAdvice = map[string]string{
	codeUnknownService:                 "Check the service's name, and have it registered in /IWFND/MAINT_SERVICE.",
	"/IWFND/CM_CONSUMER/101":           "Have the user granted S_SERVICE for this service.",
	"005056A509B11EE1B9A8FEC11C21D78E": "The service no longer has that entity set or field: refresh the connection's schema, and check entity_set.",
	"/IWBEP/CM_MGW_RT/021":             "Use the service that SEGW's ODP wizard generated (such as Z…_1_SRV), not the project's own, and check entity_set.",
}

func newError(l link, resp *http.Response, body io.Reader) error {
	e := parseError(body)
	e.path, e.status, e.retryAfter = l.path, resp.StatusCode, transport.RetryAfter(resp.Header)
	switch {
	case hasCode(e, codePackageGone):
		return failure.Transient("%w", e).Fix("SAP hands out a package only once. Run the sync again: it restarts the extraction.")
	case hasCode(e, codeOpenFailed):
		return failure.Transient("%w", e).Fix("SAP could not open the extraction. Look in ODQMON for one that is still open, "+
			"check the user's authorisations for the InfoProvider, and run the sync again. %s", askAdmin)
	case slices.ContainsFunc(e.codes, func(code string) bool { return strings.HasSuffix(code, "CX_RSODP_ODATA_TECH_EXCEPTION") }):
		return failure.System("%w", e).Fix("ODP does not support something in the request. %s", askAdmin)
	case configAdvice[e.code] != "":
		return failure.Config("%w", e).Fix("%s", configAdvice[e.code])
	case e.status == http.StatusInternalServerError, e.status == http.StatusGatewayTimeout, e.status == http.StatusRequestTimeout:
		return failure.Transient("%w", e).Fix("If SAP timed out, lower package_size, or have the ICM's TIMEOUT and PROCTIMEOUT raised. %s", askAdmin)
	case e.status == http.StatusTooManyRequests, e.status > http.StatusNotImplemented:
		return failure.Transient("%w", e).Fix("SAP or a proxy before it is busy or down. Run the sync again later, or lower max_workers.")
	case e.code == "" && (e.status == http.StatusForbidden || e.status == http.StatusNotFound):
		return failure.Config("%w", e).Fix("Check base_url, and have the service's node activated in SICF and the user granted S_SERVICE for it.")
	case e.status == http.StatusForbidden:
		return failure.Config("%w", e).Fix("Have the user's authorisations checked (SU53). %s", askAdmin)
	}
	return failure.System("%w", e).Fix(askAdmin)
}
