package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/term"

	"remit/internal/org/secrets"
)

// readSecret reads standard input, without its last line break. At a terminal it asks, and does not echo.
func readSecret(prompt string) (string, error) {
	if descriptor := int(os.Stdin.Fd()); term.IsTerminal(descriptor) {
		fmt.Fprint(os.Stderr, prompt, ": ")
		defer fmt.Fprintln(os.Stderr)
		typed, err := term.ReadPassword(descriptor)
		return string(typed), err
	}
	piped, err := io.ReadAll(io.LimitReader(os.Stdin, 2*secrets.MaxSize))
	return strings.TrimSuffix(strings.TrimSuffix(string(piped), "\n"), "\r"), err
}

func printTable(rows [][]string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

func moment(at *time.Time) string {
	if at == nil {
		return "never"
	}
	return at.UTC().Format(time.RFC3339)
}
