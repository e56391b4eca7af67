package tenant

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// DemoDataStoreType is the Data Store type that Populate fills.
const DemoDataStoreType = "wishlist"

const day = 24 * time.Hour

// Population describes a site's past.
type Population struct {
	Accounts int
	// AccountsOnly leaves the other sources empty. Otherwise they get, for every 10 accounts, about
	// 11 email accounts, 10 communications, 5 audit rows and 2 Data Store objects.
	AccountsOnly bool
	// Span is how far back accounts last changed; two years if zero. Audit rows go back at most
	// 330 days, and so are within the default retention.
	Span time.Duration
	// Skewed has a third of the accounts change within one minute, as in a bulk import, and most
	// of the others lately.
	Skewed bool
}

// Populate adds generated people whose history ends an hour ago, searchable at once. One in 7 never
// logged in, and one in 25 (the third, the 28th and so on) has no lastUpdatedTimestamp.
func (t *Tenant) Populate(pop Population) {
	t.mu.Lock()
	defer t.mu.Unlock()
	pop.Span = cmp.Or(pop.Span, 730*day)
	end := t.now().Add(-time.Hour)
	for _, tb := range t.tables {
		clear(tb.indexes) // sorting once is quicker than inserting each row
	}
	if !pop.AccountsOnly {
		t.table(DataStore(DemoDataStoreType))
	}
	for i := range pop.Accounts {
		p := t.newPerson("")
		changed := end.Add(-pop.age(p.rng))
		p.created = changed.Add(-upTo(p.rng, 365*day))
		if i%25 != 2 {
			p.updated = changed
		}
		if i%7 != 1 {
			p.lastLogin = changed.Add(-upTo(p.rng, changed.Sub(p.created)))
		}
		t.store(Accounts, p.account(), time.Time{})
		if !pop.AccountsOnly {
			t.surround(p, i, changed, end.Add(-upTo(p.rng, min(pop.Span, 330*day))))
		}
	}
}

// surround gives the ith person rows in the other sources.
func (t *Tenant) surround(p *person, i int, changed, audited time.Time) {
	put := func(source Source, r *row) { t.store(source, r, time.Time{}) }
	put(EmailAccounts, p.emailAccount())
	if i%2 == 0 {
		for _, channel := range []string{"Email", "SMS"} {
			put(Communications, communication(p.uid, "sales", channel, pick(p.rng, []string{"OptIn", "OptOut"}), changed))
		}
		put(AuditLog, t.auditRow(audited, []event{edit(p.uid), login(p.uid), registration(p.uid)}[i/2%3]))
	}
	if i%5 == 0 {
		owner := p.uid
		if i%10 == 5 {
			owner = ""
		}
		data := fmt.Sprintf(`{"title":"List of %s","items":[%d,%d]}`, p.first, p.rng.IntN(1000), p.rng.IntN(1000))
		put(DataStore(DemoDataStoreType), object(hexID("object", p.uid), owner, data, changed))
	}
	if i%10 == 0 {
		p.email, p.lite = "lite."+p.email, true
		put(EmailAccounts, p.emailAccount())
	}
}

func (pop Population) age(rng *rand.Rand) time.Duration {
	switch {
	case !pop.Skewed:
		return upTo(rng, pop.Span)
	case rng.IntN(3) == 0:
		return pop.Span/2 + upTo(rng, min(time.Minute, pop.Span/2))
	default:
		// Spread over an hour, or the curve would put every thirtieth account into its last millisecond.
		return time.Duration(math.Pow(rng.Float64(), 8)*float64(pop.Span)) + upTo(rng, min(time.Hour, pop.Span))
	}
}

func upTo(rng *rand.Rand, d time.Duration) time.Duration {
	return time.Duration(rng.Int64N(int64(d) + 1))
}
