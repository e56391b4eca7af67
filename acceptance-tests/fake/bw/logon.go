package bw

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
)

const (
	sessionCookie = "SAP_SESSIONID_BWD_" + DemoClient
	contextCookie = "sap-usercontext"
)

type user struct {
	password string
	failures int
	locked   bool
}

// SetUser adds a user to DemoClient, or unlocks one and sets the password. Open sessions stay valid.
func (s *System) SetUser(name, password string) {
	defer s.lock()()
	s.users[strings.ToUpper(name)] = &user{password: password}
}

// Locked reports whether wrong passwords have locked the user.
func (s *System) Locked(name string) bool {
	defer s.lock()()
	u := s.users[strings.ToUpper(name)]
	return u != nil && u.locked
}

// EndSessions makes every session cookie invalid.
func (s *System) EndSessions() {
	defer s.lock()()
	clear(s.sessions)
}

// logon sets the call's user, or returns the rejection.
func (s *System) logon(c *call) *Fault {
	client := cmp.Or(c.Query["sap-client"], c.Header.Get("sap-client"),
		strings.TrimPrefix(c.cookie(contextCookie), "sap-client="), c.options.DefaultClient, "000")
	if c.User = s.sessions[c.cookie(sessionCookie)]; c.User != "" && client == DemoClient {
		return nil
	}
	c.User = ""
	if c.options.SAML && c.Query["saml2"] != "disabled" {
		return LogonFailed(RejectBareLogonPage)
	}
	name, password, sent := c.http.BasicAuth()
	if !sent {
		return LogonFailed(c.options.Rejection)
	}
	name = strings.ToUpper(name)
	if u := s.users[name]; u == nil || client != DemoClient || !u.accepts(password, cmp.Or(c.options.LockAfter, 5)) {
		s.stats.FailedLogons++
		return LogonFailed(c.options.Rejection)
	}
	c.User = name
	s.stats.Logons++
	if !c.options.NoSessions {
		id := digest(name, c.Time)
		s.sessions[id] = name
		c.header.Add("Set-Cookie", contextCookie+"=sap-client="+client+"; path=/")
		c.header.Add("Set-Cookie", sessionCookie+"="+id+"; path=/; HttpOnly")
	}
	return nil
}

func (u *user) accepts(password string, lockAfter int) bool {
	if u.locked || password != u.password {
		u.failures++
		u.locked = u.locked || u.failures >= lockAfter
		return false
	}
	u.failures = 0
	return true
}

func (c *call) cookie(name string) string {
	cookie, err := c.http.Cookie(name)
	if err != nil || c.options.NoSessions {
		return ""
	}
	return cookie.Value
}

// LogonFailed is the answer to a rejected password.
func LogonFailed(how Rejection) *Fault {
	f := &Fault{Status: http.StatusOK, Message: "Logon required", Format: AsHTML, Header: http.Header{}}
	switch how {
	case Reject401:
		f.Status = http.StatusUnauthorized
		f.Header.Set("WWW-Authenticate", `Basic realm="SAP NetWeaver Application Server [BWD/`+DemoClient+`]"`)
	case RejectLogonPage:
		f.Header.Set("sap-err-id", "ICFLOGONREQUIRED")
	}
	return f
}

// digest makes an identifier that looks random and is not.
func digest(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendln(nil, parts...))
	return fmt.Sprintf("%X", sum[:16])
}
