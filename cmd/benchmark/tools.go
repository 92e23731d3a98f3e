package main

import (
	"bytes"
	"context"
	"fmt"
)

// listTools times tools/list for an agent that may do everything to 200 tables of eight columns.
func (r *rig) listTools(ctx context.Context) error {
	const tables = 200
	file, grants := "app: wide\nagents: {robot: {roles: [all]}}\ntables:\n", ""
	for n := range tables {
		file += fmt.Sprintf("  table_%d: {columns: {name: text, code: text, notes: text, amount: decimal, count: integer, "+
			"due: date, done: boolean, status: {type: enum, values: [open, closed]}}}\n", n)
		grants += fmt.Sprintf(`"table_%d:*", `, n)
	}
	key, err := r.install(ctx, "wide", "wide", file+"roles: {all: {grants: ["+grants+"]}}\n")
	if err != nil {
		return err
	}
	remit, err := r.startRemit(ctx, "wide")
	if err != nil {
		return err
	}
	defer remit.stop()
	c, size := newClient(remit.url+"/wide/mcp", key), 0
	first, usual, err := timed(50, func() error {
		answer, err := c.ask("tools/list", "{}")
		if found := bytes.Count(answer, []byte(`"name":"table_`)); err == nil && found != 5*tables {
			err = fmt.Errorf("%d table tools are listed", found)
		}
		size = len(answer)
		return err
	})
	if err == nil {
		fmt.Printf("tools/list for %d tables, %d kB: %s, and %s the first time\n\n", tables, size/1000, milliseconds(usual), milliseconds(first))
	}
	return err
}
