package tables

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/platform/lists"
)

// key turns an attached table's primary key into uids and back, with nothing stored:
//   - A lone uuid has its digits swapped.
//   - A key with an integer in it gives 64 bits of salted hash, then that integer under a mask made from the hash.
//   - Any other key is hashed whole. It is found again from memory, or else by a scan.
//
// The salt is the table's own, so no two tables' rows share a uid.
type key struct {
	*catalog.Source
	parts []*catalog.Attribute
	// lead is the place of the part that a uid carries, or -1.
	lead int
}

func keyOf(table *catalog.Table) key {
	k := key{Source: table.Source, parts: lists.Map(table.Source.Relation.Key, table.Source.Relation.Attribute)}
	k.lead = slices.IndexFunc(k.parts, func(a *catalog.Attribute) bool { return a.ShownAs().Is().Whole && !a.Array })
	if k.isUUID() {
		k.lead = 0
	}
	return k
}

func (k key) isUUID() bool {
	return len(k.parts) == 1 && k.parts[0].Family == "uuid" && !k.parts[0].Array
}

// whole reports whether a uid carries all of the key.
func (k key) whole() bool { return len(k.parts) == 1 && k.lead == 0 }

const hexDigits = "0123456789abcdef"

func (k key) swappedDigits() string {
	rank, digits := sha256.Sum256([]byte(k.Salt)), []byte(hexDigits)
	slices.SortStableFunc(digits, func(a, b byte) int {
		return cmp.Compare(rank[strings.IndexByte(hexDigits, a)], rank[strings.IndexByte(hexDigits, b)])
	})
	return string(digits)
}

// uid is the SQL for the uid of the row whose key some columns hold. It is null if one of them is.
func (k key) uid(columns []string) string {
	if k.isUUID() {
		return fmt.Sprintf("translate(%s::text, '%s', '%s')::uuid", columns[0], hexDigits, k.swappedDigits())
	}
	spelled := literal(k.Salt)
	for i, part := range k.parts {
		spelled += " || quote_literal(" + spelling(part, columns[i]) + ")"
	}
	if k.lead < 0 {
		return "md5(" + spelled + ")::uuid"
	}
	hash := "left(md5(" + spelled + "), 16)"
	return fmt.Sprintf("(%s || lpad(to_hex(%s::bigint # %s), 16, '0'))::uuid", hash, columns[k.lead], k.mask(hash))
}

func (k key) mask(hash string) string {
	return bigintOf("left(md5(" + hash + " || " + literal(k.Salt) + "), 16)")
}

func bigintOf(hex string) string { return "('x' || " + hex + ")::bit(64)::bigint" }

// leadOf is the SQL for the part of the key that a uid carries.
func (k key) leadOf(uid string) string {
	if k.isUUID() {
		return fmt.Sprintf("translate(%s::text, '%s', '%s')::uuid", uid, k.swappedDigits(), hexDigits)
	}
	digits := "replace(" + uid + "::text, '-', '')"
	return "(" + bigintOf("right("+digits+", 16)") + " # " + k.mask("left("+digits+", 16)") + ")"
}

// spelling is the SQL for a text that equal keys share, also when a foreign key holds one in a neighbouring type.
func spelling(part *catalog.Attribute, value string) string {
	switch {
	case part.Array:
	case part.Family == "numeric":
		return "trim_scale(" + value + "::numeric)::text"
	case part.Family == "citext":
		return "lower(" + value + "::text)"
	case part.Family == "bpchar":
		return "rtrim(" + value + "::text)"
	case part.Family == "bytea":
		return "encode(" + value + ", 'hex')"
	case part.ShownAs().Is().Dated:
		return "trim_scale(extract(epoch FROM " + value + "))::text"
	}
	return value + "::text"
}

// locate is the condition that some columns hold the key of one of the named rows.
func (s *statement) locate(k key, columns, uids []string) string {
	listed := "unnest(" + s.param(uids) + "::text[]::uuid[]) u"
	exact := k.uid(columns) + " IN (SELECT u FROM " + listed + ")"
	if known := k.Keys.Recall(uids); len(known) > 0 {
		for i, part := range k.parts {
			values := lists.Map(known, func(key []string) string { return key[i] })
			exact += " AND " + columns[i] + " = ANY(ARRAY(SELECT unnest(" + s.param(values) + "::text[])::" + part.Base + "))"
		}
	} else if k.lead >= 0 {
		exact += " AND " + columns[k.lead] + " = ANY(ARRAY(SELECT " + k.leadOf("u") + " FROM " + listed + "))"
	}
	return "(" + exact + ")"
}

// learning ends a select list with each row's uid and key, which each takes off again and remembers.
func (s *statement) learning() string {
	return strings.Join(append([]string{""}, s.toLearn()...), ", ")
}

// toLearn is learning as a list.
func (s *statement) toLearn() []string {
	table := s.view.Table
	if !table.Attached() || !table.Source.Keyed() {
		return nil
	}
	if k := keyOf(table); k.whole() || slices.ContainsFunc(k.parts, func(a *catalog.Attribute) bool { return a.Array }) {
		return nil
	}
	s.learned = 1 + len(table.Source.Relation.Key)
	return append([]string{"t.uid"}, raw(table, "t", table.Source.Relation.Key)...)
}

func (s *statement) learn(cells []catalog.Cell) []catalog.Cell {
	rest := len(cells) - s.learned
	// A cell shares its bytes with its whole row, which must not be kept.
	texts := lists.Map(cells[rest:], func(cell catalog.Cell) string { return strings.Clone(*cell) })
	s.view.Table.Source.Keys.Remember(texts[0], texts[1:])
	return cells[:rest:rest]
}
