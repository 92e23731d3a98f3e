package tables

import (
	"errors"

	"github.com/jackc/pgx/v5/pgconn"

	"remit/internal/platform/fault"
)

// rejection is in the chain of the refusal of a write that PostgreSQL rejected. It does not unwrap, so that nothing
// explains the error a second time.
type rejection struct{ pg *pgconn.PgError }

func (r rejection) Error() string { return "rejected by the database: SQLSTATE " + r.pg.Code }

// rejected keeps PostgreSQL's error behind the refusal that has taken its place.
func rejected(refusal, err error) error {
	pg, fromDatabase := errors.AsType[*pgconn.PgError](err)
	shown, explained := errors.AsType[*fault.Error](refusal)
	if !fromDatabase || !explained {
		return refusal
	}
	marked := *shown
	marked.Cause = errors.Join(shown.Cause, rejection{pg})
	return &marked
}

// WhyRejected returns PostgreSQL's own reason for rejecting a write, or "". A trigger's can quote any row, so it is for
// admins alone. It leaves out the error's detail, which spells the whole row, with the columns that Remit does not show.
func WhyRejected(err error) string {
	r, explained := errors.AsType[rejection](err)
	if !explained {
		if r.pg, _ = errors.AsType[*pgconn.PgError](err); r.pg == nil || fault.From(err).Code != fault.Internal {
			return ""
		}
	}
	return fault.Shorten(r.pg.Message, 1000) + " (SQLSTATE " + r.pg.Code + ")"
}
