package sources

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/data/attach"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// oldestServer is the first version of PostgreSQL that has all that Remit uses in a source.
const oldestServer = 14

// Source is what Remit's own database knows of one.
type Source struct {
	Name string
	// Apps are those that have attached its tables.
	Apps []*catalog.App
	// Open counts the writes that are begun, and not yet settled.
	Open int

	endpoint
	stored bool
	// unreadable is why its URL is not known, such as a secret key that is lost.
	unreadable error
	// identity is that of its database when its URL was set.
	identity string
}

// Address is its role, host, port and database.
func (s *Source) Address() string { return s.String() }

// Tables lists those that apps have attached.
func (s *Source) Tables() (attached []*catalog.Table) {
	for _, app := range s.Apps {
		attached = append(attached, app.AttachedIn(s.Name)...)
	}
	return attached
}

// Written reports whether Remit may write to it.
func (s *Source) Written() bool {
	return slices.ContainsFunc(s.Apps, func(app *catalog.App) bool { return app.Writes(s.Name) })
}

// Slugs names its apps.
func (s *Source) Slugs() (slugs []string) {
	for _, app := range s.Apps {
		slugs = append(slugs, app.Slug)
	}
	return slugs
}

// use says what rests on the source. It is empty if nothing does.
func (s *Source) use() string {
	switch {
	case len(s.Apps) > 0:
		return "its tables are attached to " + strings.Join(s.Slugs(), ", ")
	case s.Open > 0:
		return "Remit has yet to settle " + catalog.Count(s.Open, "write") + " to it"
	}
	return ""
}

func (s *Store) read(ctx context.Context, home database.Querier, name string) (*Source, error) {
	source := &Source{Name: name}
	err := home.QueryRow(ctx, `SELECT EXISTS (SELECT FROM remit.secrets WHERE name = $1), coalesce((SELECT value FROM remit.settings WHERE name = $1), ''),
		(SELECT count(*) FROM remit.attempts WHERE source = $2 AND NOT settled)`, secretPrefix+name, name).Scan(&source.stored, &source.identity, &source.Open)
	if err != nil {
		return nil, err
	}
	var url string
	if url, source.unreadable = s.url(ctx, home, name); source.unreadable == nil {
		source.endpoint, source.unreadable = readURL(url)
	}
	rows, _ := home.Query(ctx, `
		SELECT uid, slug, definition::text, version FROM remit.apps
		WHERE jsonb_path_exists(definition, '$.tables[*] ? (@.source.database == $name)', jsonb_build_object('name', $1::text)) ORDER BY slug`, name) // CollectRows reports the error
	source.Apps, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (*catalog.App, error) {
		var stored models.App
		if err := row.Scan(&stored.UID, &stored.Slug, &stored.Definition, &stored.Version); err != nil {
			return nil, err
		}
		return catalog.Decode(stored)
	})
	return source, err
}

