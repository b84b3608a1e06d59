#include "base/os/child.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/numbers.h"

/* A child that is silent for this many times its limit is given up, whatever it does. */
enum { PATIENCE = 30, LOOKS_A_SECOND = 20, CHANNEL = 0 };

/* ---- In the child ---- */

static void keep_only(int channel) {
  if (dup2(channel, CHANNEL) < 0) _exit(EXIT_FAILURE);
#ifdef SYS_close_range
  if (syscall(SYS_close_range, CHANNEL + 1, ~0U, 0) == 0) return;
#endif
  enum { MOST_DESCRIPTORS = 65536 };
  for (int other = (int)tauto_min(sysconf(_SC_OPEN_MAX), MOST_DESCRIPTORS); other > CHANNEL; other--) close(other);
}

/* It fails only where the limit is lower already. */
static void limit(int resource, rlim_t most) {
  setrlimit(resource, &(struct rlimit){.rlim_cur = most, .rlim_max = most});
}

static void limit_growth(size_t bytes) {
  char sizes[64] = "";
  int status = open("/proc/self/statm", O_RDONLY);
  if (read(status, sizes, sizeof sizes - 1) > 0)
    limit(RLIMIT_AS, strtoull(sizes, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE) + bytes);
  close(status);
}

#ifdef __aarch64__
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#endif
#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ANSWER(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW(value) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1), ANSWER(SECCOMP_RET_ALLOW)
#define END_AT(value) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1), ANSWER(SECCOMP_RET_KILL_PROCESS)
#define DENY_UNLESS(value) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 1, 0), ANSWER(SECCOMP_RET_ERRNO | EPERM)

/* Leaves memory and the channel. The child has one thread, so waiting for a lock would be for ever, and ends it.
 * Some allocators wait by yielding or sleeping, and others on a futex. */
static void forbid_system_calls(void) {
  /* clang-format off */
  struct sock_filter rules[] = {
      LOAD(arch), DENY_UNLESS(OWN_ARCHITECTURE),
      LOAD(nr), ALLOW(SYS_read), ALLOW(SYS_write), ALLOW(SYS_exit_group),
      ALLOW(SYS_brk), ALLOW(SYS_mmap), ALLOW(SYS_mremap), ALLOW(SYS_mprotect), ALLOW(SYS_munmap),
      ALLOW(SYS_getpid), ALLOW(SYS_gettid), ALLOW(SYS_rt_sigprocmask), ALLOW(SYS_rt_sigreturn),
      END_AT(SYS_sched_yield), END_AT(SYS_nanosleep), END_AT(SYS_clock_nanosleep),
      DENY_UNLESS(SYS_futex),
      LOAD(args[1]), ALLOW(FUTEX_WAKE), ALLOW(FUTEX_WAKE_PRIVATE),
      ANSWER(SECCOMP_RET_KILL_PROCESS)};
  /* clang-format on */
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){.len = TAUTO_COUNT(rules), .filter = rules});
}

/* Where the system lacks one of these means, the child does without it. */
static void confine(const tauto_child *child, int channel) {
  keep_only(channel);
  limit_growth(child->memory);
  limit(RLIMIT_CPU, (rlim_t)child->seconds);
  prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
  forbid_system_calls();
}

void tauto_parent_send(const void *data, size_t size) {
  for (ssize_t done; size; data = (const char *)data + done, size -= (size_t)done)
    if ((done = write(CHANNEL, data, size)) <= 0) _exit(EXIT_SUCCESS);
}

void tauto_parent_receive(void *data, size_t size) {
  for (ssize_t done; size; data = (char *)data + done, size -= (size_t)done)
    if ((done = read(CHANNEL, data, size)) <= 0) _exit(EXIT_SUCCESS);
}

/* ---- In the parent ---- */

/* fork() would run the host's fork handlers, and OpenBLAS's can hang while another thread multiplies. This child also
 * sends no SIGCHLD, so the host's handlers and its wait() never meet it. Emulators insist on that signal. Signals stay
 * blocked in the child: no handler of the host runs there, and a fault is fatal. */
