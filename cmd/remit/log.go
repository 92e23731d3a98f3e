package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/node/core"
	"remit/internal/platform/database"
)

type logCommands struct {
	Verify    logVerify    `cmd:"" help:"Check every entry against its seal, and print the chain's head."`
	Export    logExport    `cmd:"" help:"Print the log with its seals, as JSON lines."`
	Retention logRetention `cmd:"" help:"Print or set how long payloads and row images are kept."`
	Prune     logPrune     `cmd:"" help:"Remove old payloads and row images now."`
}

type logVerify struct {
	Anchor []string `sep:"none" placeholder:"HEAD" help:"A head that was printed earlier, which the chain must still hold. May be repeated."`
}

func (l *logVerify) Run(ctx context.Context, node *core.Core) (err error) {
	anchors := make([]actionlog.Head, len(l.Anchor))
	for i, text := range l.Anchor {
		if anchors[i], err = actionlog.ParseHead(text); err != nil {
			return err
		}
	}
	verdict, err := node.Chain.Verify(ctx, anchors...)
	if err != nil {
		return err
	}
	for _, broken := range verdict.Breaks {
		fmt.Fprintln(os.Stderr, broken)
	}
	if len(verdict.Breaks) > 0 {
		return errors.New("the log is not as it was sealed")
	}
	fmt.Fprintf(os.Stderr, "The log holds: %s sealed, %d of them pruned; %d not sealed yet.\n", catalog.Count(verdict.Entries, "entry"), verdict.Pruned, verdict.Open)
	_, err = fmt.Println(verdict.Head)
	return err
}

type logExport struct{}

func (logExport) Run(ctx context.Context, node *core.Core) error {
	out := bufio.NewWriter(os.Stdout)
	err := node.Chain.Export(ctx, out)
	unflushed := out.Flush() // what was read before a failure is still printed
	return cmp.Or(err, unflushed)
}

type logRetention struct {
	Span string `arg:"" optional:"" help:"Such as 90d, or forever."`
}

func (l *logRetention) Run(ctx context.Context, node *core.Core) error {
	if l.Span != "" {
		return node.Retention.SetSpan(ctx, operator(), l.Span)
	}
	span, err := node.Retention.Span(ctx)
	if err == nil {
		_, err = fmt.Println(span)
	}
	return err
}

type logPrune struct {
	OlderThan     string `required:"" placeholder:"SPAN" help:"Such as 30d."`
	AllowDataLoss bool   `help:"Go ahead."`
}

func (l *logPrune) Run(ctx context.Context, node *core.Core) error {
	age, err := catalog.ParseSpan(l.OlderThan)
	if err != nil {
		return fmt.Errorf("--older-than: %w", err)
	}
	if !l.AllowDataLoss {
		return errors.New("this ends undo for older actions, and deletes older conversations; to go ahead, add --allow-data-loss")
	}
	pruned, err := node.Retention.Prune(ctx, operator(), database.Now().Add(-age))
	if err == nil {
		_, err = fmt.Printf("Pruned %s.\n", catalog.Count(pruned, "entry"))
	}
	return err
}
