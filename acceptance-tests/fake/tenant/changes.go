package tenant

import (
	"strconv"

	"github.com/tidwall/gjson"
)

// Create registers a generated person, with an email account, and returns the UID. A blank UID is
// made up; one that was deleted is re-created; one that exists is left alone.
func (t *Tenant) Create(uid string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.table(Accounts).get(uid) != nil {
		return uid
	}
	now := t.now()
	p := t.newPerson(uid)
	p.created, p.updated = now, now
	t.write(Accounts, p.account())
	t.write(EmailAccounts, p.emailAccount())
	t.write(AuditLog, t.auditRow(now, registration(p.uid)))
	t.publish(p.uid, "upsert")
	return p.uid
}

// change applies a change to an account, and is false if there is no such account.
func (t *Tenant) change(uid string, apply func(account *row)) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	account := t.table(Accounts).get(uid)
	if account != nil {
		apply(account)
	}
	return account != nil
}

// Update raises an account's data.revision by one. Like the other changes of an account, it is
// false, and does nothing, if there is no such account.
func (t *Tenant) Update(uid string) bool {
	return t.change(uid, func(account *row) { t.update(uid, revised(account)) })
}

// Set updates an account by setting a top-level field to a raw JSON value.
func (t *Tenant) Set(uid, field, raw string) bool {
	return t.change(uid, func(account *row) { t.update(uid, account.with(field, raw)) })
}

func (t *Tenant) update(uid string, account *row) {
	now := t.now()
	t.write(Accounts, account.stamped("lastUpdated", now))
	t.write(AuditLog, t.auditRow(now, edit(uid)))
	t.publish(uid, "upsert")
}

func revised(r *row) *row {
	data := newRow(r.field("data"))
	revision := gjson.Parse(data.field("revision")).Int() + 1
	return r.with("data", data.with("revision", strconv.FormatInt(revision, 10)).raw)
}

// Login moves an account's lastLoginTimestamp.
func (t *Tenant) Login(uid string) bool {
	return t.change(uid, func(account *row) {
		now := t.now()
		account = account.stamped("lastLogin", now)
		if !t.opts.LoginKeepsLastUpdated {
			account = account.stamped("lastUpdated", now)
		}
		t.write(Accounts, account)
		t.write(AuditLog, t.auditRow(now, login(uid)))
		t.publish(uid, "login")
	})
}

// Delete removes an account and its communications. Its email account stays, as a lite one.
func (t *Tenant) Delete(uid string, misses ...Miss) bool {
	return t.change(uid, func(account *row) {
		now := t.now()
		t.erase(Accounts, uid)
		for key, s := range t.table(Communications).slots {
			if s.truth != nil && s.truth.text("UID") == uid {
				t.erase(Communications, key)
			}
		}
		if lite := t.table(EmailAccounts).get(gjson.Get(account.raw, "profile.email").Str); lite != nil {
			t.write(EmailAccounts, lite.with("hasFullAccount", "false", "hasLiteAccount", "true").stamped("lastUpdated", now))
		}
		if !t.misses(MissAudit, misses) {
			t.write(AuditLog, t.auditRow(now, deletion(uid, 0)))
		}
		if !t.misses(MissFeed, misses) {
			t.publish(uid, "delete")
		}
	})
}

// FailDelete logs a deletion that was refused. The account stays.
func (t *Tenant) FailDelete(uid string) bool {
	return t.change(uid, func(*row) { t.write(AuditLog, t.auditRow(t.now(), deletion(uid, codeDenied))) })
}

// Rename gives an account another UID. It is also false if that one is taken.
func (t *Tenant) Rename(uid, to string, misses ...Miss) bool {
	renamed := false
	t.change(uid, func(account *row) {
		if renamed = t.table(Accounts).get(to) == nil; !renamed {
			return
		}
		now := t.now()
		account = account.with("UID", quote(to))
		if !t.opts.RenameKeepsLastUpdated {
			account = account.stamped("lastUpdated", now)
		}
		t.erase(Accounts, uid)
		t.write(Accounts, account)
		if !t.misses(MissAudit, misses) {
			t.write(AuditLog, t.auditRow(now, event{endpoint: "socialize.setUID", uid: uid, params: `"siteUID":` + quote(to), needsUID: true}))
		}
		if !t.misses(MissFeed, misses) {
			if t.opts.FeedRenameOperation != "" {
				t.publish(uid, t.opts.FeedRenameOperation)
			}
			t.publish(to, "upsert")
		}
	})
	return renamed
}

func (t *Tenant) misses(place Miss, more []Miss) bool {
	all := t.opts.Misses
	for _, miss := range more {
		all |= miss
	}
	return all&place != 0
}

// UpdateEmailAccount raises an email account's data.revision, or creates a lite one.
func (t *Tenant) UpdateEmailAccount(email string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.now()
	if existing := t.table(EmailAccounts).get(email); existing != nil {
		t.write(EmailAccounts, revised(existing).stamped("lastUpdated", now))
		return
	}
	p := t.newPerson("")
	p.email, p.lite, p.created, p.updated = email, true, now, now
	t.write(EmailAccounts, p.emailAccount())
}

// SetCommunication records a choice, whose status is OptIn or OptOut.
func (t *Tenant) SetCommunication(uid, topic, channel, status string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.write(Communications, communication(uid, topic, channel, status, t.now()))
}

// SetObject creates or replaces a Data Store object. The UID may be blank; data is raw JSON.
func (t *Tenant) SetObject(dataType, oid, uid, data string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	source := DataStore(dataType)
	next := object(oid, uid, data, t.now())
	if old := t.table(source).get(source.key(next)); old != nil && old.field("created") != "" && old.field("createdTime") != "" {
		next = next.with("created", old.field("created"), "createdTime", old.field("createdTime"))
	}
	t.write(source, next)
}