static pid_t copy_process(void) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  long pid = syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
  if (pid < 0 && errno == EINVAL) pid = syscall(SYS_clone, (long)SIGCHLD, 0L, 0L, 0L, 0L);
  if (pid != 0) pthread_sigmask(SIG_SETMASK, &before, NULL);
  return (pid_t)pid;
}

static tauto_status cannot_start(const tauto_child *child, int error) {
  return tauto_fail(error == ENOMEM ? TAUTO_NO_MEMORY : TAUTO_IO_ERROR, "cannot start a process for %s: %s",
                    child->name, strerror(error));
}

tauto_status tauto_child_start(tauto_child *child, tauto_child_main *run, void *context) {
  int ends[2];
  child->deadlocked = false;
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return cannot_start(child, errno);
  pid_t pid = copy_process();
  int error = errno;
  if (pid == 0) {
    confine(child, ends[1]);
    run(context);
    _exit(EXIT_SUCCESS);
  }
  close(ends[1]);
  if (pid < 0) {
    close(ends[0]);
    return cannot_start(child, error);
  }
  child->pid = pid;
  child->channel = ends[0];
  return TAUTO_OK;
}

static bool has_ended(const tauto_child *child) {
  siginfo_t ending = {0};
  return waitid(P_PID, (id_t)child->pid, &ending, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 || ending.si_pid != 0;
}

/* Gives the signal that ended it, or 0. One that is already dying keeps its own. */
static int bury(tauto_child *child) {
  int ending = 0;
  if (!has_ended(child)) kill(child->pid, SIGKILL);
  while (waitpid(child->pid, &ending, __WALL) < 0 && errno == EINTR) {
  }
  close(child->channel);
  child->pid = 0;
  return WIFSIGNALED(ending) ? WTERMSIG(ending) : 0;
}

void tauto_child_stop(tauto_child *child) {
  if (child->pid) bury(child);
}

static tauto_status explain_end(tauto_child *child) {
  int cause = bury(child);
  child->deadlocked = cause == SIGSYS;
  TAUTO_REQUIRE(!child->deadlocked, TAUTO_IO_ERROR, "another thread keeps a lock that %s needs", child->name);
  TAUTO_REQUIRE(cause != SIGKILL, TAUTO_BAD_MODEL, "the file is damaged: %s does not finish it in %d seconds",
                child->name, child->seconds);
  return tauto_fail(TAUTO_BAD_MODEL, "the file is damaged: it crashes %s", child->name);
}

/* A fork elsewhere in the host may have kept the other end open, so silence is no proof of life. */
static tauto_status transfer(tauto_child *child, char *data, size_t size, bool sending) {
  for (int64_t looks = 0; size;) {
    ssize_t done = sending ? send(child->channel, data, size, MSG_DONTWAIT | MSG_NOSIGNAL)
                           : recv(child->channel, data, size, MSG_DONTWAIT);
    if (done > 0) {
      data += done;
      size -= (size_t)done;
      continue;
    }
    if (done == 0 || errno != EAGAIN) return explain_end(child);
    if (poll(&(struct pollfd){.fd = child->channel, .events = sending ? POLLOUT : POLLIN}, 1, 1000 / LOOKS_A_SECOND) >
        0)
      continue;
    if (tauto_interrupt_check() != TAUTO_OK) {
      bury(child);
      return TAUTO_INTERRUPTED;
    }
    if (has_ended(child) || ++looks > (int64_t)PATIENCE * LOOKS_A_SECOND * child->seconds) return explain_end(child);
  }
  return TAUTO_OK;
}

tauto_status tauto_child_send(tauto_child *child, const void *data, size_t size) {
  return transfer(child, (char *)data, size, true);
}

tauto_status tauto_child_receive(tauto_child *child, void *data, size_t size) {
  return transfer(child, data, size, false);
}
