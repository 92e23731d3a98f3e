package logs

import (
	"errors"
	"fmt"
	"net/url"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"remit/internal/platform/fault"
)

func TestAnErrorKeepsItsCauseAndLosesWhatItQuotes(t *testing.T) {
	_, unsent := pgtype.NewMap().Encode(pgtype.UUIDOID, pgx.BinaryFormatCode, "marker", nil)
	for want, err := range map[string]error{
		"ERROR: deadlock detected (SQLSTATE 40P01)":                       &pgconn.PgError{Severity: "ERROR", Code: "40P01", Message: "deadlock detected", Detail: "marker"},
		"ERROR in pg_strtoint32 (SQLSTATE 22P02)":                         &pgconn.PgError{Severity: "ERROR", Code: "22P02", Message: `invalid: "marker"`, Routine: "pg_strtoint32"},
		"cannot read column 2 of a result":                                pgx.ScanArgError{ColumnIndex: 2, Err: errors.New("cannot parse marker")},
		"Post https://hooks.example: timeout":                             &url.Error{Op: "Post", URL: "https://marker@hooks.example/marker?key=marker", Err: errors.New("timeout")},
		"a URL cannot be read":                                            &url.Error{Op: "parse", URL: "smtp://me:marker@host:marker", Err: errors.New(`invalid port ":marker"`)},
		"refused as invalid":                                              fault.Field("name", "marker is too long"),
		"The secret stripe is not set.":                                   fault.New(fault.NotConfigured, "The secret stripe is not set."),
		"unable to encode a value into binary format for uuid (OID 2950)": unsent,
	} {
		if got := describe(fmt.Errorf("save: %w", err)); got != "save: "+want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
