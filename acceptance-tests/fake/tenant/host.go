package tenant

import (
	"net/url"
	"strings"
)

func (o *Options) domain() string {
	if strings.EqualFold(o.DataCenter, "CN1") {
		return "cn1.sapcdm.cn"
	}
	return strings.ToLower(o.DataCenter) + ".gigya.com"
}

// sapHost splits a host name of SAP's. Any other stands for a proxy, and no host rule applies to it.
func sapHost(host string) (namespace, domain string, ok bool) {
	name := strings.ToLower((&url.URL{Host: host}).Hostname())
	namespace, domain, _ = strings.Cut(name, ".")
	return namespace, domain, strings.HasSuffix(name, ".gigya.com") || strings.HasSuffix(name, ".sapcdm.cn")
}

func checkHost(c *call) reply {
	namespace, domain, ok := sapHost(c.Host)
	if !ok {
		return reply{}
	}
	if c.http.TLS == nil {
		return failure(codePlainHTTP, "")
	}
	home := c.opts.domain()
	if namespace == "mtls" && !c.opts.MTLSOnSiteDomain {
		home = strings.ToLower(c.opts.DataCenter) + ".gigya.com"
	}
	own, _, _ := strings.Cut(c.Method, ".")
	switch {
	case domain != home:
		return wrongDataCenter(c, "https://"+namespace+"."+home+"/"+c.Method)
	case namespace == "mtls" && c.Auth != AuthMTLS:
		return failure(codeUnknownUser, "This host takes a client certificate, and no other credential")
	case namespace == "mtls":
	case c.Auth == AuthMTLS:
		return failure(codeUnknownUser, "This host takes no client certificate")
	case namespace != own && (namespace != "accounts" || !c.opts.AccountsHostServesAll):
		return failure(codeDenied, "Invalid namespace or method")
	}
	return reply{}
}

func wrongDataCenter(c *call, location string) reply {
	out := failure(c.opts.WrongDataCenterCode, "")
	if out.code == codeOtherDataCenter {
		out.location = location
		out.members = []string{"apiDomain", quote(c.opts.domain()), "location", quote(location)}
	}
	return out
}
