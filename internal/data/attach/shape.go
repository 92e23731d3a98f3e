package attach

// ShapeSQL is the SQL for the Relation.Shape of the relation with an oid.
func ShapeSQL(oid string) string {
	return `left(md5(concat(
		(SELECT string_agg(concat_ws(' ', attnum, quote_ident(attname), atttypid, atttypmod, attgenerated), ',' ORDER BY attnum)
			FROM pg_catalog.pg_attribute WHERE attrelid = ` + oid + ` AND attnum > 0 AND NOT attisdropped),
		(SELECT indkey::text FROM pg_catalog.pg_index WHERE indrelid = ` + oid + ` AND indisprimary))), 12)`
}

// IdentitySQL is the SQL for the Attribute.Identity of a row of pg_attribute called a.
const IdentitySQL = `a.attnum || ' ' || CASE a.atttypid
	WHEN 'int2'::regtype THEN 'int8' WHEN 'int4'::regtype THEN 'int8' WHEN 'float4'::regtype THEN 'float8' WHEN 'varchar'::regtype THEN 'text'
	ELSE a.atttypid::regtype END::oid`
