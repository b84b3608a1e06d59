/* What bounds memory and threads: blob pools, the limit, and a container's control groups. */
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <unistd.h>
#include "base/memory.h"
#include "base/numbers.h"
#include "base/os/cgroup.h"
#include "testing.h"

enum { MEGABYTE = 1 << 20, MOST_IDLE = 200, PHASES = 5, AT_ONCE = 3 };

/* A run takes a few blobs in each of its phases. Gives the most bytes that it needs at one time. */
static size_t run(tauto_blob_pool *blob_pool, uint64_t model, size_t scale) {
  size_t most = 0;
  tauto_blob_pool_begin_round(blob_pool);
  for (int phase = 0; phase < PHASES; phase++) {
    tauto_blob *blobs[AT_ONCE];
    size_t needed = 0;
    for (int i = 0; i < AT_ONCE; i++) {
      size_t size = scale * (8 + tauto_random_bits(&model) % 8);
      assert_non_null(blobs[i] = tauto_blob_pool_take(blob_pool, size));
      needed += size;
    }
    for (int i = 0; i < AT_ONCE; i++) tauto_blob_release(blobs[i]);
    most = tauto_max_size(most, needed);
  }
  return most;
}

static void a_pool_holds_about_what_the_largest_run_needs(void **state) {
  for (uint64_t model = 0; model < 20; model++) {
    size_t left = tauto_memory_left(), most = 0;
    uint64_t sizes = model;
    tauto_blob_pool *blob_pool = tauto_blob_pool_new(MOST_IDLE);
    for (size_t i = 1; i <= 60; i++) {
      most = tauto_max_size(most, run(blob_pool, model, (model % 2 ? i : tauto_random_bits(&sizes) % 60) * 20000));
      assert_in_range(left - tauto_memory_left(), 0, 3 * most + 2 * MEGABYTE);
    }
    run(blob_pool, model, 1300000);
    run(blob_pool, model, 1300000);
    size_t warm = tauto_memory_left();
    run(blob_pool, model, 1300000);
    assert_int_equal(tauto_memory_left(), warm);
    tauto_blob_pool_close(blob_pool);
    assert_int_equal(tauto_memory_left(), left);
  }
}

static void idle_blobs_of_any_pool_go_before_an_allocation_fails(void **state) {
  tauto_limit_memory(10 * MEGABYTE);
  tauto_blob_pool *first = tauto_blob_pool_new(MOST_IDLE), *second = tauto_blob_pool_new(MOST_IDLE);
  tauto_blob_release(tauto_blob_pool_take(first, 8 * MEGABYTE));
  tauto_blob *blob = tauto_blob_pool_take(second, 7 * MEGABYTE);
  assert_non_null(blob);
  assert_null(tauto_blob_pool_take(first, 4 * MEGABYTE));
  tauto_blob_release(blob);
  void *memory = tauto_alloc(9, MEGABYTE);
  assert_non_null(memory);
  tauto_free(memory);
  tauto_blob_pool_close(first);
  tauto_blob_pool_close(second);
  tauto_limit_memory(0);
}

