/* Shares the items of a reference's work among the call's threads. */
#pragma once

#include "ops/core/op.h"

/* Does the items from `first` up to `end`, and returns false if it meets bad input. It cannot leave a message, since
 * those belong to a thread. */
typedef bool tauto_range_task(const void *context, int64_t first, int64_t end, int worker);

/* Calls `task` for ranges that cover `count` items, each of which takes `steps` steps of a nanosecond or so. It returns
 * false if any call did. */
bool tauto_for_ranges(const tauto_call *call, int64_t count, int64_t steps, tauto_range_task *task,
                      const void *context);
