package nodetest

import (
	"crypto/rand"
	_ "embed"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"go.yaml.in/yaml/v4"
	"gorm.io/gorm/clause"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/apps/appfile"
	"remit/internal/platform/expect"
	"remit/models"
)

//go:embed books.yaml
var booksFile string

const booksRows = `
	INSERT INTO vendors (uid, name, email, iban) VALUES ('<1>', 'Acme', 'ap@acme.example', 'DE-ACME'), ('<2>', 'Globex', 'ap@globex.example', 'DE-GLOBEX');
	INSERT INTO invoices (uid, number, amount, status, due, vendor_uid) VALUES
		('<11>', 'A-1', 100, 'open', '2026-01-15', '<1>'), ('<12>', 'A-2', 200, 'open', '2026-02-15', '<1>'), ('<13>', 'G-1', 300, 'paid', NULL, '<2>');
	INSERT INTO payments (uid, amount, invoice_uid) VALUES ('<21>', 300, '<13>')`

// Untouched is what Invoices says of new books.
const Untouched = "A-1 100 open, A-2 200 open, G-1 300 paid"

// Books is a copy of the app in books.yaml, with the rows above. Copies are cheap, so each case of a table has its own.
// In SQL, arguments and answers, <11> stands for the uid of the row with that number.
type Books struct {
	*Fixture
	Slug string
	// Careful's writes are held, and Trusted's are not.
	Careful, Trusted Caller
	// Ada decides approvals, and Bob only reads.
	Admin, Ada, Bob Caller

	overlays []string
}

// Books makes a new copy for a test or a subtest. Each overlay is YAML that is laid over the file.
func (f *Fixture) Books(t testing.TB, overlays ...string) *Books {
	t.Helper()
	own := *f
	own.T = t
	b := &Books{Fixture: &own, Slug: "b" + strings.ToLower(rand.Text()[:10])}
	b.Admin, b.Ada, b.Bob = b.person("admin@example.com", true), b.person("ada@example.com", false), b.person("bob@example.com", false)
	b.Amend(overlays...)
	b.Careful, b.Trusted = b.Agent("careful"), b.Agent("trusted")
	b.SQL(booksRows)
	return b
}

// person makes an account with no real password, whose hashing would take longer than most tests.
func (b *Books) person(email string, admin bool) Caller {
	b.T.Helper()
	account := &models.Person{UID: models.NewUID(), Email: email, Admin: admin, PasswordHash: "none"}
	b.Must(b.DB.Gorm(b.T.Context()).Clauses(clause.OnConflict{DoNothing: true}).Create(account).Error)
	person, err := b.Auth.Person(b.T.Context(), email)
	b.Must(err)
	return Caller{books: b, Person: person}
}

// Amend lays more YAML over the app's file, and applies it.
func (b *Books) Amend(overlays ...string) {
	b.T.Helper()
	b.overlays = append(b.overlays, overlays...)
	b.Apply(b.File())
}

// File is the app's file as it would be with some more overlays.
func (b *Books) File(overlays ...string) string {
	b.T.Helper()
	return File(b.T, append(append([]string{"app: " + b.Slug}, b.overlays...), overlays...)...)
}

// File is books.yaml with overlays. A mapping is merged key by key, null removes a key, and anything else replaces.
func File(t testing.TB, overlays ...string) string {
	t.Helper()
	merged := &yaml.Node{Kind: yaml.MappingNode}
	for _, text := range append([]string{"app: books", booksFile}, overlays...) {
		var document yaml.Node
		expect.NoError(t, yaml.Unmarshal([]byte(UIDs(text)), &document))
		for _, overlay := range document.Content {
			merge(merged, overlay)
		}
	}
	file, err := yaml.Marshal(merged)
	expect.NoError(t, err)
	return string(file)
}

