/*
 * The handler that both wrappers share.
 */
#include "postgres.h"

#include "fdw/analyze.h"
#include "fdw/import.h"
#include "fdw/modify.h"
#include "fdw/plan.h"
#include "fdw/offload.h"
#include "fdw/scan.h"

PG_FUNCTION_INFO_V1(gf_fdw_handler);

static const FdwRoutine routine = {
	.type = T_FdwRoutine,

	.GetForeignRelSize = gf_get_foreign_rel_size,
	.GetForeignPaths = gf_get_table_paths,
	.GetForeignJoinPaths = gf_get_join_paths,
	.GetForeignUpperPaths = gf_get_upper_paths,
	.GetForeignPlan = gf_get_foreign_plan,

	.BeginForeignScan = gf_begin_foreign_scan,
	.IterateForeignScan = gf_iterate_foreign_scan,
	.ReScanForeignScan = gf_rescan_foreign_scan,
	.EndForeignScan = gf_end_foreign_scan,
	.ExplainForeignScan = gf_explain_foreign_scan,

	.IsForeignScanParallelSafe = gf_is_foreign_scan_parallel_safe,
	.EstimateDSMForeignScan = gf_estimate_dsm_foreign_scan,
	.InitializeDSMForeignScan = gf_initialize_dsm_foreign_scan,
	.ReInitializeDSMForeignScan = gf_reinitialize_dsm_foreign_scan,
	.InitializeWorkerForeignScan = gf_initialize_worker_foreign_scan,
	.ShutdownForeignScan = gf_shutdown_foreign_scan,

	.IsForeignPathAsyncCapable = gf_is_foreign_path_async_capable,
	.ForeignAsyncRequest = gf_foreign_async_request,
	.ForeignAsyncConfigureWait = gf_foreign_async_configure_wait,
	.ForeignAsyncNotify = gf_foreign_async_request,

	.IsForeignRelUpdatable = gf_is_foreign_rel_updatable,
	.AddForeignUpdateTargets = gf_add_foreign_update_targets,
	.PlanForeignModify = gf_plan_foreign_modify,
	.BeginForeignModify = gf_begin_foreign_modify,
	.BeginForeignInsert = gf_begin_foreign_insert,
	.ExecForeignInsert = gf_exec_foreign_write,
	.GetForeignModifyBatchSize = gf_get_foreign_modify_batch_size,
	.ExecForeignBatchInsert = gf_exec_foreign_batch_insert,
	.ExecForeignUpdate = gf_exec_foreign_write,
	.ExecForeignDelete = gf_exec_foreign_write,
	.EndForeignModify = gf_end_foreign_modify,
	.EndForeignInsert = gf_end_foreign_modify,
	.ExplainForeignModify = gf_explain_foreign_modify,
	.ExecForeignTruncate = gf_exec_foreign_truncate,

	.PlanDirectModify = gf_plan_direct_modify,
	.BeginDirectModify = gf_begin_direct_modify,
	.IterateDirectModify = gf_iterate_direct_modify,
	.EndDirectModify = gf_end_foreign_scan,
	.ExplainDirectModify = gf_explain_foreign_scan,

	.AnalyzeForeignTable = gf_analyze_foreign_table,
	.ImportForeignSchema = gf_import_foreign_schema,
};

Datum
gf_fdw_handler(PG_FUNCTION_ARGS)
{
	FdwRoutine *copy = makeNode(FdwRoutine);

	*copy = routine;
	PG_RETURN_POINTER(copy);
}
