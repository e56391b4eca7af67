package tenant

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// Demo is a populated site that takes the Demo credentials, with the delays and the silent logins
// of a real one.
func Demo(seed uint64, accounts int) *Tenant {
	t := New(Options{
		Seed:                  seed,
		IndexDelay:            time.Second,
		AuditDelay:            time.Minute,
		LoginKeepsLastUpdated: true,
		TrailingEmptyPage:     true,
	})
	t.Populate(Population{Accounts: accounts})
	return t
}

// DemoChange updates two accounts and an email account, logs one person in, deletes one and registers
// one. It says what it did, a line each, with no final line break. Advance the clock afterwards, so
// that the changes are older than a reader's safety lag.
func (t *Tenant) DemoChange() string {
	t.mu.Lock()
	uids, emails := t.keys(Accounts), t.keys(EmailAccounts)
	rng := rand.New(rand.NewPCG(t.opts.Seed, uint64(t.serial)))
	t.mu.Unlock()
	rng.Shuffle(len(uids), func(i, j int) { uids[i], uids[j] = uids[j], uids[i] })

	var lines []string
	for i, step := range []struct {
		did   string
		apply func(uid string) bool
	}{
		{"updated", t.Update},
		{"updated", t.Update},
		{"logged in to", t.Login},
		{"deleted", func(uid string) bool { return t.Delete(uid) }},
	} {
		if i < len(uids) && step.apply(uids[i]) {
			lines = append(lines, fmt.Sprintf("%s account %s", step.did, uids[i]))
		}
	}
	lines = append(lines, "created account "+t.Create(""))
	if len(emails) > 0 {
		email := pick(rng, emails)
		t.UpdateEmailAccount(email)
		lines = append(lines, "updated email account "+email)
	}
	return strings.Join(lines, "\n")
}
