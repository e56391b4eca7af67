package odata

import (
	"net/url"
	"strings"
	"testing"
)

const (
	service = "/sap/opu/odata/sap/Z_SRV"
	origin  = "https://bw.invalid:44300"
)

// follow returns the address that is asked for after a package with the given link.
func follow(text string) string {
	c := &Client{Settings: Settings{Base: &url.URL{Scheme: "https", Host: "bw.invalid:44300", Path: "/proxy"}, Client: "100"}}
	own := under(service, "Set").with("$filter", "A eq 'x+y'")
	return c.address(own.resolve(service, text).withEscaped(own.params...))
}

func TestLinksInEveryForm(t *testing.T) {
	const (
		start = origin + "/proxy" + service + "/Set?sap-client=100&saml2=disabled&"
		own   = "$format=json&$filter=A%20eq%20%27x%2By%27"
		usual = start + "$skiptoken=7&" + own
	)
	for text, want := range map[string]string{
		"http://inner.invalid:50000" + service + "/Set?$skiptoken=7":          usual,
		"//u:p@inner.invalid/other/prefix" + service + "/Set?$skiptoken=7":    usual,
		service + "/Set?$skiptoken=7":                                         usual,
		"/proxy" + service + "/Set?$skiptoken=7":                              usual,
		" Set?$skiptoken=7#end":                                               usual,
		"./Set?%24skiptoken=7":                                                usual,
		"?$skiptoken=7":                                                       usual,
		"Set?sap-client=200&SAP-CLIENT=300&$skiptoken=7&&$skiptoken=7":        usual,
		"Set?$format=json&%24filter=A%20eq%20%27x%2By%27&$skiptoken=7":        start + own + "&$skiptoken=7",
		"Set?$skiptoken=a b+c%2F100%ü":                                        start + "$skiptoken=a%20b+c%2F100%25%C3%BC&" + own,
		"Links('D1')/ChangesAfter?$skiptoken=7":                               strings.Replace(usual, "/Set?", "/Links('D1')/ChangesAfter?", 1),
		"https://inner.invalid/SAP/OPU/odata/SAP/Z_SRV;v=0002/S?$skiptoken=7": strings.Replace(usual, service+"/Set", "/SAP/OPU/odata/SAP/Z_SRV;v=0002/S", 1),
	} {
		if got := follow(text); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestDeltaTokensInEveryQuoting(t *testing.T) {
	const token = "D20200826154617_000019000"
	for _, query := range []string{"!deltatoken='" + token + "'", "!deltatoken=" + token, "$format=json&%21deltatoken=%27" + token + "%27"} {
		if got := (link{}).resolve(service, "Set?"+query).token(); got != token {
			t.Errorf("%s has the token %q", query, got)
		}
	}
}

// Whatever a reply says, the next request goes to the configured host and client, with nothing doubled.
func FuzzLink(f *testing.F) {
	for _, seed := range []string{"", "Set?$skiptoken=1", "@other.invalid/", "//other.invalid", "https://other.invalid:1@x/?sap-client=2", "\\\\other.invalid",
		"../../../../../..", ".other.invalid", "/%zz?%=%&%24format=xml", "Set\r\nHost: other.invalid?a=\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		address := follow(text)
		u, err := url.Parse(address)
		if err != nil || !strings.HasPrefix(address, origin+"/proxy/") || u.Fragment != "" || strings.Contains(address, " ") {
			t.Fatalf("%q leads to %q, %v", text, address, err)
		}
		values := map[string]string{}
		for pair := range strings.SplitSeq(u.RawQuery, "&") {
			name, value, _ := strings.Cut(strings.ToLower(pair), "=")
			if _, doubled := values[name]; doubled {
				t.Fatalf("%s has %s twice", address, name)
			}
			values[name] = value
		}
		if values["sap-client"] != "100" {
			t.Fatalf("%s leaves the client", address)
		}
		if again := follow(address); strings.Contains(address, "/proxy/sap/opu/") && again != address {
			t.Fatalf("%s, given as a link, leads to %s", address, again)
		}
	})
}

func TestServiceNamesAndPaths(t *testing.T) {
	for typed, name := range map[string]string{
		"Z_SRV": "Z_SRV", "Z_SRV;v=0002": "Z_SRV;v=0002", "/ACME/Z_SRV": "/ACME/Z_SRV", service + "/": "Z_SRV",
		"https://inner.invalid" + service + "/$metadata?sap-client=1": "Z_SRV",
	} {
		if path := ServicePath(typed); !strings.HasPrefix(path, "/sap/opu/odata/") || ServiceName(path) != name {
			t.Errorf("%s has the path %s, want the name %s", typed, path, name)
		}
	}
}
