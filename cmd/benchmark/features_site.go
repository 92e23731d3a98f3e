package main

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
)

//go:embed features.yaml
var featuresFile string

// site is an installation whose features are timed. It stops at its first error: after it, every method does nothing.
type site struct {
	rig      *rig
	ctx      context.Context
	database string
	// scale multiplies every size. invoices and tables are two of those.
	scale, invoices, tables int

	remit   *server
	sql     *pgx.Conn
	browser *http.Client
	// keys has each agent's, and the admin's token.
	keys map[string]string

	timings []*timing
	last    *timing
	err     error
}

func (r *rig) newSite(ctx context.Context, scale int) (s *site, err error) {
	s = &site{rig: r, ctx: ctx, database: fmt.Sprint("features_", scale), scale: scale, invoices: scale * r.Rows, tables: scale * 20, keys: map[string]string{}}
	if _, err = r.installBooks(ctx, s.database, books(s.invoices)); err != nil {
		return nil, err
	}
	if s.sql, err = r.connect(ctx, s.database); err != nil {
		return nil, err
	}
	if s.remit, err = r.startRemit(ctx, s.database); err != nil {
		return nil, err
	}
	if s.browser, err = r.signIn(ctx, s.database, s.remit, admin); err != nil {
		return nil, err
	}
	s.command("apply", s.appFile(""))
	for _, agent := range []string{"robot", "hasty", "trainee", "seeker"} {
		s.keys[agent] = s.command("key", "create", "books", agent)
	}
	s.keys[admin] = s.command("token", "create", admin)
	s.exec("SET search_path = app_books; SET jit = off; ANALYZE invoices")
	return s, s.err
}

// appFile writes the app with many further tables, each of which has some more columns, and returns its path.
func (s *site) appFile(more string) string {
	file, grants := featuresFile, ""
	for n := range s.tables {
		file += fmt.Sprintf("  table_%d: {columns: {name: text, notes: text, amount: decimal, due: date, status: {type: enum, values: [open, closed]}%s}}\n", n, more)
		grants += fmt.Sprintf(`"table_%d:*", `, n)
	}
	return s.file("features.yaml", strings.Replace(file, "WIDE", grants, 1))
}

// keep notes the first error, and returns a step's answer.
func (s *site) keep(step func() (string, error)) (answer string) {
	if s.err == nil {
		answer, s.err = step()
	}
	return answer
}

func (s *site) file(name, text string) string {
	return s.keep(func() (string, error) { return s.rig.file(name, text) })
}

func (s *site) exec(sql string) {
	s.keep(func() (string, error) { _, err := s.sql.Exec(s.ctx, sql); return "", err })
}

func (s *site) command(args ...string) string {
	return s.keep(func() (string, error) { return output(s.rig.remit(s.ctx, s.database, args...)) })
}

func (s *site) page(path string) string {
	return s.keep(func() (string, error) { page, err := fetch(s.browser, s.remit.url+path); return string(page), err })
}

func (s *site) post(who, path, body string) string {
	return s.keep(func() (string, error) {
		request, err := http.NewRequestWithContext(s.ctx, http.MethodPost, s.remit.url+path, strings.NewReader(body))
		if err != nil {
			return "", err
		}
		request.Header.Set("Authorization", "Bearer "+s.keys[who])
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		return string(answer), err
	})
}

// rest and mcp call a tool as an agent.
func (s *site) rest(agent, tool, arguments string) string {
	return s.post(agent, "/books/agent/tools/"+tool, arguments)
}

func (s *site) mcp(agent, tool, arguments string) string {
	return s.keep(func() (string, error) {
		c := &client{url: s.remit.url + "/books/mcp", key: s.keys[agent], http: http.DefaultClient}
		answer, err := c.ask("tools/call", `{"name":"`+tool+`","arguments":`+arguments+`}`)
		return string(answer), err
	})
}

// decide does something to an action as the admin.
func (s *site) decide(verb, action string) string {
	return s.post(admin, "/api/apps/books/actions/"+action+"/"+verb, "{}")
}

// member is the text that a JSON answer has under a name.
func member(answer, name string) string {
	return append(regexp.MustCompile(`"`+name+`":"([^"]*)"`).FindStringSubmatch(answer), "", "")[1]
}

// joined spells n things, with a separator between them.
func joined(n int, separator string, spell func(int) string) string {
	things := make([]string, n)
	for i := range things {
		things[i] = spell(i)
	}
	return strings.Join(things, separator)
}
