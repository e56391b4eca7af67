package bw

import (
	"cmp"
	"slices"
	"strings"
)

// Kind is the prefix of a provider's entity set.
type Kind string

// The kinds of provider.
const (
	Facts      Kind = "FactsOf"
	Attributes Kind = "AttrOf"
	Texts      Kind = "TextsOf"
	Entity     Kind = "EntityOf"
)

// The fields that ODP adds to a provider with delta support.
const (
	ChangeMode    = "ODQ_CHANGEMODE"
	EntityCounter = "ODQ_ENTITYCNTR"
)

// Provider defines an ODP. Without a Key field it is a cube, whose declared key is all of its columns.
type Provider struct {
	Name    string              // as BW shows it, without a suffix
	Kind    Kind                // Facts if blank
	MapName func(string) string // Name as the entity set has it; if nil, each / becomes _
	Fields  []Field
	NoDelta bool // no change tracking, delta set, functions or ODQ fields
	// ODQFields gives a NoDelta provider the ODQ fields after all.
	ODQFields bool
	// These are built from the set's name if blank, and shortened past 40 characters.
	DeltaSet, SubscribedFunction, TerminateFunction string
}

// ODP is a provider in a system: its rows, and its delta queue.
type ODP struct {
	// The names that $metadata has. Read them only.
	DeltaSet, SubscribedFunction, TerminateFunction string

	noDelta bool
	system  *System
	service *service
	serial  int
	set     string
	columns []*column // replaced, never changed, since replies in flight read it
	keyed   bool

	rows          []*record
	index         map[string]*record // of a keyed provider
	queue         []*record          // every change since the first subscription
	subscriptions map[string]*subscription
	terminated    map[string][]*link // that may linger
	tokens        int

	positions map[string]*position // by $skiptoken
	open      *extraction          // the latest, until its last package
	polls     map[string]int
	busy      int
}

// record is a row or a change. Its values never change.
type record struct {
	values        []string
	mode, counter string
}

// column is a field and its place in a record.
type column struct {
	Field
	at      int
	initial string
}

func (c *column) technical() bool { return c.Name == ChangeMode || c.Name == EntityCounter }

func (c *column) of(r *record) string {
	switch {
	case c.Name == ChangeMode:
		return r.mode
	case c.Name == EntityCounter:
		return r.counter
	case c.at < len(r.values):
		return r.values[c.at]
	default: // a field that was added later
		return c.initial
	}
}

func newColumn(f Field, at int) *column {
	if f.Type = cmp.Or(f.Type, String); syntaxes[f.Type].value == nil {
		panic("bw: unknown type " + f.Type)
	}
	return &column{f, at, f.stored("")}
}

func columnsOf(fields ...Field) []*column {
	columns := make([]*column, len(fields))
	for i, f := range fields {
		columns[i] = newColumn(f, i)
	}
	return columns
}

func find(columns []*column, name string) *column {
	if i := slices.IndexFunc(columns, func(c *column) bool { return c.Name == name }); i >= 0 {
		return columns[i]
	}
	return nil
}

// AddProvider adds a provider to a service, which is registered if it is new.
func (s *System) AddProvider(in Service, def Provider) *ODP {
	defer s.lock()()
	name := strings.ReplaceAll(def.Name, "/", "_")
	if def.MapName != nil {
		name = def.MapName(def.Name)
	}
	set := string(cmp.Or(def.Kind, Facts)) + name
	named := func(given, long, short string) string {
		if len(long+set) > 40 {
			return cmp.Or(given, short+name)
		}
		return cmp.Or(given, long+set)
	}
	fields := slices.Clone(def.Fields)
	if !def.NoDelta || def.ODQFields {
		fields = append(fields, Field{Name: ChangeMode, MaxLength: 1, NotFilterable: true},
			Field{Name: EntityCounter, Type: Decimal, Precision: 37, NotFilterable: true})
	}
	p := &ODP{
		DeltaSet:           named(def.DeltaSet, "DeltaLinksOf", "DLinksOf"),
		SubscribedFunction: named(def.SubscribedFunction, "SubscribedTo", "SubscrTo"),
		TerminateFunction:  named(def.TerminateFunction, "TerminateDeltasFor", "TDeltFor"),
		noDelta:            def.NoDelta,
		system:             s, service: s.register(in), serial: len(s.odps), set: set, columns: columnsOf(fields...),
		keyed: slices.ContainsFunc(fields, func(f Field) bool { return f.Key }),
		index: map[string]*record{}, subscriptions: map[string]*subscription{}, terminated: map[string][]*link{},
		positions: map[string]*position{}, polls: map[string]int{},
	}
	p.service.odps = append(p.service.odps, p)
	s.odps = append(s.odps, p)
	return p
}

// Set is the name of the provider's entity set.
func (p *ODP) Set() string { return p.set }

// Path is the path of the provider's entity set.
func (p *ODP) Path() string {
	defer p.system.lock()()
	return p.service.Root() + "/" + p.set
}

// Fields returns the provider's fields, without the ODQ ones.
func (p *ODP) Fields() []Field {
	defer p.system.lock()()
	var fields []Field
	for _, c := range p.columns {
		if !c.technical() {
			fields = append(fields, c.Field)
		}
	}
	return fields
}

// AddField adds a field outside the key. Existing rows have its initial value.
func (p *ODP) AddField(f Field) {
	defer p.system.lock()()
	if f.Key || find(p.columns, f.Name) != nil {
		panic("bw: cannot add the field " + f.Name)
	}
	p.columns = append(slices.Clone(p.columns), newColumn(f, len(p.columns)))
}

// declaredKey is the key as $metadata has it.
func (p *ODP) declaredKey() []*column {
	return slices.DeleteFunc(slices.Clone(p.columns), func(c *column) bool { return p.keyed && !c.Key })
}
