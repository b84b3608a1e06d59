#include "base/interrupt.h"

#include <time.h>

enum { MILLISECONDS_BETWEEN_QUESTIONS = 50 };

typedef struct {
  tauto_interrupt *ask;
  void *context;
  int64_t next_question;
  bool stopped, abandoning;
} watch;

static _Thread_local watch current;

/* The coarse clock is cheap enough to read for every task. */
static int64_t milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void tauto_interrupt_when(tauto_interrupt *interrupt, void *context) {
  current = (watch){interrupt, context, interrupt ? milliseconds() + MILLISECONDS_BETWEEN_QUESTIONS : 0};
}

static bool stopped(void) {
  if (!current.ask || current.stopped || milliseconds() < current.next_question) return current.stopped;
  watch asking = current;
  current = (watch){0}; /* the function may call the library */
  asking.stopped = asking.ask(asking.context);
  asking.next_question = milliseconds() + MILLISECONDS_BETWEEN_QUESTIONS;
  current = asking;
  return current.stopped;
}

tauto_status tauto_interrupt_check(void) { return stopped() ? tauto_fail(TAUTO_INTERRUPTED, "interrupted") : TAUTO_OK; }

void tauto_interrupt_allow_abandoning(bool allowed) { current.abandoning = allowed; }

bool tauto_interrupt_abandons(void) { return current.abandoning && stopped(); }
