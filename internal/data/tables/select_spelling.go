package tables

import (
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"remit/internal/access/catalog"
)

// jsonSpelling turns PostgreSQL's JSON for the values of one type into that of Remit's other tools.
type jsonSpelling struct {
	as      catalog.Type
	respell func(json string) string
}

func (s jsonSpelling) of(json []byte) string {
	switch {
	case json == nil:
		return "null"
	case s.respell == nil:
		return string(json)
	}
	return s.respell(string(json))
}

const moneyOID = 790

// jsonSpellingOf takes a type's id. inUTC means that a timestamp with no zone is in UTC, as those of tables are taken to be.
func jsonSpellingOf(oid uint32, inUTC bool) jsonSpelling {
	switch oid {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return jsonSpelling{as: catalog.TypeInteger}
	case pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID:
		return jsonSpelling{as: catalog.TypeDecimal}
	case moneyOID:
		return jsonSpelling{catalog.TypeDecimal, amountOf}
	case pgtype.BoolOID:
		return jsonSpelling{as: catalog.TypeBoolean}
	case pgtype.DateOID:
		return jsonSpelling{as: catalog.TypeDate}
	case pgtype.TimestamptzOID:
		return jsonSpelling{catalog.TypeTimestamp, respellMoment(time.RFC3339Nano)}
	case pgtype.TimestampOID:
		if inUTC {
			return jsonSpelling{catalog.TypeTimestamp, respellMoment("2006-01-02T15:04:05.999999999")}
		}
	case pgtype.BPCharOID:
		return jsonSpelling{catalog.TypeText, func(json string) string { return strings.TrimRight(json[:len(json)-1], " ") + `"` }}
	}
	return jsonSpelling{as: catalog.TypeText}
}

// respellMoment leaves as it is what RFC 3339 cannot say, such as infinity.
func respellMoment(layout string) func(string) string {
	return func(json string) string {
		at, err := time.Parse(layout, strings.Trim(json, `"`))
		if err != nil {
			return json
		}
		return `"` + at.UTC().Format(time.RFC3339Nano) + `"`
	}
}

// amountOf makes a number of dollars as PostgreSQL prints them. Another locale's money stays the text that it is.
func amountOf(json string) string {
	if !strings.HasPrefix(json, `"$`) && !strings.HasPrefix(json, `"-$`) {
		return json
	}
	return strings.NewReplacer(`"`, "", "$", "", ",", "").Replace(json)
}
