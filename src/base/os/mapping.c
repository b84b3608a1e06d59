#include "base/os/mapping.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "base/memory.h"
#include "base/os/lock.h"

typedef struct mapping {
  struct mapping *next;
  char *data;
  struct stat about;
  atomic_bool lost;
  char path[];
} mapping;

/* No mapping is read under this lock, so the handler of a failed read can take it. */
static tauto_mutex lock = TAUTO_MUTEX_INIT;
static mapping *mappings;
static struct sigaction hosts_action;
static bool handling;

static mapping **link_to(const void *address) {
  mapping **link = &mappings;
  while (*link && (uintptr_t)address - (uintptr_t)(*link)->data >= (size_t)(*link)->about.st_size)
    link = &(*link)->next;
  return link;
}

static mapping *find(const void *address) {
  tauto_lock(&lock);
  mapping *found = *link_to(address);
  tauto_unlock(&lock);
  return found;
}

static bool blank(mapping *m) {
  m->lost = true;
  return mmap(m->data, (size_t)m->about.st_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == m->data;
}

static void on_bus_error(int number, siginfo_t *info, void *context) {
  int error = errno;
  mapping *m = info->si_code == BUS_ADRERR ? find(info->si_addr) : NULL;
  if (!m || !blank(m)) {
    /* It is the host's. A fault comes again by itself, and a signal that was sent does not. */
    sigaction(number, &hosts_action, NULL);
    if (info->si_code <= 0) raise(number);
  }
  errno = error;
}

/* The handler is there only while a file is mapped, unless the host has since put its own over it. */
static void update_handler(void) {
  struct sigaction current;
  if (mappings && !handling)
    handling = !sigaction(
        SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_ONSTACK}, &hosts_action);
  if (mappings || sigaction(SIGBUS, NULL, &current) != 0) return;
  if (current.sa_sigaction == on_bus_error || current.sa_handler == hosts_action.sa_handler)
    handling = sigaction(SIGBUS, &hosts_action, NULL) != 0;
}

const void *tauto_mapping_open(int descriptor, const struct stat *about, const char *path) {
  char real[PATH_MAX];
  if (realpath(path, real)) path = real; /* the working folder may change */
  mapping *made = tauto_alloc(1, sizeof *made + strlen(path) + 1);
  void *data = made ? mmap(NULL, (size_t)about->st_size, PROT_READ, MAP_PRIVATE, descriptor, 0) : MAP_FAILED;
  if (data == MAP_FAILED) {
    int error = made ? errno : ENOMEM;
    tauto_free(made);
    errno = error;
    return NULL;
  }
  made->data = data;
  made->about = *about;
  memcpy(made->path, path, strlen(path) + 1);
  tauto_lock(&lock);
  made->next = mappings;
  mappings = made;
  update_handler();
  tauto_unlock(&lock);
  return data;
}

void tauto_mapping_close(const void *data) {
  tauto_lock(&lock);
  mapping **link = link_to(data), *m = *link;
  if (m) *link = m->next;
  update_handler();
  tauto_unlock(&lock);
  if (m) munmap(m->data, (size_t)m->about.st_size);
  tauto_free(m);
}

bool tauto_mapping_holds(const void *address) { return find(address); }

static double seconds_between(struct timespec from, struct timespec to) {
  return (double)(to.tv_sec - from.tv_sec) + 1e-9 * (double)(to.tv_nsec - from.tv_nsec);
}

tauto_status tauto_mapping_check(const void *data) {
  const mapping *m = find(data);
  if (!m) return TAUTO_OK;
  struct stat now;
  bool same_file = stat(m->path, &now) == 0 && now.st_dev == m->about.st_dev && now.st_ino == m->about.st_ino;
  bool changed = same_file && (now.st_size != m->about.st_size || seconds_between(m->about.st_ctim, now.st_ctim) != 0);
  TAUTO_REQUIRE(!changed && !m->lost, TAUTO_IO_ERROR, "%s has changed since it was opened", m->path);
  return TAUTO_OK;
}

void tauto_mapping_wait_for_clock(const void *data) {
  struct timespec now, tick;
  if (clock_gettime(CLOCK_REALTIME_COARSE, &now) != 0 || clock_getres(CLOCK_REALTIME_COARSE, &tick) != 0) return;
  double age = seconds_between(find(data)->about.st_ctim, now);
  if (age <= 0 && age > -1e-9 * (double)tick.tv_nsec) nanosleep(&tick, NULL);
}
