package catalog

import (
	"strings"
	"testing"

	"remit/internal/platform/expect"
)

func TestSuggestLabels(t *testing.T) {
	for _, c := range []struct{ table, columns, want string }{
		{"tickets", "title body status internal_notes", "untrusted: [title, body], confidential: [internal_notes]"},
		{"products", "title description rating marketing", ""},
		{"employees", "BirthDate HomePhone salary tax_id name", "confidential: [BirthDate, HomePhone, salary, tax_id]"},
		{"orders", "customerComment IBAN nobody", "untrusted: [customerComment], confidential: [IBAN]"},
		{"orders", "message:integer password_changed:timestamp private:boolean note_uid:reference", ""},
	} {
		table := &Table{Name: c.table}
		for _, column := range strings.Fields(c.columns) {
			name, kind, _ := strings.Cut(column+":text", ":")
			table.Columns = append(table.Columns, &Column{Name: name, Type: Type(strings.Split(kind, ":")[0])})
		}
		expect.Same(t, table.SuggestLabels().String(), c.want)
		table.Sensitive = table.SuggestLabels()
		expect.Same(t, table.LabelAdvice(), "")
	}
}
