#pragma once

#include <functional>

/* Calls `thread` for each thread of each block, with threadIdx and blockIdx set. */
void play_kernel(unsigned blocks, unsigned threads, const std::function<void()> &thread);