func merge(base, overlay *yaml.Node) {
	for i := 0; i < len(overlay.Content); i += 2 {
		key, value, at := overlay.Content[i], overlay.Content[i+1], 0
		for at < len(base.Content) && base.Content[at].Value != key.Value {
			at += 2
		}
		switch {
		case at == len(base.Content):
			base.Content = append(base.Content, key, value)
		case value.Tag == "!!null":
			base.Content = append(base.Content[:at], base.Content[at+2:]...)
		case value.Kind == yaml.MappingNode && base.Content[at+1].Kind == yaml.MappingNode:
			merge(base.Content[at+1], value)
		default:
			base.Content[at+1] = value
		}
	}
}

// Definition is the app of File with no database behind it, for what is decided by an app's definition alone.
func Definition(t testing.TB, overlays ...string) *catalog.App {
	t.Helper()
	parsed, err := appfile.Parse([]byte(File(t, overlays...)))
	expect.NoError(t, err)
	id := catalog.FirstID
	for _, table := range parsed.App.Tables {
		table.ID, id = id, id+1
		for _, column := range table.Columns {
			column.ID, id = id, id+1
		}
	}
	return parsed.App.Clone()
}

// Current is the app as it stands.
func (b *Books) Current() *catalog.App {
	b.T.Helper()
	return b.App(b.Slug)
}

// Pause pauses or resumes an agent.
func (b *Books) Pause(agent string, paused bool) {
	b.T.Helper()
	b.Change(b.Slug, func(app *catalog.App) { app.Agent(agent).Paused = paused })
}

var (
	shortUID = regexp.MustCompile(`<\d+>`)
	longUID  = regexp.MustCompile(`00000000-0000-7000-8000-0*(\d+)`)
)

// UIDs spells out each <11> in a text.
func UIDs(text string) string {
	return shortUID.ReplaceAllStringFunc(text, func(short string) string {
		return fmt.Sprintf("00000000-0000-7000-8000-%012s", strings.Trim(short, "<>"))
	})
}

// Short is the reverse of UIDs.
func Short(text string) string { return longUID.ReplaceAllString(text, "<$1>") }

// SQL runs statements in the app's schema, behind Remit's back. It returns the rows of the last, with spaces between
// cells and commas between rows. Null is left out.
func (b *Books) SQL(statements string) (rows string) {
	b.T.Helper()
	ctx := b.T.Context()
	b.Must(pgx.BeginFunc(ctx, b.DB.Pool, func(tx pgx.Tx) error {
		results, err := tx.Conn().PgConn().Exec(ctx, "SET LOCAL search_path = app_"+b.Slug+"; "+UIDs(statements)).ReadAll()
		if err != nil {
			return err
		}
		var lines []string
		for _, row := range results[len(results)-1].Rows {
			var cells []string
			for _, cell := range row {
				if cell != nil {
					cells = append(cells, string(cell))
				}
			}
			lines = append(lines, strings.Join(cells, " "))
		}
		rows = Short(strings.Join(lines, ", "))
		return nil
	}))
	return rows
}

// Invoices lists the number, amount, status and note of each.
func (b *Books) Invoices() string {
	b.T.Helper()
	return b.SQL("SELECT number, amount, status, note FROM invoices ORDER BY number")
}

// AddInvoices adds n open ones of 1 each, whose note is "bulk".
func (b *Books) AddInvoices(n int) {
	b.T.Helper()
	b.SQL(fmt.Sprintf("INSERT INTO invoices (uid, number, amount, note) SELECT gen_random_uuid(), 'N-' || n, 1, 'bulk' FROM generate_series(1, %d) n", n))
}

// Actions lists the app's entries in the log that a query chooses, newest first, as an admin sees them.
func (b *Books) Actions(query actionlog.Query) []*models.Action {
	b.T.Helper()
	query.Viewers, query.Limit = append(query.Viewers, b.Admin.Access()), 200
	actions, _, err := b.Log.List(b.T.Context(), query)
	b.Must(err)
	return actions
}

// Held lists the actions that wait for a person, newest first.
func (b *Books) Held() []*models.Action {
	b.T.Helper()
	return b.Actions(actionlog.Query{Status: models.Pending})
}
