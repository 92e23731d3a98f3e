package appfile_test

import (
	"bytes"
	"testing"

	"remit/internal/apps/appfile"
)

// FuzzParse holds that any bytes are refused or read, and that what is read survives an export.
func FuzzParse(f *testing.F) {
	f.Add([]byte(plain))
	f.Add([]byte(`app: a
tables: {t: {columns: {n: integer}, locks: [delete]}}
roles: {r: {grants: ["t:*"], rows: {t: n > 1}, redact: {t: [n]}}}
agents: {g: {roles: [r], budgets: [{rows_written: 2, per: day}]}}
playbooks: {p: {agent: g, trigger: {type: user_triggered}, steps: [{tool: t_create, values: {n: 1}}]}}`))
	f.Fuzz(func(t *testing.T, source []byte) {
		file, err := appfile.Parse(source)
		if err != nil {
			return
		}
		first, err := appfile.Export(file.App)
		if err != nil {
			t.Fatal(err)
		}
		if file, err = appfile.Parse(first); err != nil {
			t.Fatalf("the export is refused: %v\n%s", err, first)
		}
		if second, err := appfile.Export(file.App); err != nil || !bytes.Equal(first, second) {
			t.Fatalf("the export changed (%v) from\n%s\nto\n%s", err, first, second)
		}
	})
}
