/*
 * A query as nested Lists, which a plan can copy, cache and send to workers.
 *
 * Each struct becomes a List whose first member is an integer List of its scalars. The writer and
 * the reader of a struct stand together, and take its members in the same order.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/lsyscache.h"

#include "source/query.h"

typedef struct Reading
{
	Oid user_id;
	List *relations; /* the tables among those read so far */
} Reading;

static List *write_exprs(List *exprs);
static List *read_exprs(const Reading *reading, List *nodes);

static int
scalar(List *nodes, int position)
{
	return list_nth_int(linitial(nodes), position);
}

static Const *
write_value(const GfExpr *expr)
{
	int16 length;
	bool by_value;

	if (expr->op != GF_OP_VALUE || expr->param != GF_NO_PARAM)
		return NULL;
	get_typlenbyval(expr->type, &length, &by_value);
	return makeConst(expr->type, -1, InvalidOid, length, expr->value, expr->isnull, by_value);
}

static List *
write_expr(const GfExpr *expr)
{
	List *scalars;

	if (expr == NULL)
		return NIL;
	scalars = list_make5_int(expr->op, (int) expr->type, (int) expr->collation, expr->distinct,
	                         expr->param);
	if (expr->op == GF_OP_COLUMN)
		scalars = lappend_int(lappend_int(scalars, expr->relation), expr->column->attnum);
	return list_make3(scalars, write_exprs(expr->args), write_value(expr));
}

static GfColumn *
find_column(const Reading *reading, int id, int attnum)
{
	ListCell *cell;

	foreach (cell, reading->relations)
	{
		const GfRelation *relation = lfirst(cell);

		if (relation->id == id)
			return &relation->table->columns[attnum - 1];
	}
	elog(ERROR, "query has no relation %d", id);
}

static GfExpr *
read_expr(const Reading *reading, List *nodes)
{
	const Const *value;
	GfExpr *expr;

	if (nodes == NIL)
		return NULL;
	expr = gf_expr_call(scalar(nodes, 0), scalar(nodes, 1), read_exprs(reading, lsecond(nodes)));
	expr->collation = scalar(nodes, 2);
	expr->distinct = scalar(nodes, 3);
	expr->param = scalar(nodes, 4);
	if (expr->op == GF_OP_COLUMN)
	{
		expr->relation = scalar(nodes, 5);
		expr->column = find_column(reading, expr->relation, scalar(nodes, 6));
		gf_column_require(expr->column);
		if (expr->column->type != expr->type)
			gf_table_changed(expr->column->table,
			                 psprintf("Column \"%s\" has another type.", expr->column->name));
	}
	if ((value = lthird(nodes)) != NULL)
	{
		expr->known = true;
		expr->isnull = value->constisnull;
		expr->value = value->constvalue;
	}
	return expr;
}

static List *
write_exprs(List *exprs)
{
	List *nodes = NIL;
	ListCell *cell;

	check_stack_depth();
	foreach (cell, exprs)
		nodes = lappend(nodes, write_expr(lfirst(cell)));
	return nodes;
}

static List *
read_exprs(const Reading *reading, List *nodes)
{
	List *exprs = NIL;
	ListCell *cell;

	check_stack_depth();
	foreach (cell, nodes)
		exprs = lappend(exprs, read_expr(reading, lfirst(cell)));
	return exprs;
}

static List *
write_relation(const GfRelation *relation)
{
	if (relation->table != NULL)
		return list_make1(list_make2_int(relation->id, (int) relation->table->relid));
	return list_make4(list_make2_int(relation->id, relation->join), write_relation(relation->left),
	                  write_relation(relation->right), write_exprs(relation->on));
}

static GfRelation *
read_relation(Reading *reading, List *nodes)
{
	GfRelation *relation = palloc0(sizeof(GfRelation));

	relation->id = scalar(nodes, 0);
	if (list_length(nodes) == 1)
	{
		relation->table = gf_table_open(scalar(nodes, 1), reading->user_id);
		reading->relations = lappend(reading->relations, relation);
		return relation;
	}
	relation->join = scalar(nodes, 1);
	relation->left = read_relation(reading, lsecond(nodes));
	relation->right = read_relation(reading, lthird(nodes));
	relation->on = read_exprs(reading, lfourth(nodes));
	return relation;
}

static List *
write_order(List *keys)
{
	List *nodes = NIL;
	ListCell *cell;

	foreach (cell, keys)
	{
		const GfSortKey *key = lfirst(cell);
		List *scalars = list_make3_int((int) key->collation, key->descending, key->nulls_first);

		nodes = lappend(nodes, list_make2(scalars, write_expr(key->expr)));
	}
	return nodes;
}

static List *
read_order(const Reading *reading, List *nodes)
{
	List *keys = NIL;
	ListCell *cell;

	foreach (cell, nodes)
	{
		List *written = lfirst(cell);
		GfSortKey *key = palloc(sizeof(GfSortKey));

		*key = (GfSortKey){.collation = scalar(written, 0),
		                   .descending = scalar(written, 1),
		                   .nulls_first = scalar(written, 2),
		                   .expr = read_expr(reading, lsecond(written))};
		keys = lappend(keys, key);
	}
	return keys;
}

/* A sample is left out: only ANALYZE asks for one, and it has no plan. */
List *
gf_query_to_nodes(const GfQuery *query)
{
	List *scalars = list_make5_int(query->command, query->grouped, query->for_update,
	                               (int) Min(query->rows_wanted, INT_MAX), query->offloaded);
	List *rows = list_make5(write_exprs(query->outputs), write_exprs(query->assigned),
	                        write_exprs(query->filters), write_exprs(query->hints),
	                        write_exprs(query->lookup_by));
	List *shape = list_make5(write_exprs(query->group_by), write_exprs(query->having),
	                         write_order(query->order_by), write_expr(query->limit),
	                         write_expr(query->offset));

	scalars = lappend_int(lappend_int(scalars, query->partial), query->top_count);
	shape = lappend(shape, write_order(query->top_by));
	return list_make4(scalars, write_relation(query->from), rows, shape);
}

GfQuery *
gf_query_from_nodes(List *nodes, Oid user_id)
{
	Reading reading = {.user_id = user_id};
	GfQuery *query = palloc0(sizeof(GfQuery));
	List *rows = lthird(nodes);
	List *shape = lfourth(nodes);

	query->command = scalar(nodes, 0);
	query->grouped = scalar(nodes, 1);
	query->for_update = scalar(nodes, 2);
	query->rows_wanted = scalar(nodes, 3);
	query->partial = scalar(nodes, 5);
	query->top_count = scalar(nodes, 6);
	query->offloaded = scalar(nodes, 4);
	query->from = read_relation(&reading, lsecond(nodes));

	query->outputs = read_exprs(&reading, list_nth(rows, 0));
	query->assigned = read_exprs(&reading, list_nth(rows, 1));
	query->filters = read_exprs(&reading, list_nth(rows, 2));
	query->hints = read_exprs(&reading, list_nth(rows, 3));
	query->lookup_by = read_exprs(&reading, list_nth(rows, 4));

	query->group_by = read_exprs(&reading, list_nth(shape, 0));
	query->having = read_exprs(&reading, list_nth(shape, 1));
	query->order_by = read_order(&reading, list_nth(shape, 2));
	query->limit = read_expr(&reading, list_nth(shape, 3));
	query->offset = read_expr(&reading, list_nth(shape, 4));
	query->top_by = read_order(&reading, list_nth(shape, 5));
	return query;
}