static size_t resident_bytes(void) {
  char line[200] = "", *rest;
  FILE *file = fopen("/proc/self/statm", "r");
  assert_true(file && fgets(line, sizeof line, file) && fclose(file) == 0);
  assert_true(strtoul(line, &rest, 10) > 0);
  return strtoul(rest, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

/* Each blob has its own mark on every page and on its last byte. Together they need more than one region. */
static void blobs_keep_their_bytes_and_their_pages_go_back(void **state) {
  enum { BLOBS = 60, TURNS = 500, PAGE = 4096 };
  tauto_blob *blobs[BLOBS] = {0};
  size_t before = resident_bytes();
  uint64_t random = 1;
  for (int turn = 0; turn < TURNS + BLOBS; turn++) {
    size_t at = turn < TURNS ? tauto_random_bits(&random) % BLOBS : (size_t)(turn - TURNS);
    unsigned char *bytes = blobs[at] ? tauto_blob_data(blobs[at]) : NULL;
    for (size_t i = 0; bytes && i < blobs[at]->size + PAGE; i += PAGE)
      assert_int_equal(bytes[tauto_min_size(i, blobs[at]->size - 1)], at + 1);
    tauto_blob_release(blobs[at]);
    if (turn >= TURNS) continue;
    size_t size = 1 + tauto_random_bits(&random) % (turn % 3 ? 100000 : 8 * MEGABYTE);
    assert_non_null(blobs[at] = tauto_blob_new(size));
    bytes = tauto_blob_data(blobs[at]);
    assert_int_equal((uintptr_t)bytes % TAUTO_CACHE_LINE, 0);
    for (size_t i = 0; i < size + PAGE; i += PAGE) bytes[tauto_min_size(i, size - 1)] = (unsigned char)(at + 1);
  }
  if (!TAUTO_BLOCKS_ARE_EXACT) assert_in_range(resident_bytes(), 0, before + 16 * MEGABYTE);
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
  return remove(path);
}

/* `groups` is /proc/self/cgroup, and `files` has a name below /sys/fs/cgroup and its text in turn, up to a NULL. */
static tauto_cgroup_limits allowance_with(const char *groups, const char *const *files) {
  char root[] = "/tmp/tauto-test-XXXXXX", path[PATH_MAX];
  assert_non_null(mkdtemp(root));
  snprintf(path, sizeof path, "%s/proc/self/cgroup", root);
  for (const char *text = groups;; files += 2) {
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
      *slash = 0;
      mkdir(path, S_IRWXU);
    }
    FILE *file = fopen(path, "w");
    assert_true(file && fprintf(file, "%s\n", text) > 0 && fclose(file) == 0);
    if (!*files) break;
    snprintf(path, sizeof path, "%s/sys/fs/cgroup/%s", root, files[0]);
    text = files[1];
  }
  tauto_cgroup_limits allowance = tauto_cgroup_read_limits(root);
  assert_int_equal(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
  return allowance;
}
#define ALLOWANCE(groups, ...) allowance_with(groups, (const char *const[]){__VA_ARGS__, NULL})

static void the_tightest_ancestor_counts_in_version_2(void **state) {
  tauto_cgroup_limits a =
      ALLOWANCE("0::/pods/pod:1/box", "pods/memory.max", "9000", "pods/cpu.max", "250000 100000",
                "pods/pod:1/memory.max", "4000", "pods/pod:1/box/memory.max", "max", "pods/pod:1/box/memory.swap.max",
                "0", "pods/pod:1/box/cpu.max", "max 100000", "pods/other/memory.max", "1");
  assert_true(a.memory == 4000 && a.swap == 0 && a.memory_and_swap == UINT64_MAX && a.processors == 3);
  a = ALLOWANCE("0::/", "memory.max", "5000", "cpu.max", "10000 100000");
  assert_true(a.memory == 5000 && a.swap == UINT64_MAX && a.processors == 1);
}

static void version_1_is_found_where_only_a_part_is_mounted(void **state) {
  tauto_cgroup_limits a = ALLOWANCE(
      "5:cpuset:/\n4:memory:/docker/abc/job\n3:cpu,cpuacct:/docker/abc\n0::/", "memory/memory.limit_in_bytes", "7000",
      "memory/job/memory.limit_in_bytes", "9223372036854771712", "memory/job/memory.memsw.limit_in_bytes", "8000",
      "cpu,cpuacct/cpu.cfs_quota_us", "200000", "cpu,cpuacct/cpu.cfs_period_us", "100000");
  assert_true(a.memory == 7000 && a.memory_and_swap == 8000 && a.processors == 2);
}

static void what_is_no_limit_or_makes_no_sense_is_ignored(void **state) {
  tauto_cgroup_limits a = ALLOWANCE("nonsense\n1:cpu:/\n0::/", "cpu/cpu.cfs_quota_us", "-1", "cpu/cpu.cfs_period_us",
                                    "100000", "cpu.max", "5000 0", "memory.max", "");
  assert_true(a.memory == UINT64_MAX && a.processors == UINT64_MAX);
  assert_true(ALLOWANCE("0::/../outside", "memory.max", "1").memory == UINT64_MAX);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_pool_holds_about_what_the_largest_run_needs),
                                     cmocka_unit_test(idle_blobs_of_any_pool_go_before_an_allocation_fails),
                                     cmocka_unit_test(blobs_keep_their_bytes_and_their_pages_go_back),
                                     cmocka_unit_test(the_tightest_ancestor_counts_in_version_2),
                                     cmocka_unit_test(version_1_is_found_where_only_a_part_is_mounted),
                                     cmocka_unit_test(what_is_no_limit_or_makes_no_sense_is_ignored)};
  return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
