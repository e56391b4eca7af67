package odata

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
)

// link is a place on the configured system. It has no host, so no reply can send the password elsewhere.
type link struct {
	path   string // from /sap/ on, escaped
	params []param
}

// param keeps its value escaped, since SAP's tokens are opaque.
type param struct{ name, value string }

const (
	skipToken  = "$skiptoken"
	deltaToken = "!deltatoken"
)

// with adds a parameter that the link lacks. SAP refuses one that comes twice.
func (l link) with(name, value string) link {
	if value == "" {
		return l
	}
	// A plus is not a space to SAP.
	return l.withEscaped(param{name, strings.ReplaceAll(url.QueryEscape(value), "+", "%20")})
}

func (l link) withEscaped(params ...param) link {
	for _, p := range params {
		if _, has := l.param(p.name); !has {
			l.params = append(slices.Clip(l.params), p)
		}
	}
	return l
}

func (l link) param(name string) (value string, has bool) {
	for _, p := range l.params {
		if strings.EqualFold(p.name, name) {
			value, _ = url.PathUnescape(p.value) // escape has left no lone percent sign
			return value, true
		}
	}
	return "", false
}

// token returns the link's delta token, whether it is bare or in quotes.
func (l link) token() string {
	value, _ := l.param(deltaToken)
	return strings.Trim(value, "'")
}

// resolve reads a link that SAP gave in the reply to l. It may be absolute with any host, begin
// at the root, or be relative to the service.
func (l link) resolve(service, text string) link {
	text, _, _ = strings.Cut(strings.TrimSpace(text), "#")
	target, query, _ := strings.Cut(text, "?")
	next := link{path: l.path}
	if root := strings.Index(strings.ToLower(escape(target)), "/sap/opu/"); root >= 0 {
		next.path = escape(target)[root:]
	} else if _, address, isAbsolute := strings.Cut(target, "//"); isAbsolute {
		_, rest, _ := strings.Cut(address, "/")
		next.path = "/" + escape(rest)
	} else if strings.HasPrefix(target, "/") {
		next.path = escape(target)
	} else if target != "" {
		next.path = path.Join(service, escape(target))
	}
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(escape(pair), "=")
		if name, _ = url.PathUnescape(name); name != "" {
			next = next.withEscaped(param{name, value})
		}
	}
	return next
}

// escape percent-encodes what cannot stand in a URL, and leaves alone what is encoded already.
func escape(text string) string {
	var b strings.Builder
	for i := range len(text) {
		c := text[i]
		_, badEscape := url.PathUnescape(text[i:min(i+3, len(text))])
		if c <= ' ' || c > '~' || strings.IndexByte("\"<>\\^`{|}#?[]", c) >= 0 || c == '%' && badEscape != nil {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

var nameEscapes = strings.NewReplacer("%24", "$", "%21", "!", "+", "%20")

// address puts a link on the configured host, in the configured client.
func (c *Client) address(l link) string {
	// saml2=disabled keeps a system with single sign-on from answering with its logon page.
	all := link{}.with("sap-client", c.Client).with("sap-language", c.Language).with("saml2", "disabled")
	var query []string
	for _, p := range all.withEscaped(l.params...).params {
		query = append(query, nameEscapes.Replace(url.QueryEscape(p.name))+"="+p.value)
	}
	return c.Base.Scheme + "://" + c.Base.Host + strings.TrimSuffix(c.Base.EscapedPath(), "/") + l.path + "?" + strings.Join(query, "&")
}

// under is the link to something in a service, as JSON.
func under(service, name string) link {
	return link{path: service + "/" + url.PathEscape(name), params: []param{{"$format", "json"}}}
}
