package tenant

import (
	"bytes"
	"cmp"
	"html"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/tidwall/pretty"
)

const (
	codeOtherDataCenter = 301001
	codeBadRequest      = 400001
	codeMissing         = 400002
	codeBadValue        = 400006
	codeBadAPIKey       = 400093
	codeExpired         = 403002
	codeBadSignature    = 403003
	codeNonceReused     = 403004
	codeUnknownUser     = 403005
	codePlainHTTP       = 403006
	codeDenied          = 403007
	codeBadSecret       = 403010
	codeBadToken        = 403025
	codeRateLimit       = 403048
	codeTimeout         = 504001
)

var messages = map[int]string{
	codeOtherDataCenter: "Invalid data center",
	codeBadRequest:      "Invalid request format",
	codeMissing:         "Missing required parameter",
	codeBadValue:        "Invalid parameter value",
	codeBadAPIKey:       "Invalid ApiKey parameter",
	codeExpired:         "Request has expired",
	codeBadSignature:    "Invalid request signature",
	codeNonceReused:     "Duplicate nonce",
	codeUnknownUser:     "Unauthorized user",
	codePlainHTTP:       "Secret sent over HTTP",
	codeDenied:          "Permission denied",
	codeBadSecret:       "Invalid secret",
	codeBadToken:        "Invalid OAuth token",
	codeRateLimit:       "Rate limit exceeded",
	codeTimeout:         "Timeout",
}

// reply is an answer that can be rendered with no lock held.
type reply struct {
	code       int
	details    string
	status     int    // overrides the HTTP status; without a code, there is no body
	location   string // of a redirect
	hasResults bool
	rows       []*row
	projection projection
	members    []string // names and raw values in turn
}

func failure(code int, details string) reply { return reply{code: code, details: details} }

var (
	buffers     = sync.Pool{New: func() any { return new([]byte) }}
	compressors = sync.Pool{New: func() any {
		w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
		return w
	}}
)

func (r reply) statusCode() int { return cmp.Or(r.code/1000, http.StatusOK) }

func (r reply) write(w http.ResponseWriter, c *call, now time.Time) {
	header := w.Header()
	header.Set("Date", now.Format(http.TimeFormat))
	if c.opts.RetryAfter > 0 && (r.code == codeRateLimit || r.status == http.StatusTooManyRequests) {
		header.Set("Retry-After", strconv.Itoa(int(c.opts.RetryAfter.Seconds())))
	}
	if r.code == 0 && r.status != 0 {
		w.WriteHeader(r.status)
		return
	}
	status := http.StatusOK
	if c.Form.Get("httpStatusCodes") == "true" {
		status = max(status, r.statusCode()) // a final status cannot be 100
		if r.location != "" {
			header.Set("Location", r.location)
		}
	}

	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	*buffer = r.render((*buffer)[:0], c, now)
	body := *buffer
	if c.opts.Pretty {
		body = bytes.ReplaceAll(pretty.PrettyOptions(body, &pretty.Options{Indent: "  "}), []byte("\n"), []byte("\r\n"))
	}
	if c.opts.Gzip && strings.Contains(c.Header.Get("Accept-Encoding"), "gzip") {
		header.Set("Content-Encoding", "gzip")
		body = compress(body)
	}
	header.Set("Content-Type", "text/javascript; charset=utf-8")
	w.WriteHeader(cmp.Or(r.status, status))
	_, _ = w.Write(body) // a client may hang up
}

func compress(body []byte) []byte {
	var out bytes.Buffer
	w := compressors.Get().(*gzip.Writer)
	defer compressors.Put(w)
	w.Reset(&out)
	_, _ = w.Write(body) // writes to memory do not fail
	_ = w.Close()
	return out.Bytes()
}

func (r reply) render(out []byte, c *call, now time.Time) []byte {
	out = append(out, '{')
	if !c.opts.EnvelopeLast {
		out = r.appendEnvelope(out, c, now)
	}
	if r.hasResults {
		out = appendMember(out, "results", "[")
		for _, row := range r.rows {
			out = r.projection.appendRow(comma(out), row)
		}
		out = append(out, ']')
	}
	for pair := range slices.Chunk(r.members, 2) {
		out = appendMember(out, pair[0], pair[1])
	}
	if c.opts.EnvelopeLast {
		out = r.appendEnvelope(out, c, now)
	}
	return append(out, '}')
}

func (r reply) appendEnvelope(out []byte, c *call, now time.Time) []byte {
	reason := http.StatusText(r.statusCode())
	out = appendMember(out, "callId", quote(hexID("call", c.id())))
	out = appendMember(out, "errorCode", strconv.Itoa(r.code))
	if r.code != 0 {
		out = appendMember(out, "errorMessage", quote(cmp.Or(messages[r.code], reason)))
		if c.opts.EchoInput {
			r.details = strings.TrimSpace(r.details + " " + echo(c))
		}
		if r.details != "" {
			out = appendMember(out, "errorDetails", quote(r.details))
		}
	}
	if !c.opts.OmitAPIVersion {
		out = appendMember(out, "apiVersion", "2")
	}
	out = appendMember(out, "statusCode", strconv.Itoa(r.statusCode()))
	out = appendMember(out, "statusReason", quote(reason))
	if c.Form.Has("context") {
		out = appendMember(out, "context", quote(c.Form.Get("context")))
	}
	return appendMember(out, "time", quote(iso(now)))
}

func echo(c *call) string {
	var input []string
	for _, name := range slices.Sorted(maps.Keys(c.Form)) {
		input = append(input, name+"='"+c.Form.Get(name)+"'")
	}
	if auth := c.Header.Get("Authorization"); auth != "" {
		input = append(input, "Authorization='"+auth+"'")
	}
	return html.EscapeString("Input: " + strings.Join(input, ", "))
}
