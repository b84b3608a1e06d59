/* Expressions: several element-wise operators of one shape, computed in one pass.
 *
 * The shape is cut into chunks that stay in the first-level cache. A register is one chunk of an operand, or of an
 * instruction's result; it lies in its tensor if it can, and in the worker's scratch if it is broadcast or not kept.
 * So every instruction is a plain loop over neighbouring elements, however narrow the innermost axis. */
#pragma once

#include "kernels/core/cpu.h"
#include "kernels/core/loop_nest.h"

/* Says whether the microkernel has a loop for the instruction's operation and types. */
bool tauto_instruction_is_supported(const tauto_instruction *instruction);

/* The operands come first among the registers, and instruction i writes register TAUTO_MOST_OPERANDS + i. */
enum { TAUTO_MOST_INSTRUCTIONS = 16, TAUTO_MOST_REGISTERS = TAUTO_MOST_OPERANDS + TAUTO_MOST_INSTRUCTIONS };

/* An expression at one size. */
typedef struct tauto_expression {
  /* The caller sets these. The steps count elements. */
  tauto_loop_nest loops;
  int64_t starts[TAUTO_MOST_OPERANDS]; /* the elements of its tensor that lie before each operand */
  int count;
  tauto_instruction instructions[TAUTO_MOST_INSTRUCTIONS];
  int64_t sizes[TAUTO_MOST_REGISTERS];  /* of an element; 0 for the result of an instruction that is left out */
  bool in_tensor[TAUTO_MOST_REGISTERS]; /* for results; tauto_expression_plan sets it for the operands */

  /* tauto_expression_plan sets the rest. A chunk is `rows` positions along `axis`, each with the `inner` elements
   * behind it. */
  int axis;
  int64_t rows, inner, chunks_along, chunks, chunks_per_task;
  size_t scratch_at[TAUTO_MOST_REGISTERS], scratch_size;
} tauto_expression;

/* Lets the CPU do some pairs of instructions in one loop, which changes no bit. It comes before the plan. */
void tauto_expression_pair_instructions(tauto_expression *expression);
/* Chooses the chunks, and places the registers that are in no tensor. `row_length` is 1, or else the size of the last
 * axis, which no chunk will then cut. */
void tauto_expression_plan(tauto_expression *expression, int64_t row_length);
/* Computes a planned expression. `tensors` has, by register, the start of each operand and each result that is kept. */
void tauto_expression_run(tauto_cpu cpu, const tauto_expression *expression, char *const *tensors,
                          tauto_scratch scratch);
/* Does the same, but where `levels` has an entry for an instruction, that stands for it. Only the CPU has those. */
void tauto_level_expression_run(tauto_cpu cpu, const tauto_expression *expression,
                                const struct tauto_level_instruction *const *levels, char *const *tensors,
                                tauto_scratch scratch);
