/* A confined child can do its parent no harm. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os/child.h"
#include "testing.h"

enum { MEMORY = 64 << 20 };

static tauto_status hear(tauto_child *child, tauto_child_main *run, void *context, bool *answer) {
  *child = (tauto_child){"the test", MEMORY, 1};
  assert_ok(tauto_child_start(child, run, context));
  tauto_status status = tauto_child_receive(child, answer, sizeof *answer);
  tauto_child_stop(child);
  assert_int_equal(waitpid(-1, NULL, WNOHANG | __WALL), -1);
  return status;
}

static void crash(void *context) { __builtin_trap(); }

static void spin(void *context) {
  for (volatile bool forever = true; forever;) {
  }
}

static void take_lock(void *mutex) { pthread_mutex_lock(mutex); }

static void wait_by_yielding(void *context) {
  for (;;) sched_yield();
}

static void wait_by_sleeping(void *context) {
  for (;;) usleep(1);
}

static void overreach(void *descriptor) {
  bool refused = open("README.md", O_RDONLY) < 0 && read(*(int *)descriptor, &(char){0}, 1) < 0 &&
                 mmap(NULL, 2 * (size_t)MEMORY, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED;
  tauto_parent_send(&refused, sizeof refused);
}

static void a_crash_and_a_hang_are_errors(void **state) {
  tauto_child child;
  assert_int_equal(hear(&child, crash, NULL, &(bool){false}), TAUTO_BAD_MODEL);
  assert_non_null(strstr(tauto_last_error(), "crashes the test"));
  assert_int_equal(hear(&child, spin, NULL, &(bool){false}), TAUTO_BAD_MODEL);
  assert_non_null(strstr(tauto_last_error(), "does not finish"));
}

static void an_inherited_lock_is_noticed(void **state) {
  tauto_child child;
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&mutex);
  assert_int_equal(hear(&child, take_lock, &mutex, &(bool){false}), TAUTO_IO_ERROR);
  assert_true(child.deadlocked);
  pthread_mutex_unlock(&mutex);
}

static void an_inherited_spin_lock_is_noticed(void **state) {
  tauto_child child;
  assert_int_equal(hear(&child, wait_by_yielding, NULL, &(bool){false}), TAUTO_IO_ERROR);
  assert_true(child.deadlocked);
  assert_int_equal(hear(&child, wait_by_sleeping, NULL, &(bool){false}), TAUTO_IO_ERROR);
  assert_true(child.deadlocked);
}

static void files_and_memory_are_out_of_reach(void **state) {
  tauto_child child;
  bool refused = false;
  int descriptor = open("README.md", O_RDONLY);
  assert_true(descriptor > 0);
  assert_ok(hear(&child, overreach, &descriptor, &refused));
  assert_true(refused);
  close(descriptor);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_crash_and_a_hang_are_errors), cmocka_unit_test(an_inherited_lock_is_noticed),
      cmocka_unit_test(an_inherited_spin_lock_is_noticed), cmocka_unit_test(files_and_memory_are_out_of_reach)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
