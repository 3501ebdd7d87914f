/*
 * Writes INSERT in its several forms of upsert, and UPDATE, DELETE and SELECT by key.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "database/dml.h"

typedef struct Sql
{
	StringInfoData text;
	const GfTable *table;
	const GfProduct *product;
	int parameters;
} Sql;

static void
add(Sql *sql, const char *text)
{
	appendStringInfoString(&sql->text, text != NULL ? text : "");
}

static void
add_table(Sql *sql)
{
	gf_render_table(sql->product->dialect, &sql->text, &gf_remote_table(sql->table)->sql);
}

static Sql
begin_sql(const GfTable *table, const char *verb)
{
	Sql sql = {.table = table, .product = gf_remote_table(table)->product};

	initStringInfo(&sql.text);
	add(&sql, verb);
	return sql;
}

/* The cast ties a prepared statement's text to the binary form that it takes. */
static void
add_parameter(Sql *sql, Oid type)
{
	if (sql->product->numbers_parameters)
		appendStringInfo(&sql->text, "$%d::%s", ++sql->parameters,
		                 format_type_with_typemod(type, -1));
	else
		add(sql, "?");
}

/* A read_as template has one "@1". */
static void
add_reading(Sql *sql, const GfColumn *column)
{
	const char *template =
		gf_remote_column(column)->sql.read_as ? gf_remote_column(column)->sql.read_as : "@1";
	const char *slot = strstr(template, "@1");

	appendBinaryStringInfo(&sql->text, template, (int) (slot - template));
	gf_render_name(sql->product->dialect, &sql->text, column->name);
	add(sql, slot + strlen("@1"));
}

/*
 * Fills in a template for each column. "#" is its name, "@" how it is read, "?" a parameter, "*" a
 * parameter that is an array of such values, and "!" the cast to its remote type.
 */
static void
add_each(Sql *sql, List *columns, const char *template, const char *separator)
{
	ListCell *cell;

	foreach (cell, columns)
	{
		const GfColumn *column = lfirst(cell);

		add(sql, foreach_current_index(cell) > 0 ? separator : "");
		for (const char *c = template; *c != '\0'; c++)
			if (*c == '#')
				gf_render_name(sql->product->dialect, &sql->text, column->name);
			else if (*c == '@')
				add_reading(sql, column);
			else if (*c == '?' || *c == '*')
				add_parameter(sql, *c == '?' ? column->type : get_array_type(column->type));
			else if (*c != '!')
				appendStringInfoChar(&sql->text, *c);
			else if (gf_remote_column(column)->cast != NULL)
				appendStringInfo(&sql->text, "::%s", gf_remote_column(column)->cast);
	}
}

static void
add_list(Sql *sql, const char *before, List *columns, const char *template, const char *after)
{
	add(sql, before);
	add_each(sql, columns, template, ", ");
	add(sql, after);
}

static void
add_key_condition(Sql *sql)
{
	add(sql, " WHERE ");
	add_each(sql, sql->table->key, "# = ?!", " AND ");
}

static char *
with_returning(Sql *sql, const GfDml *dml)
{
	if (dml->returning != NIL && sql->product->has_returning)
		add_list(sql, " RETURNING ", dml->returning, "@", "");
	return sql->text.data;
}

static char *
merge(const GfDml *dml)
{
	Sql sql = begin_sql(dml->table, "MERGE INTO ");
	List *others = list_difference_ptr(dml->columns, dml->table->key);

	add_table(&sql);
	add(&sql, sql.product->merge_hint);
	appendStringInfo(&sql.text, " t USING %s ON (", sql.product->one_row);
	add_each(&sql, dml->table->key, "t.# = ?", " AND ");
	add(&sql, ")");
	if (others != NIL)
		add_list(&sql, " WHEN MATCHED THEN UPDATE SET ", others, "# = ?", "");
	add_list(&sql, " WHEN NOT MATCHED THEN INSERT (", dml->columns, "#", ")");
	add_list(&sql, " VALUES (", dml->columns, "?", ")");
	add(&sql, sql.product->merge_terminator);
	return sql.text.data;
}

static void
add_on_conflict(Sql *sql, const GfDml *dml)
{
	List *others = list_difference_ptr(dml->columns, dml->table->key);

	add_list(sql, " ON CONFLICT (", dml->table->key, "#", ")");
	add_list(sql, " DO UPDATE SET ", others != NIL ? others : dml->columns, "# = excluded.#", "");
}

