package query

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"remit/internal/platform/lists"
)

// Tree is one SELECT, made only of the nodes in this file.
type Tree struct {
	sql      string
	root     *selectStmt
	mentions Mentions
}

// node is PostgreSQL's parse tree as the parser writes it in JSON. One field is set. These types are the list of what
// is allowed: a node or a field that they lack is refused when the tree is read.
type node struct {
	Select    *selectStmt    `json:"SelectStmt"`
	With      *withQuery     `json:"CommonTableExpr"`
	Target    *target        `json:"ResTarget"`
	Sort      *sortBy        `json:"SortBy"`
	Window    *window        `json:"WindowDef"`
	Grouping  *groupingSet   `json:"GroupingSet"`
	Table     *rangeVar      `json:"RangeVar"`
	Subquery  *rangeSubquery `json:"RangeSubselect"`
	Functions *rangeFunction `json:"RangeFunction"`
	Join      *joinExpr      `json:"JoinExpr"`
	ColumnDef *columnDef     `json:"ColumnDef"`

	Column      *columnRef   `json:"ColumnRef"`
	Constant    *constant    `json:"A_Const"`
	Operator    *operation   `json:"A_Expr"`
	Logic       *logic       `json:"BoolExpr"`
	NullTest    *test        `json:"NullTest"`
	BooleanTest *test        `json:"BooleanTest"`
	Cast        *cast        `json:"TypeCast"`
	Collate     *collate     `json:"CollateClause"`
	Call        *call        `json:"FuncCall"`
	Named       *namedArg    `json:"NamedArgExpr"`
	Keyword     *keyword     `json:"SQLValueFunction"`
	Case        *caseExpr    `json:"CaseExpr"`
	When        *when        `json:"CaseWhen"`
	Coalesce    *form        `json:"CoalesceExpr"`
	Extreme     *form        `json:"MinMaxExpr"`
	GroupedBy   *form        `json:"GroupingFunc"`
	Row         *form        `json:"RowExpr"`
	Array       *form        `json:"A_ArrayExpr"`
	Sublink     *sublink     `json:"SubLink"`
	Indirection *indirection `json:"A_Indirection"`
	Subscript   *subscript   `json:"A_Indices"`

	Star    *struct{} `json:"A_Star"`
	List    *struct{ Items []*node }
	String  *struct{ Sval string }
	Integer *struct{ Ival int }
}

type (
	selectStmt struct {
		WithClause *struct {
			Ctes      []*node
			Recursive bool
			Location  int
		}
		DistinctClause, TargetList, FromClause, GroupClause, WindowClause, ValuesLists, SortClause []*node
		WhereClause, HavingClause, LimitOffset, LimitCount                                         *node
		GroupDistinct, All                                                                         bool
		LimitOption, Op                                                                            string
		Larg, Rarg                                                                                 *selectStmt
	}
	withQuery struct {
		Ctename, Ctematerialized string
		Aliascolnames            []*node
		Ctequery                 *node
		Location                 int
	}
	target struct {
		Name     string
		Val      *node
		Location int
	}
	sortBy struct {
		Node      *node
		Direction string `json:"sortby_dir"`
		Nulls     string `json:"sortby_nulls"`
		Location  int
	}
	window struct {
		Name, Refname                string
		PartitionClause, OrderClause []*node
		FrameOptions, Location       int
		StartOffset, EndOffset       *node
	}
	groupingSet struct {
		Kind     string
		Content  []*node
		Location int
	}
	alias struct {
		Aliasname string
		Colnames  []*node
	}
	rangeVar struct {
		Catalogname, Schemaname, Relname, Relpersistence string
		Inh                                              bool
		Alias                                            *alias
		Location                                         int
	}
	rangeSubquery struct {
		Lateral  bool
		Subquery *node
		Alias    *alias
	}
	rangeFunction struct {
		Lateral, Ordinality   bool
		RowsFrom              bool `json:"is_rowsfrom"`
		Functions, Coldeflist []*node
		Alias                 *alias
	}
	joinExpr struct {
		Jointype          string
		IsNatural         bool
		Larg, Rarg, Quals *node
		UsingClause       []*node
		UsingAlias        *alias `json:"join_using_alias"`
		Alias             *alias
	}
	columnDef struct {
		Colname  string
		TypeName *typeName
		Local    bool `json:"is_local"`
		Location int
	}
	columnRef struct {
		Fields   []*node
		Location int
	}
	constant struct {
		Ival     *struct{ Ival int }
		Fval     *struct{ Fval string }
		Sval     *struct{ Sval string }
		Bsval    *struct{ Bsval string }
		Boolval  *struct{ Boolval bool }
		Isnull   bool
		Location int
	}
	operation struct {
		Kind         string
		Name         []*node
		Lexpr, Rexpr *node
		Location     int
	}
	logic struct {
		Boolop   string
		Args     []*node
		Location int
	}
	test struct {
		Arg                        *node
		Nulltesttype, Booltesttype string
		Location                   int
	}
	typeName struct {
		Names, Typmods, ArrayBounds []*node
		Typemod, Location           int
	}
	cast struct {
		Arg      *node
		TypeName *typeName
		Location int
	}
	collate struct {
		Arg      *node
		Collname []*node
		Location int
	}
	call struct {
		Funcname, Args []*node
		Order          []*node `json:"agg_order"`
		Filter         *node   `json:"agg_filter"`
		WithinGroup    bool    `json:"agg_within_group"`
		Star           bool    `json:"agg_star"`
		Distinct       bool    `json:"agg_distinct"`
		Over           *window
		Funcformat     string
		Location       int
	}
	namedArg struct {
		Arg                 *node
		Name                string
		Argnumber, Location int
	}
	keyword struct {
		Op               string
		Typmod, Location int
	}
	caseExpr struct {
		Arg, Defresult *node
		Args           []*node
		Location       int
	}
	when struct {
		Expr, Result *node
		Location     int
	}
	// form is a keyword before a list, as COALESCE is.
	form struct {
		Args, Elements []*node
		Op             string
		RowFormat      string `json:"row_format"`
		Location       int
	}
	sublink struct {
		SubLinkType         string
		Testexpr, Subselect *node
		OperName            []*node
		Location            int
	}
	indirection struct {
		Arg         *node
		Indirection []*node
	}
	subscript struct {
		Slice      bool `json:"is_slice"`
		Lidx, Uidx *node
	}
)

