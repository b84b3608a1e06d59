/* A small pool for parallel loops. Idle workers spin briefly, then sleep. */
#pragma once

#include "base/error.h"

enum { TAUTO_MAX_THREADS = 1024 };

typedef struct tauto_threads tauto_threads;

/* The count for an option in which zero stands for all the processors. */
int tauto_threads_wanted(int option);
/* `count` includes the calling thread. */
tauto_status tauto_threads_new(int count, tauto_threads **threads);
void tauto_threads_free(tauto_threads *pool);
int tauto_threads_count(const tauto_threads *pool);

/* `worker` is below the pool's count, and no two tasks of one loop run at once with the same. */
typedef void tauto_task(const void *context, int64_t index, int worker);

/* Calls `task` for every index below `count`. The caller does all the work itself if the pool is NULL, is busy with
 * another caller's loop, or lost its workers in a fork. */
void tauto_parallel_for(tauto_threads *pool, int64_t count, tauto_task *task, const void *context);