/*
 * MySQL updates whichever row has a value of any unique key. Unless that is the row with this key,
 * the first assignment fails, by a subquery with two rows.
 */
static void
add_on_duplicate_key(Sql *sql, const GfDml *dml)
{
	List *first = list_make1(linitial(dml->table->key));

	add(sql, " ON DUPLICATE KEY UPDATE ");
	if (gf_remote_table(dml->table)->unique_keys > 1)
	{
		add_list(sql, "", first, "#", " = IF(");
		add_each(sql, dml->table->key, "# <=> VALUES(#)", " AND ");
		add_list(sql, ", ", first, "#, (SELECT # UNION ALL SELECT #)", "), ");
	}
	add_each(sql, dml->columns, "# = VALUES(#)", ", ");
}

static void
add_rows(Sql *sql, const GfDml *dml, GfBatchForm form, int rows)
{
	add_list(sql, " (", dml->columns, "#", ")");
	if (form == GF_BATCH_ARRAYS)
	{
		add_list(sql, " SELECT ", dml->columns, "unnest(*)!", "");
		return;
	}
	for (int i = 0; i < rows; i++)
		add_list(sql, i == 0 ? " VALUES (" : ", (", dml->columns, "?!", ")");
}

char *
gf_dml_insert(const GfDml *dml, GfBatchForm form, int rows)
{
	Sql sql = begin_sql(dml->table, "INSERT INTO ");

	if (dml->upsert && sql.product->upsert_form == GF_UPSERT_MERGE)
		return merge(dml);
	add_table(&sql);
	if (dml->columns != NIL)
		add_rows(&sql, dml, form, rows);
	else if (sql.product->no_values != NULL)
		appendStringInfo(&sql.text, " %s", sql.product->no_values);
	else
	{
		add(&sql, " (");
		gf_render_name(sql.product->dialect, &sql.text,
		               ((GfRemoteColumn *) linitial(gf_remote_table(dml->table)->columns))->name);
		add(&sql, ") VALUES (DEFAULT)");
	}

	if (dml->upsert && sql.product->upsert_form == GF_UPSERT_ON_CONFLICT)
		add_on_conflict(&sql, dml);
	else if (dml->upsert)
		add_on_duplicate_key(&sql, dml);
	else if (dml->do_nothing && sql.product->upsert_form == GF_UPSERT_ON_CONFLICT)
		add(&sql, " ON CONFLICT DO NOTHING");
	return with_returning(&sql, dml);
}

char *
gf_dml_copy(const GfDml *dml)
{
	Sql sql = begin_sql(dml->table, "COPY ");

	add_table(&sql);
	add_list(&sql, " (", dml->columns, "#", ") FROM STDIN (FORMAT binary)");
	return sql.text.data;
}

char *
gf_dml_update(const GfDml *dml)
{
	Sql sql = begin_sql(dml->table, "UPDATE ");

	add_table(&sql);
	add_list(&sql, " SET ", dml->columns, "# = ?!", "");
	add_key_condition(&sql);
	return with_returning(&sql, dml);
}

char *
gf_dml_delete(const GfTable *table)
{
	Sql sql = begin_sql(table, "DELETE FROM ");

	add_table(&sql);
	add_key_condition(&sql);
	return sql.text.data;
}

char *
gf_dml_truncate(const GfTable *table)
{
	Sql sql = begin_sql(table, "");

	add(&sql, sql.product->truncates_in_transaction ? "TRUNCATE " : "DELETE FROM ");
	add_table(&sql);
	return sql.text.data;
}

char *
gf_dml_select(const GfTable *table, List *columns, bool by_key)
{
	Sql sql = begin_sql(table, "SELECT ");

	add_list(&sql, columns == NIL ? "1" : "", columns, "@", " FROM ");
	add_table(&sql);
	if (by_key)
		add_key_condition(&sql);
	else
		add(&sql, " WHERE 1 = 0");
	return sql.text.data;
}

List *
gf_dml_arrange(const GfDml *dml, List *values)
{
	List *arranged = NIL;
	ListCell *wanted;

	if (!dml->upsert || gf_remote_table(dml->table)->product->upsert_form != GF_UPSERT_MERGE)
		return values;
	foreach (wanted, list_concat_unique_ptr(list_copy(dml->table->key), dml->columns))
		for (int i = 0; i < list_length(dml->columns); i++)
			if (list_nth(dml->columns, i) == lfirst(wanted))
				arranged = lappend(arranged, list_nth(values, i));
	return list_concat(arranged, values);
}
