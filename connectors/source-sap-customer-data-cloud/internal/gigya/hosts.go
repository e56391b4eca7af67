package gigya

import (
	"net/url"
	"strings"
)

var domains = map[string]string{
	"US1": "us1.gigya.com", "EU1": "eu1.gigya.com", "AU1": "au1.gigya.com",
	"EU2": "eu2.gigya.com", "CN1": "cn1.sapcdm.cn", "GLOBAL": "global.gigya.com",
}

// Hosts says where requests go.
type Hosts struct {
	DataCenter string
	MutualTLS  bool
	// Base replaces all of SAP's hosts if set.
	Base *url.URL
}

func (h Hosts) url(method string) string {
	if h.Base != nil {
		return h.Base.JoinPath(method).String()
	}
	namespace, _, _ := strings.Cut(method, ".")
	if h.MutualTLS {
		namespace = "mtls"
	}
	return "https://" + namespace + "." + domains[h.DataCenter] + "/" + method
}

// TokenURL is the usual address of the OAuth 2.0 token endpoint.
func (h Hosts) TokenURL() string {
	if h.Base != nil {
		return h.Base.JoinPath("oauth2", "token").String()
	}
	return "https://oauth2." + domains[h.DataCenter] + "/oauth2/token"
}
