package database

import (
	"context"
	"database/sql/driver"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// UIDs is a list as one parameter, for = ANY(?). GORM would make a parameter of each item of a plain slice.
type UIDs []uuid.UUID

// Value implements driver.Valuer.
func (u UIDs) Value() (driver.Value, error) {
	return "{" + strings.Join(uuid.UUIDs(u).Strings(), ",") + "}", nil
}

// teachUIDs has a connection send and read a uuid.UUID as its bytes. Otherwise pgx goes by way of its text, and an error.
func teachUIDs(conn *pgx.Conn) {
	uid := &pgtype.Type{Name: "uuid", OID: pgtype.UUIDOID, Codec: uidCodec{}}
	conn.TypeMap().RegisterType(uid)
	conn.TypeMap().RegisterType(&pgtype.Type{Name: "_uuid", OID: pgtype.UUIDArrayOID, Codec: &pgtype.ArrayCodec{ElementType: uid}})
}

// teachTypes also has it send log entries in binary.
func teachTypes(ctx context.Context, conn *pgx.Conn) error {
	teachUIDs(conn)
	for _, name := range []string{"remit.new_action", "remit.new_action[]"} {
		loaded, err := conn.LoadType(ctx, name)
		if err != nil {
			return err
		}
		conn.TypeMap().RegisterType(loaded)
	}
	return nil
}

type uidCodec struct{ pgtype.UUIDCodec }

func (c uidCodec) PlanEncode(m *pgtype.Map, oid uint32, format int16, value any) pgtype.EncodePlan {
	if _, ok := value.(uuid.UUID); ok && format == pgtype.BinaryFormatCode {
		return c
	}
	return c.UUIDCodec.PlanEncode(m, oid, format, value)
}

func (uidCodec) Encode(value any, out []byte) ([]byte, error) {
	uid := value.(uuid.UUID)
	return append(out, uid[:]...), nil
}

func (c uidCodec) PlanScan(m *pgtype.Map, oid uint32, format int16, target any) pgtype.ScanPlan {
	if _, ok := target.(*uuid.UUID); ok && format == pgtype.BinaryFormatCode {
		return c
	}
	return c.UUIDCodec.PlanScan(m, oid, format, target)
}

// Scan leaves the target as it is for a null, as uuid.UUID's own Scan does.
func (uidCodec) Scan(source []byte, target any) error {
	copy(target.(*uuid.UUID)[:], source)
	return nil
}
