package database

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"remit/internal/platform/fault"
)

// The SQLSTATEs that Remit tells apart.
const (
	NotNullViolation      = "23502"
	ForeignKeyViolation   = "23503"
	UniqueViolation       = "23505"
	CheckViolation        = "23514"
	RestrictViolation     = "23001"
	NotReady              = "55000"
	ExclusionViolation    = "23P01"
	SyntaxError           = "42601"
	UndefinedColumn       = "42703"
	UndefinedTable        = "42P01"
	DeadlockDetected      = "40P01"
	DuplicateSchema       = "42P06"
	DependentObjects      = "2BP01"
	NotSupported          = "0A000"
	InsufficientPrivilege = "42501"
	LimitExceeded         = "54000"
	OutOfMemory           = "53200"
	ConfiguredLimit       = "53400"
	lockNotAvailable      = "55P03"
	queryCanceled         = "57014"
	readOnly              = "25006"
	diskFull              = "53100"
	// These are raised by Remit's own functions.
	effectTooLarge = "RM001"
	commitTooLate  = "RM002"
)

// ErrEffectTooLarge is what the trigger on the journal means by its error.
var ErrEffectTooLarge = fault.New(fault.TooLarge, "The rows that the call touches, before and after, would pass the limit of 32 MiB. Nothing was written; split it up.")

// State returns the SQLSTATE in err's chain, or "".
func State(err error) string {
	if pg, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pg.Code
	}
	return ""
}

// Explain turns any error into one that can be shown, telling a busy or absent database from a fault of Remit's.
// PostgreSQL's own message can quote rows, so it is never passed on.
func Explain(err error) *fault.Error {
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	unavailable := func(message string) *fault.Error {
		return &fault.Error{Code: fault.Unavailable, Message: message, Cause: err}
	}
	_, network := errors.AsType[net.Error](err)
	_, connect := errors.AsType[*pgconn.ConnectError](err)
	_, wide := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err)
	switch state := State(err); {
	case state == effectTooLarge:
		return ErrEffectTooLarge
	case wide:
		return fault.New(fault.TooLarge, "A row passes the limit of %d MiB that can be read at once.", maxRow>>20)
	case state == diskFull:
		return unavailable(errDiskFull.Message)
	case state == readOnly:
		return unavailable(errReadOnly.Message)
	case state == commitTooLate:
		return unavailable("The database stalled, so the write was given up. Nothing was written; try again.")
	case state == lockNotAvailable || state == DeadlockDetected:
		return unavailable("Another change held these rows for more than 5 seconds. Nothing was written; try again.")
	case state == queryCanceled:
		return unavailable("The statement passed the limit of 15 seconds. Nothing was written; ask for less.")
	case errors.Is(err, ErrCommit) && state == "":
		return unavailable("The database went away while committing, so the outcome is not known. Check before trying again, or repeat the call with its Idempotency-Key.")
	case errors.Is(err, context.Canceled):
		return unavailable("The request was cancelled.")
	case errors.Is(err, context.DeadlineExceeded) && !connect:
		return unavailable("The call ran out of time while it waited for the database. Nothing was written; try again, or ask for less.")
	case network, connect, strings.HasPrefix(state, "08"), strings.HasPrefix(state, "53"), strings.HasPrefix(state, "57P"),
		errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, driver.ErrBadConn), errors.Is(err, pgconn.ErrConnClosed):
		return unavailable("The database cannot be reached. Try again shortly.")
	}
	return fault.From(err)
}
