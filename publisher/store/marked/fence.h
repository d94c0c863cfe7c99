/* The parameters that sql/pipeline/fence.sql takes. Only for store/. */
#pragma once

#include "core/flow.h"
#include "pg/params.h"

/* For a write to any of `count` partitions. */
void fence_params(db_params *params, struct partition *const *partitions, guint count, bool durable);

/* For a write to any of the flow's partitions, which may be lost in a crash. */
void fence_flow_params(db_params *params, const struct flow *flow);