// inWords names, as their authors know them, the nodes and fields that are refused.
var inWords = map[string]string{
	"intoClause": "SELECT INTO", "lockingClause": "locking (FOR UPDATE, FOR SHARE)", "ParamRef": "a parameter such as $1",
	"search_clause": "SEARCH", "cycle_clause": "CYCLE", "useOp": "ORDER BY USING", "func_variadic": "VARIADIC", "setof": "SETOF",
	"collClause": "COLLATE in a list of columns", "SetToDefault": "DEFAULT", "MergeSupportFunc": "MERGE_ACTION",
	"RangeTableSample": "TABLESAMPLE", "RangeTableFunc": "XMLTABLE", "XmlExpr": "an XML expression", "XmlSerialize": "XMLSERIALIZE",
	"JsonTable": "JSON_TABLE", "JsonFuncExpr": "JSON_VALUE, JSON_QUERY or JSON_EXISTS", "JsonIsPredicate": "IS JSON",
	"JsonObjectConstructor": "JSON_OBJECT", "JsonArrayConstructor": "JSON_ARRAY", "JsonArrayQueryConstructor": "JSON_ARRAY",
	"JsonObjectAgg": "JSON_OBJECTAGG", "JsonArrayAgg": "JSON_ARRAYAGG", "JsonParseExpr": "JSON()", "JsonScalarExpr": "JSON_SCALAR",
	"JsonSerializeExpr": "JSON_SERIALIZE", "VariableSetStmt": "SET", "VariableShowStmt": "SHOW", "ViewStmt": "CREATE VIEW",
	"IndexStmt": "CREATE INDEX", "TransactionStmt": "BEGIN, COMMIT or ROLLBACK",
}

var (
	wordStart    = regexp.MustCompile(`\B[A-Z]`)
	anyName      = regexp.MustCompile(`\{"String":\{"sval":("(?:[^"\\]|\\.)*")`)
	nextLocation = regexp.MustCompile(`"location":(\d+)`)
)

func readTree(sql, tree string) (*Tree, error) {
	var read struct {
		Version int
		Stmts   []struct {
			Stmt     node
			Location int `json:"stmt_location"`
			Length   int `json:"stmt_len"`
		}
	}
	decoder := json.NewDecoder(strings.NewReader(tree))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&read); err != nil {
		return nil, refuseNode(sql, tree, err)
	}
	if len(read.Stmts) != 1 {
		return nil, refusal("must be one SELECT, not "+strconv.Itoa(len(read.Stmts))+" statements", 0)
	}
	t := &Tree{sql: sql, root: read.Stmts[0].Stmt.Select, mentions: Mentions{}}
	for _, match := range anyName.FindAllStringSubmatch(tree, -1) {
		var name string
		_ = json.Unmarshal([]byte(match[1]), &name) // the decoder has read it once
		t.mentions[name] = true
	}
	return t, nil
}

// refuseNode names the node at which reading a tree failed.
func refuseNode(sql, tree string, err error) error {
	key, unknown := strings.CutPrefix(err.Error(), "json: unknown field ")
	if !unknown {
		return refusal(tooDeep, 0) // nothing else stops the decoder
	}
	position := 0
	if _, rest, _ := strings.Cut(tree, key+":"); nextLocation.MatchString(rest) {
		location, _ := strconv.Atoi(nextLocation.FindStringSubmatch(rest)[1])
		position = positionIn(sql, location)
	}
	name := strings.Trim(key, `"`)
	if statement, is := strings.CutSuffix(name, "Stmt"); is {
		words := cmp.Or(inWords[name], strings.ToUpper(wordStart.ReplaceAllString(statement, " $0")))
		return refusal(words+" is not allowed: a query is one SELECT", position)
	}
	return refusal(cmp.Or(inWords[name], name)+" is not allowed", position)
}

// words returns a list of names.
func words(nodes []*node) []string {
	return lists.Map(nodes, func(n *node) string { return n.String.Sval })
}

// text returns a string literal.
func (n *node) text() (string, bool) {
	if n.Constant == nil || n.Constant.Sval == nil {
		return "", false
	}
	return n.Constant.Sval.Sval, true
}

// integer returns a small whole number that is written out.
func (n *node) integer() (int, bool) {
	if n.Constant == nil || n.Constant.Ival == nil {
		return 0, false
	}
	return n.Constant.Ival.Ival, true
}

// bareName returns a name that stands alone, or "".
func (n *node) bareName() string {
	if n.Column == nil || len(n.Column.Fields) != 1 || n.Column.Fields[0].String == nil {
		return ""
	}
	return n.Column.Fields[0].String.Sval
}

// spoken turns a constant of PostgreSQL's, such as SORTBY_NULLS_LAST, into its SQL.
func spoken(constant, prefix string) string {
	return strings.ReplaceAll(strings.TrimPrefix(constant, prefix), "_", " ")
}
