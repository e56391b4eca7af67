package tenant

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// secretFields are the top-level fields that must not reach a warehouse.
var secretFields = map[Source][]string{
	Accounts:      {"password", "UIDSignature", "signatureTimestamp", "providerSessions"},
	EmailAccounts: {"token"},
}

// projection is what a search shows of each row.
type projection struct {
	selected []selection // nil for all
	hidden   []string
}

// selection is a field, whole if it has no parts.
type selection struct {
	name  string
	parts []selection
}

func newProjection(source Source, fields []string, opts *Options) projection {
	p := projection{hidden: opts.DeniedFields}
	if opts.OmitPassword {
		p.hidden = slices.Concat(p.hidden, []string{"password"})
	}
	if fields != nil && opts.LeakSecrets {
		fields = slices.Concat(fields, secretFields[source])
	}
	for _, field := range fields {
		p.selected = selectPath(p.selected, strings.Split(field, "."))
	}
	return p
}

func selectPath(list []selection, path []string) []selection {
	i := slices.IndexFunc(list, func(s selection) bool { return s.name == path[0] })
	switch {
	case i < 0 && len(path) == 1:
		return append(list, selection{name: path[0]})
	case i < 0:
		return append(list, selection{path[0], selectPath(nil, path[1:])})
	case len(path) == 1:
		list[i].parts = nil
	case list[i].parts != nil:
		list[i].parts = selectPath(list[i].parts, path[1:])
	}
	return list
}

func (p projection) appendRow(out []byte, r *row) []byte {
	if !r.isObject() || p.selected == nil && len(p.hidden) == 0 {
		return append(out, r.raw...)
	}
	out = append(out, '{')
	if p.selected == nil {
		for _, m := range r.members {
			if !slices.Contains(p.hidden, r.name(m)) {
				out = append(comma(out), r.raw[m.start:m.end]...)
			}
		}
	}
	for _, s := range p.selected {
		if value := narrow(r.field(s.name), s.parts); value != "" && !slices.Contains(p.hidden, s.name) {
			out = appendMember(out, s.name, value)
		}
	}
	return append(out, '}')
}

// narrow keeps the selected parts of a raw value, and is "" if it has none of them.
func narrow(raw string, parts []selection) string {
	if parts == nil {
		return raw
	}
	var kept []string
	switch v := gjson.Parse(raw); {
	case v.IsArray():
		for _, item := range v.Array() {
			if value := narrow(item.Raw, parts); value != "" {
				kept = append(kept, value)
			}
		}
	case v.IsObject():
		for _, s := range parts {
			if value := narrow(v.Get(gjson.Escape(s.name)).Raw, s.parts); value != "" {
				kept = append(kept, `"`+s.name+`":`+value)
			}
		}
	}
	if kept == nil {
		return ""
	}
	return raw[:1] + strings.Join(kept, ",") + raw[len(raw)-1:]
}

// comma separates the next item from the last, if the open object or array has one.
func comma(out []byte) []byte {
	if last := out[len(out)-1]; last == '{' || last == '[' {
		return out
	}
	return append(out, ',')
}

func appendMember(out []byte, name, value string) []byte {
	out = append(comma(out), '"')
	out = append(out, name...)
	out = append(out, '"', ':')
	return append(out, value...)
}
