package tenant

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

func (s Source) keyFields() []string {
	switch s {
	case Accounts, LiteAccounts:
		return []string{"UID"}
	case EmailAccounts:
		return []string{"email"}
	case Communications:
		return []string{"UID", "topicId", "channelId"}
	case AuditLog:
		return []string{"callID"}
	default:
		return []string{"oid", "UID"}
	}
}

func (s Source) key(r *row) string {
	var parts []string
	for _, field := range s.keyFields() {
		parts = append(parts, r.text(field))
	}
	return strings.Join(parts, "/")
}

// Put stores raw JSON rows exactly as given, searchable at once and with no trace in the audit log
// or the feed. A row replaces the one with its key, except in the audit log. With no rows it only
// makes a Data Store type exist.
func (t *Tenant) Put(source Source, rows ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.table(source)
	for _, raw := range rows {
		t.store(source, newRow(raw), time.Time{})
	}
}

// Remove deletes a row after the index delay, with no trace in the audit log or the feed.
func (t *Tenant) Remove(source Source, key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.erase(source, key)
}

func (t *Tenant) store(source Source, r *row, due time.Time) {
	tb, key := t.table(source), source.key(r)
	if strings.Trim(key, "/") == "" || source == AuditLog && tb.get(key) != nil {
		t.serial++
		key = fmt.Sprintf("%s#%d", key, t.serial)
	}
	tb.put(key, r, due)
}

// write stores a row as a live change does: search learns of it later.
func (t *Tenant) write(source Source, r *row) { t.store(source, r, t.due(source, source.key(r))) }

func (t *Tenant) erase(source Source, key string) { t.table(source).put(key, nil, t.due(source, key)) }

func (t *Tenant) due(source Source, key string) time.Time {
	now, delay := t.now(), t.opts.IndexDelay
	if source == AuditLog {
		delay = t.opts.AuditDelay
	}
	if t.opts.DelaysVary {
		delay = time.Duration(hash(t.opts.Seed, key, now.UnixMilli()) % uint64(delay+1))
	}
	return now.Add(delay)
}

// Keys lists, in order, the keys of the rows that exist, whatever search shows. A key of several
// fields is joined by "/": UID/topicId/channelId, or oid/UID. A row with no key, or an audit row
// with one already taken, gets a suffix such as "#7".
func (t *Tenant) Keys(source Source) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.keys(source)
}

func (t *Tenant) keys(source Source) []string {
	var keys []string
	if tb := t.tables[source]; tb != nil {
		for key, s := range tb.slots {
			if s.truth != nil {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return keys
}

// Rows is the raw JSON of the rows that exist, by key, secrets and all. It includes audit rows
// that are past their retention.
func (t *Tenant) Rows(source Source) map[string]string {
	t.mu.Lock()
	defer t.mu.Unlock()
	rows := map[string]string{}
	for _, key := range t.keys(source) {
		rows[key] = t.tables[source].get(key).raw
	}
	return rows
}

// PublicRows is Rows without the fields that must not leave SAP.
func (t *Tenant) PublicRows(source Source) map[string]string {
	rows := t.Rows(source)
	for key, raw := range rows {
		rows[key] = without(gjson.Parse(raw), nil, source.isSecret)
	}
	return rows
}

func (s Source) isSecret(path []string) bool {
	name := path[len(path)-1]
	switch {
	case s == LiteAccounts:
		return Accounts.isSecret(path)
	case len(path) == 1:
		return slices.Contains(secretFields[s], name)
	case s == Accounts && path[0] == "identities":
		return name == "providerUIDSig" || name == "providerSessions"
	case s == AuditLog && path[0] == "params":
		return slices.Contains([]string{"password", "newPassword", "secret", "secretAnswer", "providerSessions"}, name) ||
			strings.HasSuffix(strings.ToLower(name), "token")
	}
	return false
}

func without(v gjson.Result, path []string, drop func(path []string) bool) string {
	if v.Type != gjson.JSON {
		return v.Raw
	}
	var kept []string
	v.ForEach(func(name, item gjson.Result) bool {
		if v.IsArray() {
			kept = append(kept, without(item, path, drop))
		} else if inner := append(slices.Clip(path), name.Str); !drop(inner) {
			kept = append(kept, name.Raw+":"+without(item, inner, drop))
		}
		return true
	})
	return v.Raw[:1] + strings.Join(kept, ",") + v.Raw[len(v.Raw)-1:]
}
