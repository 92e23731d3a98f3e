package apps

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"remit/internal/access/catalog"
	"remit/internal/org/auth"
	"remit/internal/platform/fault"
	"remit/models"
)

var (
	slugPattern = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,39}$`)
	namePattern = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,62}$`)
	uidPattern  = regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f-]{27}$`)
)

// reservedSlugs are the first segments of Remit's own routes.
const reservedSlugs = "account agent api apps autopilot endpoints healthz hooks invite login logout mcp metrics oauth readyz settings setup share static"

// validator checks a definition and brings its values into their canonical spelling. It names each problem by its
// path in the app file.
type validator struct {
	fault.Problems
	app *catalog.App
}

// Check validates a definition without storing it, and brings its values into their canonical spelling.
func Check(app *catalog.App) error {
	v := &validator{app: app}
	v.settings()
	v.tables()
	// Roles are checked against the tables, which must make sense first.
	if err := v.Err(); err != nil {
		return err
	}
	v.endpoints()
	v.bindings()
	v.roles()
	v.agents()
	v.members()
	v.rules()
	v.webhooks()
	v.autopilot()
	return v.Err()
}

func (v *validator) settings() {
	app := v.app
	switch {
	case !slugPattern.MatchString(app.Slug) || uidPattern.MatchString(app.Slug):
		v.Add("app", "%s must start with a letter and hold up to 40 of a-z, 0-9, _ and -", fault.Quote(app.Slug))
	case slices.Contains(strings.Fields(reservedSlugs), app.Slug):
		v.Add("app", "%q would clash with one of Remit's own routes", app.Slug)
	}
	if app.Name = strings.TrimSpace(app.Name); app.Name == "" {
		app.Name = app.Slug
	}
	v.text("name", app.Name, 100)
	if _, err := catalog.ParseZone(app.Timezone); err != nil {
		v.Add("timezone", "%v", err)
	}
	if _, err := catalog.ParseSpan(app.ApprovalExpiry); err != nil && app.ApprovalExpiry != "" {
		v.Add("approval_expiry", "%v", err)
	}
}

// text checks free text.
func (v *validator) text(path, text string, limit int) {
	if strings.ContainsRune(text, 0) || !utf8.ValidString(text) {
		v.Add(path, "must be UTF-8 text with no NUL character")
	} else if utf8.RuneCountInString(text) > limit {
		v.Add(path, "passes the limit of %d characters", limit)
	}
}

// name checks the name of a role, agent or endpoint, and that it is not yet among those seen.
func (v *validator) name(path, name string, seen map[string]bool) {
	if !namePattern.MatchString(name) {
		v.Add(path, "the name %s must start with a letter and hold up to 63 of a-z, 0-9, _ and -", fault.Quote(name))
	}
	v.once(path, name, seen)
}

func (v *validator) once(path, name string, seen map[string]bool) {
	if seen[name] {
		v.Add(path, "%s is there twice", fault.Quote(name))
	}
	seen[name] = true
}

// risk returns a level in its canonical spelling.
func (v *validator) risk(path string, risk models.Risk) models.Risk {
	switch risk {
	case "medium":
		return models.Moderate
	case models.Low, models.Moderate, models.High:
	default:
		v.Add(path, "must be low, moderate or high")
	}
	return risk
}

func (v *validator) agents() {
	seen := map[string]bool{}
	for _, agent := range v.app.Agents {
		path := "agents." + agent.Name
		v.name(path, agent.Name, seen)
		v.text(path+".instructions", agent.Instructions, 20_000)
		v.heldRoles(path+".roles", agent.Roles)
		v.budgets(path+".budgets", agent.Budgets)
		if _, err := agent.Rate(); agent.RateLimit != "" {
			v.Take(path+".rate_limit", err)
		}
	}
}

func (v *validator) members() {
	seen := map[string]bool{}
	for _, member := range v.app.Members {
		path := "members." + member.Email
		email, err := auth.NormalizeEmail(member.Email)
		if err != nil {
			v.Add(path, "is not an email address")
			continue
		}
		member.Email = email
		v.once(path, email, seen)
		v.heldRoles(path+".roles", member.Roles)
	}
}

func (v *validator) heldRoles(path string, names []string) {
	for _, name := range names {
		if v.app.Role(name) == nil {
			var known []string
			for _, role := range v.app.Roles {
				known = append(known, role.Name)
			}
			v.Add(path, "there is no role %s%s", fault.Quote(name), fault.Hint(name, known))
		}
	}
}

// table finds a table by name, or reports that there is none.
func (v *validator) table(path, name string) *catalog.Table {
	table := v.app.Table(name)
	if table == nil {
		v.Add(path, "there is no table %s%s", fault.Quote(name), fault.Hint(name, v.app.TableNames()))
	}
	return table
}
