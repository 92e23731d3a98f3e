package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
)

const (
	admin, approver, clerk = "admin@example.com", "approver@example.com", "clerk@example.com"
	// held is how many actions wait in the inbox.
	held = 200
)

// timePages times the inbox and the log. A filter that finds nothing is the hardest, having the whole log to search.
func (r *rig) timePages(ctx context.Context, database string, remit *server, b books) error {
	key, err := output(r.remit(ctx, database, "key", "create", "books", "trainee"))
	if err != nil {
		return err
	}
	trainee := newClient(remit.url+"/books/mcp", key)
	for range held {
		pending := create(b, `{"values":%s}`)
		pending.invoices = nil
		if err := trainee.call(pending); err != nil {
			return err
		}
	}
	browsers := map[string]*http.Client{}
	for _, person := range []string{admin, approver, clerk} {
		if browsers[person], err = r.signIn(ctx, database, remit, person); err != nil {
			return err
		}
	}
	const found, nothing = "NEW-", "No entries"
	table := "| Page | For | Time |\n|---|---|---|\n"
	for _, page := range []struct{ path, person, shows string }{
		{"/autopilot", admin, found},
		{"/autopilot", approver, found},
		{"/autopilot/log", admin, found},
		{"/autopilot/log", approver, found},
		{"/autopilot/log", clerk, nothing},
		{"/autopilot/log?status=refused", admin, "invoices_get"},
		{"/autopilot/log?status=failed", admin, nothing},
		{"/autopilot/log?agent=retired", admin, nothing},
		{"/autopilot/log?tool=vendors_get", admin, nothing},
		{"/autopilot/log?playbook=reminders", admin, nothing},
		{"/autopilot/activity", admin, found},
		{"/autopilot/outbox", admin, "Outbox"},
		{"/autopilot/overview", admin, "robot"},
	} {
		_, usual, err := timed(r.Rounds, func() error {
			text, err := fetch(browsers[page.person], remit.url+page.path)
			if err == nil && !bytes.Contains(text, []byte(page.shows)) {
				err = fmt.Errorf("%s does not show %s to %s: %s", page.path, page.shows, page.person, text)
			}
			return err
		})
		if err != nil {
			return err
		}
		table += fmt.Sprintf("| `%s` | %s | %s |\n", page.path, strings.TrimSuffix(page.person, "@example.com"), milliseconds(usual))
	}
	fmt.Println(table)
	return nil
}

// signIn gives a person a password, and returns a browser in which they have used it.
func (r *rig) signIn(ctx context.Context, database string, remit *server, email string) (*http.Client, error) {
	const password = "for the benchmark"
	command := r.remit(ctx, database, "user", "password", email)
	if email == admin {
		command = r.remit(ctx, database, "user", "create", email, "--admin")
	}
	command.Stdin = strings.NewReader(password)
	if _, err := output(command); err != nil {
		return nil, err
	}
	jar, _ := cookiejar.New(nil) // it never fails
	browser := &http.Client{Jar: jar}
	response, err := browser.PostForm(remit.url+"/login", url.Values{"email": {email}, "password": {password}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.Request.URL.Path == "/login" {
		return nil, fmt.Errorf("%s could not sign in: %s", email, response.Status)
	}
	return browser, nil
}
