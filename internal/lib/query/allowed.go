package query

import "strings"

var (
	// Comparisons are the operators that a column's own type may define, as citext does. All others are PostgreSQL's own.
	Comparisons = strings.Fields("= <> < <= > >= ~~ ~~* !~~ !~~* ~ ~* !~ !~*")

	otherOperators = strings.Fields("+ - * / % ^ |/ ||/ @ & | # << >> || ^@ -> ->> #> #>> #- @> <@ && ? ?| ?& -|- &< &>")

	// types are those to which a value may be cast, each with its Class.
	types = map[string]Class{
		"int2": Exact, "int4": Exact, "int8": Exact, "numeric": Exact, "float4": Float, "float8": Float,
		"text": Text, "varchar": Text, "bpchar": Text, "bool": "bool", "uuid": "uuid",
		"date": Moment, "timestamp": Moment, "timestamptz": Moment, "time": "time", "timetz": "", "interval": "",
		"json": "", "jsonb": "", "jsonpath": "", "bytea": "", "money": "", "bit": "", "varbit": "", "inet": "", "cidr": "",
		"int4range": "", "int8range": "", "numrange": "", "daterange": "", "tsrange": "", "tstzrange": "",
	}
	// padded types fill a value up to their length.
	padded = []string{"bpchar", "bit"}

	// collectors are the aggregates that keep all their input.
	collectors = strings.Fields("array_agg string_agg json_agg jsonb_agg json_object_agg jsonb_object_agg")
	returnRows = strings.Fields(`generate_series generate_subscripts unnest string_to_table regexp_split_to_table regexp_matches
		json_each jsonb_each json_each_text jsonb_each_text json_array_elements jsonb_array_elements json_array_elements_text
		jsonb_array_elements_text json_object_keys jsonb_object_keys json_to_recordset jsonb_to_recordset jsonb_path_query`)
)

// functions are all that may be called, each with the most that it can make of its arguments. A later line wins.
var functions = func() map[string]sizer {
	all := map[string]sizer{}
	allow := func(size sizer, names string) {
		for name := range strings.FieldsSeq(names) {
			all[name] = size
		}
	}
	allow(small, `count sum avg stddev stddev_pop stddev_samp variance var_pop var_samp corr covar_pop covar_samp bool_and bool_or every
		regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy bit_and bit_or bit_xor
		row_number rank dense_rank percent_rank cume_dist ntile num_nulls num_nonnulls
		abs cbrt ceil ceiling degrees div floor gcd lcm ln log log10 min_scale mod pi radians random round scale sign sqrt
		trim_scale trunc width_bucket sin cos tan cot asin acos atan atan2 sind cosd tand cotd asind acosd atand atan2d
		sinh cosh tanh asinh acosh atanh int2 int4 int8 float4 float8 bool to_hex to_number
		length char_length character_length octet_length bit_length ascii chr md5 sha256 strpos position starts_with
		regexp_count regexp_instr regexp_like is_normalized
		now transaction_timestamp statement_timestamp clock_timestamp age date date_bin date_part date_trunc extract isfinite overlaps
		justify_days justify_hours justify_interval make_date make_interval make_time make_timestamp make_timestamptz
		timezone timestamptz to_date to_timestamp
		array_dims array_length array_lower array_ndims array_position array_upper cardinality
		json_array_length jsonb_array_length json_typeof jsonb_typeof jsonb_exists jsonb_exists_any jsonb_exists_all
		int4range int8range numrange daterange tsrange tstzrange isempty lower_inc lower_inf upper_inc upper_inf range_merge
		host masklen network`)
	allow(part, strings.Join(returnRows, " ")+` min max any_value lag lead first_value last_value nth_value mode percentile_cont percentile_disc
		lower upper initcap btrim ltrim rtrim left right substr substring split_part reverse translate regexp_substr normalize text decode
		array_positions array_remove trim_array json_extract_path jsonb_extract_path json_extract_path_text jsonb_extract_path_text
		json_strip_nulls jsonb_strip_nulls json_to_record jsonb_to_record`)
	allow(raised, "exp pow power")
	allow(joined, "concat overlay array_append array_prepend array_cat jsonb_set jsonb_insert")
	allow(quoted, `quote_literal quote_ident quote_nullable encode like_escape similar_to_escape string_to_array regexp_split_to_array
		to_json to_jsonb row_to_json array_to_json jsonb_pretty jsonb_object json_build_array jsonb_build_array json_build_object jsonb_build_object`)
	allow(collected, strings.Join(collectors, " "))
	allow(separated, "concat_ws array_to_string")
	allow(replaced, "replace regexp_replace array_replace")
	allow(matched, "regexp_match regexp_matches")
	allow(paddedTo, "lpad rpad")
	allow(formatted, "format")
	allow(spelledOut, "to_char")
	allow(alongPath, "jsonb_path_exists jsonb_path_match jsonb_path_query jsonb_path_query_array jsonb_path_query_first")
	return all
}()
