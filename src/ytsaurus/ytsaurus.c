/*
 * The function tables of the YTsaurus wrapper and its source.
 */
#include "postgres.h"

#include "ytsaurus/ytsaurus.h"

static const GfOptionDef options[] = {
	{"proxy", GF_ON_SERVER, GF_OPTION_URL, .required = true},
	{"path", GF_ON_TABLE | GF_ON_IMPORT, GF_OPTION_TEXT},
	{NULL},
};

const GfWrapper gf_ytsaurus_wrapper = {
	.name = "ytsaurus_fdw",
	.options = options,
};
