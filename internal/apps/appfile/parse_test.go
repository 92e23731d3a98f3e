package appfile_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"remit/internal/apps/appfile"
)

const plain = `app: shop
name: Zoë's shop
tables:
  items:
    columns:
      sold: {type: enum, values: [yes, no, 007], default: no, required: true}
      price: {type: decimal, default: 100000000.00000001, required: true}
endpoints:
  count:
    action: items:count
    script: |
      def handle(input):
          return 1
`

func TestValuesAreReadAsTheyWereWritten(t *testing.T) {
	file, err := appfile.Parse([]byte(plain))
	if err != nil {
		t.Fatal(err)
	}
	sold, price := file.App.Tables[0].Columns[0], file.App.Tables[0].Columns[1]
	if got := fmt.Sprintln(sold.Values, *sold.Default, *price.Default); got != "[yes no 007] no 100000000.00000001\n" {
		t.Fatal(got)
	}
}

func TestAFileMeansTheSameHoweverItWasSaved(t *testing.T) {
	want, err := appfile.Parse([]byte(plain))
	if err != nil {
		t.Fatal(err)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	for how, text := range map[string]string{
		"CRLF":             strings.ReplaceAll(plain, "\n", "\r\n"),
		"byte-order mark":  "\uFEFF" + plain,
		"UTF-16":           utf16,
		"document markers": "# ours\n---\n" + plain + "---\n",
		"yes for true":     strings.ReplaceAll(plain, "true", "yes"),
		"merge key": strings.NewReplacer("sold: {", "sold: {<<: &needed {required: true, default: 1}, ", "price: {", "price: {<<: [*needed], ",
			", required: true}", "}").Replace(plain),
	} {
		if got, err := appfile.Parse([]byte(text)); err != nil {
			t.Errorf("%s: %v", how, err)
		} else if got.App.Encode() != want.App.Encode() {
			t.Errorf("%s: read as %s", how, got.App.Encode())
		}
	}
}

func TestAMistakeIsNamedWithItsLine(t *testing.T) {
	aliases, merges := "app: a\nx0: &x0 [1]\n", "app: a\nx0: &x0 {}\n"
	for i := range 12 {
		nine := fmt.Sprintf("[%s]", strings.Repeat(fmt.Sprintf("*x%d,", i), 9))
		aliases += fmt.Sprintf("x%d: &x%[1]d %s\n", i+1, nine)
		merges += fmt.Sprintf("x%d: &x%[1]d {<<: %s}\n", i+1, nine)
	}
	for _, c := range []struct{ text, want string }{
		{strings.Replace(plain, "required", "requird", 1), `line 6: tables.items.columns.sold.requird: unknown key "requird"; did you mean "required"?`},
		{plain + "role: {}\n", `line 14: role: unknown key "role"; did you mean "roles"?`},
		{plain + "name: Other\n", "line 14: name: is there twice"},
		{plain + "---\napp: other\n", "a second document"},
		{"app: a\nname: {{ secrets.x }}", "line 2: name: YAML reads an unquoted {{"},
		{"app: a\nname: {{ secrets.x }} and more", "unquoted {{"},
		{"app: a\nname: !important shop", "line 2: name: YAML drops a first word"},
		{"app: a\ntables:\n\titems:", "line 3: this is not YAML: found character that cannot start any token. Indent with spaces"},
		{"app:\u00a0a\nname: b", "no-break space"},
		{"```yaml\napp: a\n```", "Remove the ``` lines"},
		{"app: a\ntables:\n  t:\n    columns:\n      c:\n        values: open, paid", "line 6: tables.t.columns.c.values: a list needs brackets"},
		{"app: a\nagents: {a: {auto_approve: maybe}}", "line 2: agents.a.auto_approve: must be true or false"},
		{"app: a\ntables: [items]", "line 2: tables: must be a mapping"},
		{"app: a\ntables: &self {<<: *self}", "<< must name an anchor of another mapping"},
		{"app: a\nname: Zo\xeb", "UTF-8"},
		{"name: a", "must name its app"},
		{"# nothing\n", "empty"},
		{aliases + "tables: {t: {columns: {c: {type: json, default: *x12}}}}", "passes the limit"},
		{merges + "tables: *x12", "passes the limit"},
		{strings.Repeat("#", appfile.MaxSize+1), "4 MiB"},
	} {
		if _, err := appfile.Parse([]byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80q gave %v, want %q", c.text, err, c.want)
		}
	}
}
