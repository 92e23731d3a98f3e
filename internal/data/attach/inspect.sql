-- One JSON document for each named relation that exists, in the shape of the type found.
SELECT json_build_object(
    'schema', n.nspname, 'table', c.relname, 'oid', c.oid::bigint, 'comment', obj_description(c.oid, 'pg_class'),
    'kind', kind.name, 'shape', $shape, 'no_update', NOT has_any_column_privilege(c.oid, 'UPDATE'),

    'attributes', (SELECT json_agg(json_build_object(
            'number', a.attnum, 'name', a.attname, 'identity', $identity, 'type', format_type(a.atttypid, a.atttypmod),
            'base', format_type(base.oid, -1), 'array', chain.list,
            'family', CASE WHEN base.typtype = 'e' THEN 'enum' WHEN base.typtype IN ('r', 'm') THEN 'range'
                WHEN base.typtype = 'c' THEN 'composite' ELSE base.typname END,
            'values', (SELECT json_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = base.oid),
            'not_null', a.attnotnull OR chain.not_null AND c.relkind IN ('r', 'p'),
            'default', CASE WHEN a.attidentity <> '' THEN 'identity' ELSE coalesce(pg_get_expr(d.adbin, d.adrelid), declared.typdefault) END,
            'generated', a.attgenerated <> '', 'always', a.attidentity = 'a', 'comment', col_description(c.oid, a.attnum),
            'collation', own.oid::regcollation::text, 'nondeterministic', NOT own.collisdeterministic
        ) ORDER BY a.attnum)
        FROM pg_attribute a
        JOIN pg_type declared ON declared.oid = a.atttypid
        LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
        LEFT JOIN pg_collation own ON own.oid = a.attcollation AND own.collname NOT IN ('default', 'C', 'POSIX', 'ucs_basic')
        CROSS JOIN LATERAL (
            WITH RECURSIVE under (oid, depth, list, not_null) AS (
                SELECT a.atttypid, 0, false, false
                UNION ALL
                SELECT CASE WHEN t.typtype = 'd' THEN t.typbasetype ELSE t.typelem END, depth + 1,
                    list OR t.typtype <> 'd', not_null OR t.typnotnull AND NOT list
                FROM under JOIN pg_type t ON t.oid = under.oid
                WHERE t.typtype = 'd' OR t.typcategory = 'A' AND t.typelem <> 0)
            SELECT * FROM under ORDER BY depth DESC LIMIT 1) chain
        JOIN pg_type base ON base.oid = chain.oid
        WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped),

    'key', (SELECT json_agg(a.attname ORDER BY k.n)
        FROM pg_constraint p, unnest(p.conkey) WITH ORDINALITY k (num, n), pg_attribute a
        WHERE p.conrelid = c.oid AND p.contype = 'p' AND a.attrelid = c.oid AND a.attnum = k.num
            AND kind.name IN ('table', 'partitioned table')),

    -- A foreign key that is declared on the partitions counts as their table's.
    'foreign_keys', (SELECT jsonb_agg(DISTINCT jsonb_build_object(
            'columns', pairs.own, 'target_columns', pairs.theirs,
            'target', jsonb_build_object('schema', tn.nspname, 'table', t.relname),
            'on_delete', CASE f.confdeltype WHEN 'c' THEN 'cascade' WHEN 'n' THEN 'set null' WHEN 'd' THEN 'set default' END))
        FROM pg_constraint f
        JOIN pg_class t ON t.oid = f.confrelid
        JOIN pg_namespace tn ON tn.oid = t.relnamespace
        CROSS JOIN LATERAL (
            SELECT jsonb_agg(a.attname ORDER BY k.n), jsonb_agg(b.attname ORDER BY k.n)
            FROM unnest(f.conkey, f.confkey) WITH ORDINALITY k (own, theirs, n)
            JOIN pg_attribute a ON a.attrelid = f.conrelid AND a.attnum = k.own
            JOIN pg_attribute b ON b.attrelid = f.confrelid AND b.attnum = k.theirs) pairs (own, theirs)
        WHERE f.contype = 'f' AND f.conparentid = 0 AND f.conrelid = ANY (family.oids)),

    'constraints', (SELECT json_agg(json_build_object(
            'name', r.name, 'unique', r.is_unique, 'check', r.definition,
            'columns', (SELECT json_agg(attname ORDER BY attnum) FROM pg_attribute WHERE attrelid = c.oid AND attnum = ANY (r.numbers))
        ) ORDER BY r.name)
        FROM (SELECT conname, false, CASE WHEN contype = 'c' THEN pg_get_constraintdef(oid, true) END, conkey
                FROM pg_constraint WHERE conrelid = c.oid AND contype IN ('c', 'f', 'x')
            UNION ALL
            SELECT x.relname, i.indpred IS NULL AND i.indexprs IS NULL, NULL, (i.indkey::int2[])[:i.indnkeyatts - 1]
                FROM pg_index i JOIN pg_class x ON x.oid = i.indexrelid WHERE i.indrelid = c.oid AND i.indisunique
        ) r (name, is_unique, definition, numbers)),

    -- The enabled row triggers that run before a write, and so can change the row.
    'triggers', (SELECT jsonb_agg(DISTINCT jsonb_build_object(
            'on_insert', g.tgtype & 4 <> 0, 'on_update', g.tgtype & 16 <> 0, 'conditional', g.tgqual IS NOT NULL OR g.tgattr::text <> '',
            'source', p.prosrc, 'argument', split_part(encode(g.tgargs, 'escape'), '\000', 1)))
        FROM pg_trigger g JOIN pg_proc p ON p.oid = g.tgfoid
        WHERE g.tgrelid = ANY (family.oids) AND g.tgtype & 3 = 3 AND g.tgenabled IN ('O', 'A')),

    'firing', ARRAY(SELECT tgname FROM pg_trigger WHERE tgrelid = ANY (family.oids) AND tgenabled IN ('O', 'A') AND NOT tgisinternal
        GROUP BY tgname HAVING count(*) = cardinality(family.oids)))
FROM unnest($1::text[], $2::text[]) wanted (schema, name)
JOIN pg_namespace n ON n.nspname = wanted.schema
JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = wanted.name AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
CROSS JOIN LATERAL (SELECT CASE c.relkind
    WHEN 'p' THEN 'partitioned table' WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' WHEN 'f' THEN 'foreign table'
    ELSE CASE WHEN EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid) THEN 'table that others inherit from' ELSE 'table' END END) kind (name)
-- pg_partition_tree would lock each partition until the transaction ends, and so stand in the way of a migration.
CROSS JOIN LATERAL (SELECT ARRAY(WITH RECURSIVE tree (oid) AS (
    SELECT c.oid UNION SELECT inhrelid FROM pg_inherits, tree WHERE inhparent = tree.oid AND c.relkind = 'p') SELECT oid FROM tree)) family (oids)
