package transport

import (
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"airbyte-sap/protocol/failure"
)

// ParseURL reads the address that a user typed as the setting key. Without a scheme it is HTTPS.
// Errors do not repeat the address, which might hold a password.
func ParseURL(key, text string) (*url.URL, error) {
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http":
		return nil, failure.Config("%s is not a web address", key).Fix("Write it as https://host or https://host:port.")
	case u.User != nil || strings.Contains(u.Path+u.Fragment, "@"):
		return nil, failure.Config("%s holds a user name or password", key).Fix("Remove them from it, and use the settings that are meant for them.")
	}
	u.Host, u.Fragment = strings.ToLower(u.Host), ""
	return u, nil
}

// Exposed reports whether a request to u would cross a network unencrypted.
func Exposed(u *url.URL) bool {
	addr, err := netip.ParseAddr(u.Hostname())
	loopback := u.Hostname() == "localhost" || err == nil && addr.IsLoopback()
	return u.Scheme != "https" && !loopback
}

var (
	pemBlock   = regexp.MustCompile(`(?s)(-----BEGIN [A-Z0-9 ]+-----)(.*?)(-----END [A-Z0-9 ]+-----)`)
	typedBreak = strings.NewReplacer(`\r`, " ", `\n`, " ")
)

// PEM restores the lines of pasted PEM text, whose breaks may have become CRLF, spaces or a literal \n.
func PEM(text string) []byte {
	var clean []byte
	for _, block := range pemBlock.FindAllStringSubmatch(typedBreak.Replace(text), -1) {
		clean = append(clean, block[1]+"\n"+strings.Join(strings.Fields(block[2]), "\n")+"\n"+block[3]+"\n"...)
	}
	return clean
}
