/* Plays a kernel's blocks, threads and barriers. Each thread is a coroutine that runs up to its next barrier. */
#include "blocks.h"

#include <ucontext.h>

#include <cstdlib>

#include "cuda_runtime.h"

dim3 threadIdx, blockIdx;

namespace {

enum { MOST_THREADS = 256, STACK_SIZE = 64 << 10 };
using registers = void *[5];

struct coroutine {
  registers saved;
  bool started, finished;
  alignas(16) char stack[STACK_SIZE];
};

coroutine coroutines[MOST_THREADS], *current;
registers scheduler;
const std::function<void()> *work;

/* These save a few registers, where swapcontext would ask the system for the signal mask. AddressSanitizer would take
 * the jump for the end of the frames that it leaves. */
[[gnu::noinline, gnu::no_sanitize_address]] void jump(registers to) { __builtin_longjmp(to, 1); }
[[gnu::noinline]] void hand_over(registers from, registers to) {
  if (!__builtin_setjmp(from)) jump(to);
}

void serve() {
  for (;;) {
    (*work)();
    current->finished = true;
    hand_over(current->saved, scheduler);
  }
}

[[gnu::noinline, gnu::no_sanitize_address]] void start(coroutine &c) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {};
  context.uc_stack.ss_sp = c.stack;
  context.uc_stack.ss_size = sizeof c.stack;
  makecontext(&context, serve, 0);
  c.started = true;
  if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

/* Returns whether the thread has finished. */
bool resume(unsigned thread) {
  current = &coroutines[threadIdx.x = thread];
  current->finished = false;
  if (current->started)
    hand_over(scheduler, current->saved);
  else
    start(*current);
  return current->finished;
}

/* Odd blocks go from their last thread to their first, so that a missing barrier shows whoever reads whom. */
void play_block(unsigned threads) {
  for (unsigned finished = 0; finished < threads;) {
    for (unsigned i = 0; i < threads; i++) finished += resume(blockIdx.x % 2 ? threads - 1 - i : i);
    if (finished % threads) std::abort(); /* some threads wait at a barrier that others never reach */
  }
}

}  // namespace

void __syncthreads() { hand_over(current->saved, scheduler); }

void play_kernel(unsigned blocks, unsigned threads, const std::function<void()> &thread) {
  if (threads > MOST_THREADS) std::abort();
  work = &thread;
  for (blockIdx.x = blocks; blockIdx.x--;) play_block(threads);
}
