package tenant

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

var (
	firstNames = []string{"Ada", "Björn", "Chloé", "Dmitri", "Elif", "Farid", "Greta", "Hiro", "Inès", "João", "Kwame", "美玲"}
	lastNames  = []string{"Andersen", "Bianchi", "Çelik", "Dubois", "García", "Kowalska", "Müller", "Nguyen", "O'Neill", "Sato"}
	places     = [][2]string{{"Köln", "DE"}, {"Lyon", "FR"}, {"Utrecht", "NL"}, {"Porto", "PT"}, {"Kraków", "PL"}, {"Cork", "IE"}}
	plans      = []string{"free", "free", "plus", "family"}
)

// person is what the rows about one generated person share.
type person struct {
	rng                     *rand.Rand
	uid, email, first, last string
	lite                    bool
	created                 time.Time
	updated, lastLogin      time.Time // zero for never
}

func (t *Tenant) newPerson(uid string) *person {
	t.serial++
	rng := rand.New(rand.NewPCG(t.opts.Seed, hash(t.serial)))
	generated := hexID(t.opts.Seed, "person", t.serial)
	if rng.IntN(8) == 0 {
		generated = "_guid_" + generated[:10] + "+" + generated[10:20] + "/" + generated[20:] + "="
	}
	return &person{
		rng:   rng,
		uid:   cmp.Or(uid, generated),
		email: fmt.Sprintf("person%d@example.com", t.serial),
		first: pick(rng, firstNames),
		last:  pick(rng, lastNames),
	}
}

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

// dates is a date field and its Timestamp twin, or nothing for the zero time.
func dates(name string, at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return `"` + name + `":"` + iso(at) + `","` + name + `Timestamp":` + millis(at) + ","
}

func (p *person) account() *row {
	place, since := pick(p.rng, places), iso(p.created)
	lastLogin := cmp.Or(dates("lastLogin", p.lastLogin), `"lastLogin":"0001-01-01T00:00:00Z","lastLoginTimestamp":0,`)
	var b strings.Builder
	fmt.Fprintf(&b, `{"UID":%s,%s%s%s%s"isActive":%t,"isRegistered":true,"isVerified":true,"loginProvider":"site","socialProviders":"site,google","iRank":0,`,
		quote(p.uid), dates("created", p.created), dates("registered", p.created), dates("lastUpdated", p.updated), lastLogin, p.rng.IntN(20) > 0)
	fmt.Fprintf(&b, `"profile":{"firstName":"%s","lastName":"%s","email":"%s","city":"%s","country":"%s","birthYear":%d},`,
		p.first, p.last, p.email, place[0], place[1], 1940+p.rng.IntN(40))
	// The card number is past 2^53 and the balance ends in a zero: a float would change both.
	fmt.Fprintf(&b, `"data":{"revision":0,"plan":"%s","loyalty":{"card":%d,"balance":%d.50},"note":"Ring \"twice\"\nthen wait"},`,
		pick(p.rng, plans), 1<<60+p.rng.Int64N(1<<50), p.rng.IntN(500))
	fmt.Fprintf(&b, `"preferences":{"terms":{"shop":{"isConsentGranted":true,"docVersion":2.0,"lastConsentModified":"%s"}}},`, since)
	fmt.Fprintf(&b, `"emails":{"verified":["%s"],"unverified":[]},"loginIDs":{"emails":["%[1]s"],"unverifiedEmails":[]},`, p.email)
	fmt.Fprintf(&b, `"identities":[{"provider":"google","providerUID":"%d","providerUIDSig":"%s-sig","isLoginIdentity":true,`+
		`"providerSessions":{"google":{"authToken":"%[2]s-social"}}}],`, p.rng.Uint32(), Planted)
	fmt.Fprintf(&b, `"password":{"hash":"%s-hash","hashSettings":{"algorithm":"pbkdf2","rounds":3000,"salt":"%[1]s-salt"}},`+
		`"UIDSignature":"%[1]s-uid-sig","signatureTimestamp":"%d"}`, Planted, p.created.Unix())
	return newRow(strings.Clone(b.String())) // without the builder's spare room
}

func (p *person) emailAccount() *row {
	uid := ""
	if !p.lite {
		uid = `"UID":` + quote(p.uid) + ","
	}
	return newRow(fmt.Sprintf(`{"email":%s,%s"channel":"email","token":"%s-unsubscribe","hasFullAccount":%t,"hasLiteAccount":%t,%s%s`+
		`"profile":{"email":%[1]s,"firstName":"%[8]s"},"data":{"revision":0},"subscriptions":{"weekly.digest":{"email":{"isSubscribed":%t,`+
		`"tags":["web"],"lastUpdatedSubscriptionState":%q,"doubleOptIn":{"status":"Confirmed"}}}}}`,
		quote(p.email), uid, Planted, !p.lite, p.lite, dates("created", p.created), dates("lastUpdated", p.updated),
		p.first, p.rng.IntN(3) > 0, iso(p.created)))
}

func communication(uid, topic, channel, status string, at time.Time) *row {
	return newRow(fmt.Sprintf(`{"UID":%s,"topicId":%s,"channelId":%s,"status":%s,"timestamp":%q}`,
		quote(uid), quote(topic), quote(channel), quote(status), iso(at)))
}

func object(oid, uid, data string, at time.Time) *row {
	if uid != "" {
		uid = `"UID":` + quote(uid) + ","
	}
	return newRow(fmt.Sprintf(`{"oid":%s,%s"data":%s,"created":%d,"createdTime":%q,"lastUpdated":%[4]d,"lastUpdatedTime":%[5]q}`,
		quote(oid), uid, data, at.UnixMilli(), iso(at)))
}
