#include "store/marked/fence.h"

void fence_params(db_params *params, struct partition *const *partitions, guint count, bool durable)
{
    GString *tokens = params_int_array(params);

    for (guint i = 0; i < count; i++)
        array_add_int(tokens, partitions[i]->token);
    params_bool(params, durable);
}

void fence_flow_params(db_params *params, const struct flow *flow)
{
    fence_params(params, (struct partition **)flow->partitions->pdata, flow->partitions->len, false);
}
