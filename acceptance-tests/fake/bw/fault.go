package bw

import (
	"bufio"
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"strings"
)

// Fault is an error reply.
type Fault struct {
	Status  int
	Code    string
	Message string
	Details []string // codes in errordetails
	Format  Format
	Header  http.Header
	Body    string // if set, sent as it is
	// Late, in a hook's fault, lets the request take effect first, as when a proxy loses SAP's reply.
	Late bool
}

// UnknownService is /IWFND/MED/170.
func UnknownService() *Fault {
	return &Fault{Status: http.StatusForbidden, Code: "/IWFND/MED/170", Message: "The service is not registered"}
}

// NoAuthorization is /IWFND/CM_CONSUMER/101.
func NoAuthorization() *Fault {
	return &Fault{Status: http.StatusForbidden, Code: "/IWFND/CM_CONSUMER/101", Message: "The user may not call the service"}
}

// NodeInactive is the page of an inactive ICF node.
func NodeInactive() *Fault {
	return &Fault{Status: http.StatusForbidden, Message: "Service cannot be reached", Format: AsHTML}
}

// UnknownSegment answers a path that the service does not have.
func UnknownSegment() *Fault {
	return &Fault{Status: http.StatusNotFound, Code: "005056A509B11EE1B9A8FEC11C21D78E", Message: "The path names no resource"}
}

// PackageGone is RSODP_ODATA/012.
func PackageGone() *Fault {
	return &Fault{Status: http.StatusBadRequest, Code: "RSODP_ODATA/012", Message: "RODPS_REPL_ODP_FETCH_XML failed"}
}

// OpenFailed is RSODP_ODATA/013. Its real status is not known.
func OpenFailed() *Fault {
	return &Fault{Status: http.StatusBadRequest, Code: "RSODP_ODATA/013", Message: "RODPS_REPL_ODP_OPEN failed"}
}

// NotImplemented is /IWBEP/CM_MGW_RT/021.
func NotImplemented() *Fault {
	return &Fault{Status: http.StatusNotImplemented, Code: "/IWBEP/CM_MGW_RT/021", Message: "The method is not implemented",
		Details: []string{"/IWBEP/CX_MGW_NOT_IMPL_EXC"}}
}

// Unsupported answers a query option that ODP does not have.
func Unsupported(what string) *Fault {
	f := badRequest("Not supported: %s", what)
	f.Details = []string{"CX_RSODP_ODATA_TECH_EXCEPTION"}
	return f
}

// HTTPError is a page without a code, as a server timeout or a proxy gives.
func HTTPError(status int) *Fault {
	return &Fault{Status: status, Message: http.StatusText(status), Format: AsHTML}
}

// badRequest has a code of the fake's own, since SAP's are not known and no client may rely on one.
func badRequest(format string, args ...any) *Fault {
	return &Fault{Status: http.StatusBadRequest, Code: "ZFAKE/400", Message: fmt.Sprintf(format, args...)}
}

// fail renders a fault.
func (c *call) fail(f *Fault) reply {
	message := f.Message
	if c.options.EchoRequest {
		name, password, _ := c.http.BasicAuth()
		message += fmt.Sprintf(" (GET %s by %s:%s with %v)", c.URL, name, password, c.Header)
	}
	format := cmp.Or(f.Format, c.options.ErrorFormat)
	if format == AsRequested && c.json {
		format = AsJSON
	}
	id, stamp := digest(c.URL, c.Time), c.Time.Format("20060102150405.0000000")
	var r reply
	switch {
	case f.Body != "":
		r = document(http.DetectContentType([]byte(f.Body)), f.Body)
	case format == AsEmpty:
	case format == AsHTML:
		r = document("text/html; charset=utf-8", "<!DOCTYPE html><html><head><title>SAP NetWeaver</title></head><body><h1>"+
			escapeXML(message)+"</h1></body></html>")
	case format == AsJSON:
		r = document(jsonType, f.json(message, id, stamp))
	default:
		r = document(xmlType, f.xml(message, id, stamp))
	}
	r.status, r.header = f.Status, maps.Clone(f.Header)
	return r
}

func (f *Fault) json(message, id, stamp string) string {
	var details []string
	for _, code := range f.Details {
		details = append(details, fmt.Sprintf(`{"code":%s,"message":%s,"propertyref":"","severity":"error","target":""}`,
			quoteJSON(code), quoteJSON(message)))
	}
	return fmt.Sprintf(`{"error":{"code":%s,"message":{"lang":"en","value":%s},"innererror":{"transactionid":%q,"timestamp":%q,"errordetails":[%s]}}}`,
		quoteJSON(f.Code), quoteJSON(message), id, stamp, strings.Join(details, ","))
}

func (f *Fault) xml(message, id, stamp string) string {
	var details strings.Builder
	for _, code := range f.Details {
		fmt.Fprintf(&details, `<errordetail><code>%s</code><message>%s</message><propertyref/><severity>error</severity></errordetail>`,
			escapeXML(code), escapeXML(message))
	}
	return fmt.Sprintf(xmlDeclaration+`<error xmlns=%q><code>%s</code><message xml:lang="en">%s</message><innererror>`+
		`<transactionid>%s</transactionid><timestamp>%s</timestamp><errordetails>%s</errordetails></innererror></error>`,
		metadataNamespace, escapeXML(f.Code), escapeXML(message), id, stamp, details.String())
}

func document(contentType, text string) reply {
	return reply{status: http.StatusOK, contentType: contentType, body: func(w *bufio.Writer) { _, _ = w.WriteString(text) }}
}
