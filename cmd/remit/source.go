package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"remit/internal/node/core"
	"remit/internal/org/sources"
)

type sourceCommands struct {
	Add    sourceAdd    `cmd:"" help:"Connect a PostgreSQL database, or give a source a new URL. The URL is read from standard input."`
	List   sourceList   `cmd:"" help:"List the sources, and whether each answers."`
	Test   sourceTest   `cmd:"" help:"Connect to a source, and check the privileges that its attached tables need."`
	Remove sourceRemove `cmd:"" help:"Forget a source, and take Remit's schema out of it."`
}

type sourceAdd struct {
	Name string `arg:""`
	// Stray takes a URL that is given in the wrong place, which the parser's own error would print.
	Stray []string `arg:"" optional:"" hidden:"" sep:"none"`
}

func (s *sourceAdd) Validate() error {
	if len(s.Stray) > 0 || strings.Contains(s.Name, "://") {
		return errors.New(`give the URL on standard input, since every user of this machine can see arguments: echo "$URL" | remit source add NAME`)
	}
	return nil
}

func (s *sourceAdd) Run(ctx context.Context, node *core.Core) error {
	url, err := readSecret("URL")
	if err != nil {
		return err
	}
	if err := node.Sources.Add(ctx, operator(), s.Name, url); err != nil {
		return err
	}
	return (&sourceTest{Name: s.Name}).Run(ctx, node)
}

type sourceList struct{}

func (sourceList) Run(ctx context.Context, node *core.Core) error {
	all, err := node.Sources.List(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{{"NAME", "ADDRESS", "STATE", "APPS"}}
	for _, source := range all {
		rows = append(rows, []string{source.Name, source.Address(), source.State(), strings.Join(source.Slugs(), ",")})
	}
	return printTable(rows)
}

type sourceTest struct {
	Name string `arg:""`
	SQL  bool   `help:"Print, for a DBA, the SQL that makes remit_link beforehand, and the privileges and triggers of the attached tables."`
}

func (s *sourceTest) Run(ctx context.Context, node *core.Core) error {
	health, err := node.Sources.Test(ctx, s.Name)
	if err != nil {
		return err
	}
	if s.SQL {
		printSourceSQL(health)
	} else if err := printFacts(health); err != nil {
		return err
	}
	if faults := health.Faults(); len(faults) > 0 {
		return errors.New(strings.Join(faults, "\n"))
	}
	return nil
}

func printFacts(health *sources.Health) error {
	rows := [][]string{{"State", health.State()}}
	for _, fact := range health.Facts() {
		rows = append(rows, fact[:])
	}
	return printTable(rows)
}

// printSourceSQL prints a script that a DBA can run. The triggers are Remit's to make, so they are comments.
func printSourceSQL(health *sources.Health) {
	fmt.Println("-- Only tables that are written need this schema.\n" + health.LinkSQL())
	if len(health.Needed) > 0 {
		fmt.Println("\n-- The privileges that the attached tables need.\n" + strings.Join(health.Needed, "\n"))
	}
	if triggers := health.TriggerSQL(); len(triggers) > 0 {
		fmt.Println("\n-- What Remit has run itself.\n-- " + strings.NewReplacer("\n", "\n-- ", "\r", "\r-- ").Replace(strings.Join(triggers, "\n")))
	}
}

type sourceRemove struct {
	Name string `arg:""`
	Gone bool   `help:"Go ahead even if its database cannot be reached, and print what is left there."`
}

func (s *sourceRemove) Run(ctx context.Context, node *core.Core) error {
	left, err := node.Sources.Remove(ctx, operator(), s.Name, s.Gone)
	for _, note := range left {
		fmt.Fprintln(os.Stderr, "note:", note)
	}
	return err
}
