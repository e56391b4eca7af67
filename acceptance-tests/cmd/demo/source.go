package main

import (
	"context"
	"fmt"
	"maps"
	"math/big"
	"os"
	"text/tabwriter"

	"airbyte-sap/acceptance-tests/platform"
)

// source is a connector with its warehouse.
type source struct {
	name string
	*platform.Connection
	deleted []platform.Record // the tombstones so far
}

func connect(ctx context.Context, name string, c platform.Connector) (*source, error) {
	if err := c.Check(ctx).Err(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	connection, err := c.Connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	fmt.Printf("%s: check passed, and discover found %d streams\n", name, len(connection.Catalog.Streams))
	return &source{name: name, Connection: connection}, nil
}

func syncAll(ctx context.Context, title string, sources []*source) error {
	fmt.Printf("\n%s\n", title)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  stream\tmode\trecords read\trows in the table")
	for _, s := range sources {
		result := s.Sync(ctx)
		if err := result.Err(); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		for _, stream := range s.Catalog.Streams {
			name := stream.Stream.Name
			fmt.Fprintf(table, "  %s\t%s\t%d\t%d\n", name, stream.SyncMode, len(result.RecordsOf(name)), len(s.Rows(name)))
		}
		for _, record := range result.Records {
			if record.Get("_ab_cdc_deleted_at").Exists() {
				s.deleted = append(s.deleted, record)
			}
		}
	}
	return table.Flush()
}

// comparisons say what must agree in a table.
var comparisons = map[string]func([]platform.Record) map[string]string{
	"accounts":  byKey("UID", "lastUpdatedTimestamp", "lastLoginTimestamp"),
	"0MATERIAL": byKey("MATERIAL", "NET_WEIGHT"),
	"0D_NW_C01": total("NET_VALUE"),
}

// verify compares the tables of people, materials and sales with a read from scratch.
func (s *source) verify(ctx context.Context) error {
	for _, configured := range s.Catalog.Streams {
		stream := configured.Stream.Name
		summary, ok := comparisons[stream]
		if !ok {
			continue
		}
		fresh, err := s.Connector.Connect(ctx, platform.Select{Stream: stream, Mode: platform.FullRefreshOverwrite})
		if err != nil {
			return err
		}
		if err := fresh.Sync(ctx).Err(); err != nil {
			return err
		}
		if !maps.Equal(summary(s.Rows(stream)), summary(fresh.Rows(stream))) {
			return fmt.Errorf("the table %s differs from a full refresh", stream)
		}
		fmt.Printf("%s agrees with a full refresh\n", stream)
	}
	for _, tombstone := range s.deleted {
		fmt.Printf("  %s left the table %s\n", tombstone.Get("UID").Str+tombstone.Get("MATERIAL").Str, tombstone.Stream)
	}
	return nil
}

func byKey(key string, columns ...string) func([]platform.Record) map[string]string {
	return func(rows []platform.Record) map[string]string {
		values := map[string]string{}
		for _, row := range rows {
			for _, column := range columns {
				values[row.Get(key).Str] += row.Get(column).Raw + " "
			}
		}
		return values
	}
}

// total is how a cube is compared: its changes are rows to be summed.
func total(column string) func([]platform.Record) map[string]string {
	return func(rows []platform.Record) map[string]string {
		var sum, value big.Rat
		for _, row := range rows {
			value.SetString(row.Get(column).Raw)
			sum.Add(&sum, &value)
		}
		return map[string]string{column: sum.String()}
	}
}
