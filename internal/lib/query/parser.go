package query

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/wasilibs/go-pgquery/parser"
	"google.golang.org/protobuf/encoding/protowire"

	"remit/internal/platform/child"
	"remit/internal/platform/fault"
)

const (
	// MaxBytes is the length of the longest query.
	MaxBytes = 64 << 10
	// maxTokens keeps a tree shallower than the parser's stack, which a sum of 7,000 terms overflows.
	maxTokens = 4000

	role = "parser"
	// parseTime includes the child's start, for which it compiles PostgreSQL's grammar.
	parseTime = 40 * time.Second
	idleTime  = 15 * time.Minute
)

// parsed is the child's answer: a tree as JSON, or why there is none.
type parsed struct {
	JSON, Problem string
	Position      int
}

// ServeIfChild parses queries and never returns, if a Parser started this process.
func ServeIfChild() {
	if !child.Become(role) {
		return
	}
	in, out := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	for first := true; ; first = false {
		var sql string
		if in.Decode(&sql) != nil || out.Encode(parse(sql)) != nil {
			os.Exit(0) // the parent is gone
		}
		if first {
			go debug.FreeOSMemory() // compiling left most of it unused
		}
	}
}

func parse(sql string) parsed {
	if len(sql) > maxTokens && countTokens(sql) > maxTokens {
		return parsed{Problem: fmt.Sprintf("passes the limit of %d words, values and signs", maxTokens)}
	}
	tree, err := parser.ParseToJSON(sql)
	if syntax, is := errors.AsType[*parser.Error](err); is {
		return parsed{Problem: syntax.Message, Position: syntax.Cursorpos}
	}
	return parsed{JSON: tree}
}

// countTokens counts the fields of the scanner's answer. If that fails, the parser stops at the same place.
func countTokens(sql string) (tokens int) {
	scanned, err := parser.ScanToProtobuf(sql)
	if failure, is := errors.AsType[*parser.Error](err); is {
		return failure.Cursorpos / 2
	}
	for ; len(scanned) > 0; tokens++ {
		_, _, size := protowire.ConsumeField(scanned)
		scanned = scanned[size:]
	}
	return tokens
}

// Parser reads SQL by PostgreSQL's own grammar. That takes much memory, so it runs in a process of its own, which
// starts with the first query and ends when idle. It is safe for concurrent use.
type Parser struct {
	// turn is held while process is used.
	turn    chan struct{}
	process *child.Process
	idle    *time.Timer
}

// NewParser returns a parser that has started no process yet.
func NewParser() *Parser {
	p := &Parser{turn: make(chan struct{}, 1)}
	p.idle = time.AfterFunc(idleTime, p.Close)
	return p
}

// Close ends the process. A later query starts another.
func (p *Parser) Close() {
	p.turn <- struct{}{}
	defer func() { <-p.turn }()
	p.idle.Stop()
	if p.process != nil {
		_, p.process = p.process.Stop(), nil // it reports the kill
	}
}

// Parse returns the tree of one SELECT.
func (p *Parser) Parse(ctx context.Context, sql string) (*Tree, error) {
	switch {
	case len(sql) > MaxBytes:
		return nil, fault.New(fault.TooLarge, "passes the limit of %d KiB", MaxBytes>>10).At(argument)
	case strings.ContainsRune(sql, 0):
		return nil, refusal("cannot hold a NUL character", 0)
	}
	select {
	case p.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	wasRunning := p.process != nil
	answer, err := p.ask(sql)
	if err != nil && wasRunning { // it may have been killed while idle
		answer, err = p.ask(sql)
	}
	<-p.turn
	switch {
	case err != nil:
		return nil, &fault.Error{Code: fault.Unavailable, Cause: err, Message: "The SQL parser did not answer. Try again."}
	case answer.Problem != "":
		return nil, refusal(answer.Problem, answer.Position)
	}
	return readTree(sql, answer.JSON)
}

func (p *Parser) ask(sql string) (answer parsed, err error) {
	if p.process == nil {
		started, err := child.Start(role)
		if err != nil {
			return answer, fmt.Errorf("start the SQL parser: %w", err)
		}
		p.process = started
	}
	process := p.process
	p.idle.Reset(idleTime)
	defer time.AfterFunc(parseTime, func() { _ = process.Stop() }).Stop()
	if process.Out.Encode(sql) == nil && process.In.Decode(&answer) == nil {
		return answer, nil
	}
	p.process, err = nil, process.Stop()
	return answer, errors.Join(errors.New("the SQL parser ended"), err, errors.New(process.Said()))
}
