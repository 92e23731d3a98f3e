package logs

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"remit/internal/platform/fault"
)

// dataless are the classes of SQLSTATE whose messages are about the server or the schema, and never quote a value.
var dataless = []string{"08", "0A", "23", "25", "28", "3D", "3F", "40", "42", "53", "54", "55", "57", "58"}

// unsendable is how pgx, with no type of its own, quotes a value that it cannot send.
var unsendable = regexp.MustCompile(`(?s)unable to encode .* into (\w+) format for ([^:]+).*`)

func scrub(_ []string, attr slog.Attr) slog.Attr {
	if attr.Value.Kind() == slog.KindAny {
		if err, ok := attr.Value.Any().(error); ok {
			attr.Value = slog.StringValue(describe(err))
		}
	}
	return attr
}

// describe is an error's text, less the parts that can quote a row, an argument or a credential.
func describe(err error) string {
	text := err.Error()
	replace := func(part error, with string) { text = strings.ReplaceAll(text, part.Error(), with) }
	if refusal, ok := errors.AsType[*fault.Error](err); ok && quotesInput(refusal) {
		replace(refusal, "refused as "+string(refusal.Code))
	}
	// A trigger on an attached table can raise any text under any state.
	if pg, ok := errors.AsType[*pgconn.PgError](err); ok && (pg.Routine == "exec_stmt_raise" || !slices.Contains(dataless, pg.Code[:min(2, len(pg.Code))])) {
		replace(pg, fmt.Sprintf("%s in %s (SQLSTATE %s)", pg.Severity, pg.Routine, pg.Code))
	}
	if scan, ok := errors.AsType[pgx.ScanArgError](err); ok {
		replace(scan, fmt.Sprintf("cannot read column %d of a result", scan.ColumnIndex))
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		replace(request, describeRequest(request))
	}
	return unsendable.ReplaceAllString(text, "unable to encode a value into $1 format for $2")
}

// quotesInput reports whether a message is about what a caller gave, rather than about the installation.
func quotesInput(refusal *fault.Error) bool {
	return !refusal.Transient() && refusal.Code != fault.Upstream && refusal.Code != fault.NotConfigured
}

// describeRequest keeps only a URL's host: its user, path and query can each hold a credential.
func describeRequest(request *url.Error) string {
	address, err := url.Parse(request.URL)
	if err != nil {
		return "a URL cannot be read"
	}
	return fmt.Sprintf("%s %s://%s: %v", request.Op, address.Scheme, address.Host, request.Err)
}
