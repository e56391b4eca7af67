// Package streams turns a Customer Data Cloud site into Airbyte streams: their fields and keys,
// the windows in which they are read, and their state.
package streams

import (
	"context"
	"slices"

	"airbyte-sap/connectors/source-sap-customer-data-cloud/internal/gigya"
)

const (
	uid       = "UID"
	updatedAt = "lastUpdatedTimestamp"
	loginAt   = "lastLoginTimestamp"
	eventAt   = "event_timestamp"
)

// stream is one table of the warehouse. Only its listed fields are asked for and written, which
// is what keeps password hashes, signatures and the unsubscribe token out.
type stream struct {
	name   string
	table  gigya.Table
	key    []string
	cursor string
	fields []field
	read   func(*reading, context.Context) error
	// probe proves that the key may read the stream.
	probe func(*reading, context.Context) error
}

// dates returns SAP's pairs of an ISO string and its epoch milliseconds.
func dates(names ...string) []field {
	var pairs []field
	for _, name := range names {
		pairs = append(pairs, field{name: name, kind: instant}, field{name: name + "Timestamp", kind: millis})
	}
	return pairs
}

func of(k kind, names ...string) []field {
	fields := make([]field, len(names))
	for i, name := range names {
		fields[i] = field{name: name, kind: k}
	}
	return fields
}

// otherFields keeps what SAP adds to a table whose fields cannot be named.
var otherFields = []field{{name: "other_fields", kind: object, rest: true, secret: isSecretName, echoes: true}}

var accounts = stream{
	name: "accounts", table: gigya.Accounts, key: []string{uid}, cursor: updatedAt,
	read: (*reading).accounts, probe: (*reading).probeTable,
	fields: slices.Concat(
		of(text, uid),
		dates("created", "registered", "verified", "lastLogin", "lastUpdated", "oldestDataUpdated"),
		of(instant, "lockedUntil"),
		of(boolean, "isActive", "isRegistered", "isVerified", "isLockedOut"),
		of(text, "loginProvider", "socialProviders", "regSource", "phoneNumber", "tfaStatus", "dataCenter"),
		of(integer, "iRank"),
		of(object, "profile", "data", "preferences", "emails", "loginIDs", "lastLoginLocation", "rbaPolicy", "groups", "internal", "addresses"),
		of(objectOrText, "customIdentifiers"),
		[]field{{name: "identities", kind: array, secret: isIdentitySecret}, deletedAt},
	),
}

var emailAccounts = stream{
	name: "email_accounts", table: gigya.EmailAccounts, key: []string{"email"}, cursor: updatedAt,
	read: (*reading).emailAccounts, probe: (*reading).probeTable,
	fields: slices.Concat(
		of(text, "email", "channel", uid),
		dates("created", "lastUpdated"),
		of(boolean, "hasFullAccount", "hasLiteAccount"),
		of(object, "profile", "data", "subscriptions"),
	),
}

var communications = stream{
	name: "communications", table: gigya.Communications, key: []string{uid, "topicId", "channelId"},
	read: (*reading).everything, probe: (*reading).probeTable,
	fields: slices.Concat(of(text, uid, "topicId", "channelId", "status"), of(instant, "timestamp")),
}

var auditLog = stream{
	name: "audit_log", table: gigya.AuditLog, key: []string{"callID"}, cursor: eventAt,
	read: (*reading).auditLog, probe: (*reading).probeAudit,
	fields: slices.Concat(
		of(text, "callID"),
		[]field{
			{name: eventAt, kind: instant, from: []string{gigya.AuditTime}},
			{name: "apikey", kind: text, from: []string{"apikey", "apiKey"}}, // a warehouse would fold two such columns into one
		},
		of(text, "endpoint", "uid", "authType", "ip", "sourceIP", "XffFirstIp", "errCode"),
		[]field{
			{name: "userKey", kind: text, echoes: true},
			{name: "errMessage", kind: text, secret: isSecretName, echoes: true},
			{name: "errDetails", kind: text, secret: isSecretName, echoes: true},
			{name: "params", kind: objectOrText, secret: isSecretName, echoes: true},
			{name: "httpReq", kind: object, secret: isSecretName, echoes: true},
			{name: "userKeyDetails", kind: object},
			{name: "userAgent", kind: objectOrText},
		},
		otherFields,
	),
}

var consentStatements = stream{
	name: "consent_statements", key: []string{"id"},
	read: (*reading).consentStatements, probe: (*reading).probeConsents,
	fields: slices.Concat(
		[]field{{name: "id", kind: text, computed: true}},
		of(boolean, "isActive", "isMandatory", "enforceLocaleReconsent"),
		of(text, "defaultLang"),
		of(integer, "consentVaultRetentionPeriod"),
		of(array, "langs", "customData"),
		otherFields,
	),
}

var schemaFields = stream{
	name: "schema_fields", key: []string{"schema", "field"},
	read: (*reading).schemaFields, probe: (*reading).probeSchema,
	fields: slices.Concat(
		[]field{{name: "schema", kind: text, computed: true}, {name: "field", kind: text, computed: true}},
		of(text, "type", "writeAccess", "encrypt"),
		of(boolean, "required", "allowNull"),
		otherFields,
	),
}

const dataStorePrefix = "ds_"

func dataStore(typeName string) stream {
	return stream{
		name: dataStorePrefix + typeName, table: gigya.DataStore(typeName), key: []string{"oid", uid},
		read: (*reading).dataStore, probe: (*reading).probeDataStore,
		fields: slices.Concat(
			of(text, "oid", uid),
			of(millis, "created", "lastUpdated"), // unlike in accounts, the short names are the numbers
			of(instant, "createdTime", "lastUpdatedTime"),
			of(object, "data"),
			otherFields,
		),
	}
}
