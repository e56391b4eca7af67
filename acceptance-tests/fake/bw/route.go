package bw

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// parameter is one part of a query: its decoded name, and the whole part as sent.
type parameter struct{ name, sent string }

// parse reads the query and the headers. It reads on past a mistake, so that the logon sees sap-client.
func (c *call) parse() (fault *Fault) {
	c.Query = map[string]string{}
	for part := range strings.SplitSeq(c.http.URL.RawQuery, "&") {
		if part == "" {
			continue
		}
		// Path rules, because Gateway does not read + as a space.
		rawName, rawValue, _ := strings.Cut(part, "=")
		name, nameErr := url.PathUnescape(rawName)
		value, valueErr := url.PathUnescape(rawValue)
		if nameErr != nil || valueErr != nil || strings.ContainsFunc(part, func(r rune) bool { return r <= ' ' || r > '~' }) {
			fault = badRequest("Malformed URI at %q", part)
		} else if _, doubled := c.Query[name]; doubled {
			fault = badRequest("The parameter %s occurs twice", name)
		}
		c.Query[name] = value
		c.params = append(c.params, parameter{name, part})
	}
	format, named := c.Query["$format"]
	c.json = format == "json" || !named && strings.Contains(c.Header.Get("Accept"), "application/json")
	if named && !slices.Contains([]string{"json", "atom", "xml"}, format) {
		fault = badRequest("Unknown $format %q", format)
	}
	for preference := range strings.SplitSeq(strings.Join(c.Header.Values("Prefer"), ","), ",") {
		switch name, value, _ := strings.Cut(strings.TrimSpace(preference), "="); name {
		case "odata.track-changes":
			c.Tracked = true
		case "odata.maxpagesize":
			if n, err := strconv.Atoi(value); err == nil && n > 0 {
				c.pageSize = n
			}
		}
	}
	return fault
}

// allow refuses every system query option but $format and the named ones.
func (c *call) allow(names ...string) *Fault {
	for _, p := range c.params {
		if strings.IndexAny(p.name, "$!") == 0 && p.name != "$format" && !slices.Contains(names, p.name) {
			return Unsupported(p.name)
		}
	}
	return nil
}

var (
	servicePath  = regexp.MustCompile(`^/sap/opu/odata/([^/]+)/([^/;]+)(?:;v=(\d{1,4}))?(?:/(.*))?$`)
	changesAfter = regexp.MustCompile(`^([^(]+)\((?:DeltaToken=)?'([^']+)'\)/ChangesAfter$`)
	deltaToken   = regexp.MustCompile(`^(?:'(D\d{14}_\d{9})'|(D\d{14}_\d{9}))$`)
)

// route finds what the path names.
func (s *System) route(c *call) *Fault {
	m := servicePath.FindStringSubmatch(c.http.URL.Path)
	if m == nil {
		return HTTPError(http.StatusNotFound)
	}
	if c.http.Method != http.MethodGet {
		return HTTPError(http.StatusMethodNotAllowed)
	}
	version, _ := strconv.Atoi(m[3])
	c.Service, c.resource = m[2], m[4]
	root := Service{Namespace: m[1], Name: m[2], Version: version}.Root()
	if root == (Service{Namespace: "IWFND", Name: "CATALOGSERVICE", Version: 2}).Root() {
		c.Kind, c.root = CatalogRequest, catalogRoot
		return nil
	}
	if c.service = s.byRoot[root]; c.service == nil {
		return UnknownService()
	}
	c.root = root
	fault := c.routeResource()
	if c.service.Fault != nil {
		broken := *c.service.Fault
		broken.Late = false
		return &broken
	}
	return fault
}

func (c *call) routeResource() *Fault {
	name, token := c.resource, c.Query["!deltatoken"]
	navigation := changesAfter.FindStringSubmatch(name)
	switch {
	case name == "":
		return nil
	case name == "$metadata":
		c.Kind = MetadataRequest
		return nil
	case slices.Contains(c.service.Sets, name):
		return NotImplemented()
	}
	for _, p := range c.service.odps {
		switch {
		case name == p.set:
			c.Kind = DataRequest
		case p.noDelta:
			continue
		case navigation != nil && navigation[1] == p.DeltaSet:
			c.Kind, token = DataRequest, navigation[2]
		case name == p.DeltaSet:
			c.Kind = DeltaLinksRequest
		case name == p.SubscribedFunction:
			c.Kind = SubscribedRequest
		case name == p.TerminateFunction:
			c.Kind = TerminateRequest
		default:
			continue
		}
		c.odp, c.Set = p, p.set
		if c.Kind == DataRequest {
			return c.routePackage(token)
		}
		return nil
	}
	return UnknownSegment()
}

func (c *call) routePackage(token string) *Fault {
	c.Package = 1
	if _, sent := c.Query["!deltatoken"]; sent || token != "" {
		m := deltaToken.FindStringSubmatch(token)
		if m == nil || c.odp.noDelta {
			return badRequest("Invalid delta token %q", token)
		}
		c.DeltaToken = m[1] + m[2]
	}
	if skip, sent := c.Query["$skiptoken"]; sent {
		if c.continued = c.odp.positions[skip]; c.continued == nil {
			return PackageGone()
		}
		c.Package, c.DeltaToken = c.continued.number, c.continued.from
	}
	return nil
}

// link points at a resource of the call's service. It repeats the call's parameters, except for tokens.
func (c *call) link(resource, last string) string {
	var query []string
	for _, p := range c.params {
		continuesDelta := p.name == "!deltatoken" && strings.HasPrefix(last, "$skiptoken")
		if !c.options.BareLinks && p.name != "$skiptoken" && (p.name != "!deltatoken" || continuesDelta) {
			query = append(query, p.sent)
		}
	}
	link := resource + "?" + strings.Join(append(query, last), "&")
	switch c.options.Links {
	case LinkRelative:
		return link
	case LinkPath:
		return c.root + "/" + link
	default:
		return ForeignHost + c.root + "/" + link
	}
}

// pageOf cuts a list by a $skiptoken that is an offset, and returns the link to the rest.
func pageOf[T any](c *call, all []T, size int) (page []T, next string, fault *Fault) {
	start := 0
	if text, sent := c.Query["$skiptoken"]; sent {
		var err error
		if start, err = strconv.Atoi(text); err != nil || start < 0 || start > len(all) {
			return nil, "", badRequest("Invalid $skiptoken %q", text)
		}
	}
	if size == 0 || start+size >= len(all) {
		return all[start:], "", nil
	}
	return all[start : start+size], c.link(c.resource, "$skiptoken="+strconv.Itoa(start+size)), nil
}
