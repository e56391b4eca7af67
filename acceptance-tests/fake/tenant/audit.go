package tenant

import (
	"cmp"
	"fmt"
	"strconv"
	"time"
)

// event is a call that the audit log records.
type event struct {
	endpoint string
	uid      string
	params   string // raw members
	errCode  int
	needsUID bool // params has the UID wherever else it is
}

func registration(uid string) event {
	return event{endpoint: "accounts.register", uid: uid, params: `"password":"` + Planted + `-password","regToken":"` + Planted + `-reg","finalizeRegistration":"true"`}
}

func login(uid string) event {
	return event{endpoint: "accounts.notifyLogin", uid: uid, params: `"targetEnv":"browser","providerSessions":{"google":{"authToken":"` + Planted + `-session"}},"login_token":"` + Planted + `-login"`}
}

func edit(uid string) event {
	return event{endpoint: "accounts.setAccountInfo", uid: uid, params: `"newPassword":"` + Planted + `-new","secret":"` + Planted + `-app","recovery":{"questions":[{"id":1,"secretAnswer":"` + Planted + `-answer"}]}`}
}

func deletion(uid string, errCode int) event {
	endpoints := []string{"accounts.deleteAccount", "socialize.deleteAccount"}
	return event{endpoint: endpoints[hash(uid)%2], uid: uid, params: `"format":"json"`, errCode: errCode}
}

func (t *Tenant) auditRow(at time.Time, e event) *row {
	o := t.opts
	t.serial++
	errCode, apiKey, ip, account := strconv.Itoa(e.errCode), "apikey", "ip", ""
	if !o.AuditNumericErrCode {
		errCode = quote(errCode)
	}
	if o.AuditCamelAPIKey {
		apiKey = "apiKey"
	}
	if o.AuditSourceIP {
		ip = "sourceIP"
	}
	if o.AuditAccountIn != InParams {
		account = `"uid":` + quote(e.uid) + ","
	}
	if o.AuditAccountIn != InUID || e.needsUID {
		e.params = `"UID":` + quote(e.uid) + "," + e.params
	}
	return newRow(fmt.Sprintf(`{"@timestamp":%q,"callID":%q,"endpoint":%q,"errCode":%s,"errMessage":%q,%s%q:%q,"userKey":"AConsoleUser",`+
		`%q:"192.0.2.%d","authType":"userKey","params":{%s},"httpReq":{"SDK":"js_latest","country":"NL"},`+
		`"userKeyDetails":{"name":"Support desk","emailDomain":"example.com"}}`,
		iso(at), hexID(o.Seed, "audit", t.serial), e.endpoint, errCode, cmp.Or(messages[e.errCode], "OK"), account,
		apiKey, o.APIKey, ip, 1+t.serial%254, e.params))
}
