package main

import (
	"strings"
	"testing"
	"time"

	"remit/internal/apps/importer"
	"remit/internal/platform/expect"
)

func TestAnImportsProgressIsOneLineAtATerminal(t *testing.T) {
	for _, c := range []struct {
		terminal bool
		total    int
		want     string
	}{
		{true, 80_000, clearLine + "Copying: 20000 of 80000 rows [#####               ] 25%" + clearLine + "Checking and saving 80000 rows" + clearLine},
		{false, 80_000, "Copying: 20000 of 80000 rows\nChecking and saving 80000 rows\n"},
		{true, 40, ""},
	} {
		var out strings.Builder
		m := meter{out: &out, terminal: c.terminal, last: time.Now().Add(time.Hour), phase: importer.Reading}
		m.show(importer.Progress{Phase: importer.Copying, Rows: c.total / 4, Total: c.total})
		m.show(importer.Progress{Phase: importer.Saving, Rows: c.total, Total: c.total})
		m.end()
		expect.Same(t, out.String(), c.want)
	}
}
