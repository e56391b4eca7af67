package bw

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
)

const (
	jsonType          = "application/json; charset=utf-8"
	xmlType           = "application/xml; charset=utf-8"
	xmlDeclaration    = `<?xml version="1.0" encoding="utf-8"?>`
	dataNamespace     = "http://schemas.microsoft.com/ado/2007/08/dataservices"
	metadataNamespace = dataNamespace + "/metadata"
)

// feed is one page of an entity set.
type feed struct {
	set, entityType string
	key, columns    []*column
	records         []*record
	count           string // for $inlinecount
	next, delta     string
}

// render streams the feed in the format that was asked for.
func (c *call) render(f feed) reply {
	if c.json {
		return reply{status: http.StatusOK, contentType: jsonType, body: func(w *bufio.Writer) { f.writeJSON(w, c) }}
	}
	return reply{status: http.StatusOK, contentType: "application/atom+xml;type=feed; charset=utf-8",
		body: func(w *bufio.Writer) { f.writeAtom(w, c) }}
}

func (f *feed) appendURI(b []byte, root string, r *record) []byte {
	b = append(append(append(append(append(b, ForeignHost...), root...), '/'), f.set...), '(')
	for i, column := range f.key {
		if i > 0 {
			b = append(b, ',')
		}
		if len(f.key) > 1 {
			b = append(append(b, column.Name...), '=')
		}
		b = column.appendLiteral(b, column.of(r))
	}
	return append(b, ')')
}

func (f *feed) writeJSON(w *bufio.Writer, c *call) {
	fmt.Fprint(w, `{"d":{`)
	if f.count != "" {
		fmt.Fprintf(w, `"__count":%q,`, f.count)
	}
	fmt.Fprint(w, `"results":[`)
	var b, uri []byte
	for i, r := range f.records {
		if b = b[:0]; i > 0 {
			b = append(b, ',')
		}
		uri = f.appendURI(uri[:0], c.root, r)
		b = append(append(b, `{"__metadata":{"id":"`...), uri...)
		b = append(append(b, `","uri":"`...), uri...)
		b = append(appendString(append(b, `","type":`...), f.entityType), '}')
		for _, column := range f.columns {
			b = append(appendString(append(b, ','), column.Name), ':')
			b = column.appendJSON(b, column.of(r), &c.options)
		}
		b = append(b, '}')
		if _, err := w.Write(b); err != nil {
			return
		}
	}
	fmt.Fprint(w, "]")
	if f.next != "" {
		fmt.Fprint(w, `,"__next":`, quoteJSON(f.next))
	}
	if f.delta != "" {
		fmt.Fprint(w, `,"__delta":`, quoteJSON(f.delta))
	}
	fmt.Fprint(w, "}}")
}

func (f *feed) writeAtom(w *bufio.Writer, c *call) {
	fmt.Fprintf(w, `<feed xmlns="http://www.w3.org/2005/Atom" xmlns:m=%q xmlns:d=%q xml:base="%s%s/"><title type="text">%s</title>`,
		metadataNamespace, dataNamespace, ForeignHost, c.root, f.set)
	if f.count != "" {
		fmt.Fprintf(w, `<m:count>%s</m:count>`, f.count)
	}
	for _, r := range f.records {
		fmt.Fprintf(w, `<entry><id>%s</id><category term=%q/><content type="application/xml"><m:properties>`,
			f.appendURI(nil, c.root, r), f.entityType)
		for _, column := range f.columns {
			if value := column.of(r); value == Null || value == "" && (column.Type == DateTime || column.Type == DateTimeOffset) {
				fmt.Fprintf(w, `<d:%s m:null="true"/>`, column.Name)
			} else {
				fmt.Fprintf(w, `<d:%s>%s</d:%[1]s>`, column.Name, escapeXML(column.text(value, &c.options)))
			}
		}
		fmt.Fprint(w, `</m:properties></content></entry>`)
	}
	if f.next != "" {
		fmt.Fprintf(w, `<link rel="next" href="%s"/>`, escapeXML(f.next))
	}
	if f.delta != "" {
		fmt.Fprintf(w, `<link rel="delta" href="%s"/>`, escapeXML(f.delta))
	}
	fmt.Fprint(w, `</feed>`)
}

// flag answers a function import.
func (c *call) flag(name, complexType string, value bool) reply {
	complexType = c.service.schema + "." + complexType
	if c.json {
		return document(jsonType, fmt.Sprintf(`{"d":{%q:{"__metadata":{"type":%q},%q:%t}}}`, c.resource, complexType, name, value))
	}
	return document(xmlType, fmt.Sprintf(xmlDeclaration+`<d:%s xmlns:d=%q xmlns:m=%q m:type=%q><d:%s>%t</d:%[5]s></d:%[1]s>`,
		c.resource, dataNamespace, metadataNamespace, complexType, name, value))
}

func (c *call) serviceDocument() reply {
	sets := catalogSets
	if c.service != nil {
		sets = c.service.sets()
	}
	var items []string
	for _, set := range sets {
		if c.json {
			items = append(items, quoteJSON(set))
		} else {
			items = append(items, fmt.Sprintf(`<collection href=%q/>`, set))
		}
	}
	if c.json {
		return document(jsonType, `{"d":{"EntitySets":[`+strings.Join(items, ",")+`]}}`)
	}
	return document("application/atomsvc+xml",
		xmlDeclaration+`<service xmlns="http://www.w3.org/2007/app"><workspace>`+strings.Join(items, "")+`</workspace></service>`)
}