// Names lists the sources.
func (s *Store) Names(ctx context.Context) ([]string, error) {
	rows, _ := s.db.Pool.Query(ctx, "SELECT substr(name, length($1) + 1) FROM remit.secrets WHERE starts_with(name, $1) ORDER BY 1", secretPrefix) // CollectRows reports the error
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// Health is a source as a new connection finds it.
type Health struct {
	*Source
	// Problem says why Remit cannot use it, and what to do. If it is set, the rest is not.
	Problem string

	Version                      string
	Pooled, Encrypted, Superuser bool
	RoundTrip                    time.Duration
	// ReadsOnly says why it takes no writes, if it takes none.
	ReadsOnly string
	// Linked means that Remit's schema is there.
	Linked bool
	// Needed are the GRANTs for its attached tables, and Missing those that its role lacks.
	Needed, Missing []string

	// found is the identity of its database, which a standby shares. It is empty if the role may not read it.
	found string
}

// Test connects to a source anew.
func (s *Store) Test(ctx context.Context, name string) (*Health, error) {
	if !namePattern.MatchString(name) {
		return nil, errNoSource(name)
	}
	source, err := s.read(ctx, s.db.Pool, name)
	if err != nil {
		return nil, err
	} else if !source.stored {
		return nil, errNoSource(name)
	}
	return source.examine(ctx), nil
}

// List tests every source. None waits for another.
func (s *Store) List(ctx context.Context) ([]*Health, error) {
	names, err := s.Names(ctx)
	if err != nil {
		return nil, err
	}
	all := make([]*Health, len(names))
	var testing sync.WaitGroup
	defer testing.Wait()
	for i, name := range names {
		source, err := s.read(ctx, s.db.Pool, name)
		if err != nil {
			return nil, err
		}
		testing.Go(func() { all[i] = source.examine(ctx) })
	}
	return all, nil
}

func (s *Source) examine(ctx context.Context) *Health {
	health, err := &Health{Source: s}, s.unreadable
	if err == nil {
		err = database.TrySource(ctx, s.url, health.look)
	}
	if err != nil {
		return &Health{Source: s, Problem: why(err)}
	}
	return health
}

// why explains to an admin that a source cannot be used.
func why(err error) string {
	if known, ok := errors.AsType[*fault.Error](err); ok && !errors.Is(err, database.ErrSourceDown) {
		return known.Message
	}
	return database.Diagnose(err)
}

func (h *Health) look(ctx context.Context, there database.Trial) (err error) {
	h.Pooled, h.Encrypted, h.RoundTrip = there.Pooled, there.Encrypted, there.RoundTrip
	var major int
	var identifiable bool
	err = there.QueryRow(ctx, `SELECT split_part(current_setting('server_version'), ' ', 1), current_setting('server_version_num')::integer / 10000,
		current_setting('is_superuser')::boolean, has_function_privilege('pg_control_system()', 'EXECUTE')`).Scan(&h.Version, &major, &h.Superuser, &identifiable)
	if err != nil {
		return err
	} else if major < oldestServer {
		return fault.New(fault.Invalid, "The server is PostgreSQL %s, and a source must be %d or later.", h.Version, oldestServer)
	}
	if identifiable {
		err := there.QueryRow(ctx, "SELECT system_identifier || '/' || oid FROM pg_control_system(), pg_database WHERE datname = current_database()").Scan(&h.found)
		if err != nil {
			return err
		}
	}
	if h.ReadsOnly, err = attach.ReadsOnly(ctx, there); err != nil {
		return err
	}
	link, err := attach.ReadLink(ctx, there)
	if err != nil {
		return err
	}
	privileges, err := attach.Privileges(ctx, there, h.Tables())
	if h.Linked = link.Whole; h.Written() || h.Open > 0 {
		privileges = append(privileges, link.Privileges...)
	}
	h.Needed, h.Missing = attach.Grants(privileges), attach.Grants(attach.Missing(privileges))
	return err
}

// State is one word for the health.
func (h *Health) State() string {
	switch {
	case h.Problem != "":
		return "unreachable"
	case len(h.Faults()) > 0:
		return "impaired"
	}
	return "healthy"
}

// Faults lists what keeps its attached tables from working.
func (h *Health) Faults() (faults []string) {
	if h.Problem != "" {
		return []string{h.Problem}
	}
	if h.Written() && h.ReadsOnly != "" {
		faults = append(faults, "Its tables cannot be written: "+h.ReadsOnly+". Give it the primary's URL, or make them read-only.")
	}
	if len(h.Missing) > 0 {
		faults = append(faults, "Remit's role lacks privileges. The owner can give them with:\n"+strings.Join(h.Missing, "\n"))
	}
	return faults
}

// Facts describes the source, as labels and values.
func (h *Health) Facts() [][2]string {
	either := func(condition bool, yes, no string) string {
		if condition {
			return yes
		}
		return no
	}
	facts := [][2]string{{"Address", h.Address()}}
	if h.Problem == "" {
		facts = append(facts, [][2]string{
			{"Server", "PostgreSQL " + h.Version + either(h.Pooled, ", through a pooler", "")},
			{"Connection", fmt.Sprintf("%s, %.1f ms a round trip", either(h.Encrypted, "with TLS", "without TLS"), h.RoundTrip.Seconds()*1000)},
			{"Role", either(h.Superuser, "a superuser, which is more than Remit needs", "not a superuser")},
			{"Takes writes", either(h.ReadsOnly == "", "yes", "no: "+h.ReadsOnly)},
			{"remit_link", either(h.Linked, "is there", "is not there; only tables that are written need it")},
		}...)
	}
	return append(facts, [2]string{"Writes in doubt", fmt.Sprint(h.Open)})
}

// LinkSQL lets a DBA make Remit's schema beforehand.
func (s *Source) LinkSQL() string { return attach.LinkGrants(pgx.Identifier{s.role}.Sanitize(), true) }

// TriggerSQL is all that Remit has put on its attached tables.
func (s *Source) TriggerSQL() (statements []string) {
	for _, app := range s.Apps {
		statements = append(statements, tables.TriggerSQL(s.Name, nil, app)...)
	}
	return slices.DeleteFunc(statements, func(sql string) bool { return strings.HasPrefix(sql, "DROP ") })
}
