#include "kernels/elementwise/expression.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "kernels/micro/level_elementwise.h"

static bool is_wide_integer(tauto_dtype type) {
  return type == TAUTO_INT32 || type == TAUTO_UINT32 || type == TAUTO_INT64 || type == TAUTO_UINT64;
}
static bool is_real(tauto_dtype type) { return type == TAUTO_FLOAT32 || type == TAUTO_FLOAT64; }
static bool is_half(tauto_dtype type) { return type == TAUTO_FLOAT16 || type == TAUTO_BFLOAT16; }
static bool is_whole(tauto_dtype type) {
  return is_wide_integer(type) || tauto_is_narrow_integer(type) || type == TAUTO_BOOL;
}

static bool can_cast(tauto_dtype from, tauto_dtype to) {
  if (is_half(from)) return to == TAUTO_FLOAT32;
  if (is_whole(from)) return is_whole(to) || is_real(to);
  if (from == TAUTO_FLOAT32 && (is_half(to) || tauto_is_narrow_integer(to))) return true;
  return is_real(from) && (is_real(to) || to == TAUTO_BOOL || to == TAUTO_INT32 || to == TAUTO_INT64);
}

bool tauto_instruction_is_supported(const tauto_instruction *instruction) {
  tauto_dtype type = instruction->from;
  bool integer = is_whole(type) && type != TAUTO_BOOL && type != TAUTO_UINT16;
  switch (instruction->operation) {
    case TAUTO_CAST: return can_cast(type, instruction->to);
    case TAUTO_QUANTIZE: return type == TAUTO_FLOAT32 && tauto_is_narrow_integer(instruction->to);
    case TAUTO_DEQUANTIZE:
      return instruction->to == TAUTO_FLOAT32 && (tauto_is_narrow_integer(type) || type == TAUTO_INT32);
    case TAUTO_APPLY:
    case TAUTO_PRELU: return type == TAUTO_FLOAT32;
    case TAUTO_POW: return type == TAUTO_FLOAT32 || integer;
    case TAUTO_SQUARE_ROOT:
    case TAUTO_FLOOR:
    case TAUTO_CEIL:
    case TAUTO_ROUND: return type == TAUTO_FLOAT64;
    case TAUTO_IS_NAN:
    case TAUTO_AT_LEAST:
    case TAUTO_AT_MOST:
    case TAUTO_CLIP: return is_real(type);
    case TAUTO_NEGATE:
    case TAUTO_MAGNITUDE:
    case TAUTO_RECTIFY: return integer || type == TAUTO_FLOAT64;
    case TAUTO_SIGNUM:
    case TAUTO_MODULUS:
    case TAUTO_SHIFT_LEFT:
    case TAUTO_SHIFT_RIGHT: return integer;
    default: return integer || is_real(type) || type == TAUTO_BOOL;
  }
}

/* Says whether a result is needed only as one of the first two operands of the instruction `reader`. */
static bool is_read_only_by(const tauto_expression *e, int result, int reader) {
  for (int i = 0; i < e->count; i++) {
    const int *in = e->instructions[i].in;
    if (i == reader ? in[0] == in[1] : in[0] == result || in[1] == result || in[2] == result) return false;
  }
  return !e->in_tensor[result];
}

void tauto_expression_pair_instructions(tauto_expression *e) {
  for (int i = 0; i < e->count; i++) {
    tauto_instruction *second = &e->instructions[i];
    if (second->from != TAUTO_FLOAT32 || (second->operation != TAUTO_ADD && second->operation != TAUTO_MUL)) continue;
    for (int side = 0; side < 2 && !second->then; side++) {
      int result = second->in[side], other = second->in[!side];
      if (result < TAUTO_MOST_OPERANDS || !is_read_only_by(e, result, i)) continue;
      tauto_instruction first = e->instructions[result - TAUTO_MOST_OPERANDS];
      if (first.then || first.operation < TAUTO_ADD || first.operation > TAUTO_MUL) continue;
      first.then = second->operation;
      first.in[2] = other;
      *second = first;
      e->sizes[result] = 0;
    }
  }
}

static bool is_dense_in_chunk(const tauto_expression *e, int operand) {
  const tauto_loop_nest *loops = &e->loops;
  int64_t step = 1;
  for (int axis = loops->rank - 1; axis >= e->axis + (e->rows == 1); step *= loops->dims[axis--])
    if (loops->dims[axis] > 1 && loops->steps[operand][axis] != step) return false;
  return true;
}

void tauto_expression_plan(tauto_expression *e, int64_t row_length) {
  enum { CACHE_BYTES = 24576, GRANULE = 64, TASK_ELEMENTS = 32768, HEAVY = 4, ENOUGH_TASKS = 32 };
  tauto_loop_nest *loops = &e->loops;
  tauto_loop_nest_simplify(loops);
  int64_t bytes = 0, weight = 0;
  for (int i = 0; i < TAUTO_MOST_REGISTERS; i++) bytes += e->sizes[i];
  for (int i = 0; i < e->count; i++) weight += e->instructions[i].function.kind > TAUTO_FN_LEAKY_RELU ? HEAVY : 1;
  int64_t most = tauto_max(CACHE_BYTES / bytes / GRANULE * GRANULE, row_length);
  e->inner = 1;
  for (e->axis = loops->rank - 1; e->axis > 0 && e->inner * loops->dims[e->axis] <= most; e->axis--)
    e->inner *= loops->dims[e->axis];
  e->rows = most / e->inner;
  if (e->inner < row_length)
    e->rows -= e->rows % row_length;
  else if (e->rows > e->inner && e->rows >= GRANULE)
    e->rows -= e->rows % GRANULE; /* whole vectors, for a narrow axis */
  e->rows = tauto_min(e->rows, loops->dims[e->axis]);
  e->chunks_along = tauto_ceil_div(loops->dims[e->axis], e->rows);
  e->chunks = tauto_product(loops->dims, e->axis) * e->chunks_along;
  e->chunks_per_task = tauto_ceil_div(TASK_ELEMENTS / tauto_min(weight, HEAVY), e->rows * e->inner);
  /* A task writes its broadcast operands out again, so it takes more chunks if that leaves enough for the threads. */
  e->chunks_per_task = tauto_clamp(e->chunks / ENOUGH_TASKS, e->chunks_per_task, 4 * e->chunks_per_task);
  for (int i = 0; i < loops->operands; i++) e->in_tensor[i] = is_dense_in_chunk(e, i);
  for (int i = 0; i < TAUTO_MOST_REGISTERS; i++) {
    e->scratch_at[i] = e->scratch_size;
    if (!e->in_tensor[i])
      e->scratch_size += tauto_round_up((size_t)(e->rows * e->inner * e->sizes[i]), TAUTO_CACHE_LINE);
  }
}

typedef struct {
  const tauto_isa *isa;
  const tauto_expression *expression;
  const tauto_level_instruction *const *levels;
  char *const *tensors;
  tauto_scratch scratch;
  int64_t tasks;
} expression_job;

/* Writes out `rows` rows of a chunk of a broadcast operand, one matrix of the last two axes at a time. */
static void broadcast(const expression_job *j, int operand, int64_t rows, const char *x, char *y) {
  const tauto_expression *e = j->expression;
  const tauto_loop_nest *loops = &e->loops;
  int last = loops->rank - 1;
  int64_t size = e->sizes[operand], columns = e->axis == last ? rows : loops->dims[last];
  int64_t matrix_rows = e->axis == last ? 1 : e->axis == last - 1 ? rows : loops->dims[last - 1];
  const int64_t *steps = loops->steps[operand] + last - 1;
  tauto_strided_copy copy = {.size = size,
                             .rows = matrix_rows,
                             .columns = columns,
                             .x_row = steps[0] * size,
                             .x_column = steps[1] * size,
                             .y_row = columns * size,
                             .y_column = size};
  for (int64_t matrix = 0, done = 0; done < rows * e->inner; matrix++, done += matrix_rows * columns)
    j->isa->move(&copy, x + tauto_loop_nest_offset(loops, operand, e->axis, last - 1, matrix) * size, y + done * size);
}

static void execute(const expression_job *j, int number, void *const *registers, int64_t count) {
  const tauto_instruction *instruction = &j->expression->instructions[number];
  const tauto_level_instruction *levels = j->levels ? j->levels[number] : NULL;
  void *y = registers[TAUTO_MOST_OPERANDS + number];
  if (!levels)
    j->isa->calculate(instruction, registers, y, count);
  else if (levels->operation == TAUTO_LEVELS_LOOK_UP)
    j->isa->look_up(levels->table, registers[instruction->in[0]], 0, y, 0, 1, count);
  else if (levels->operation == TAUTO_LEVELS_SOFTMAX)
    j->isa->softmax(registers[instruction->in[0]], y, count / levels->row_length, levels->row_length,
                    levels->row_length);
  else
    j->isa->calculate_levels(levels, registers[instruction->in[0]], registers[instruction->in[1]], y, count);
}

static void run_task(const void *context, int64_t task, int worker) {
  const expression_job *j = context;
  const tauto_expression *e = j->expression;
  const tauto_loop_nest *loops = &e->loops;
  char *scratch = tauto_scratch_of(j->scratch, worker);
  void *registers[TAUTO_MOST_REGISTERS];
  const char *held[TAUTO_MOST_OPERANDS] = {0}; /* what the scratch holds a whole chunk of */
  char *slabs[TAUTO_MOST_OPERANDS] = {0};      /* where each operand has the chunk's place along `axis` at 0 */
  int64_t length = loops->dims[e->axis], start = task * e->chunks / j->tasks,
          count = (task + 1) * e->chunks / j->tasks - start;
  int64_t slab = start / e->chunks_along, row = start % e->chunks_along * e->rows;
  for (int64_t chunk = 0; chunk < count; chunk++, row += e->rows) {
    if (row >= length) {
      slab++;
      row = 0;
    }
    int64_t rows = tauto_min(e->rows, length - row), first = (slab * length + row) * e->inner;
    for (int i = 0; i < loops->operands; i++) {
      if (chunk == 0 || row == 0)
        slabs[i] = j->tensors[i] + tauto_loop_nest_offset(loops, i, 0, e->axis, slab) * e->sizes[i];
      char *x = slabs[i] + row * loops->steps[i][e->axis] * e->sizes[i];
      registers[i] = e->in_tensor[i] ? x : scratch + e->scratch_at[i];
      if (e->in_tensor[i] || held[i] == x) continue;
      broadcast(j, i, rows, x, registers[i]);
      held[i] = rows == e->rows ? x : NULL;
    }
    for (int i = 0, own = TAUTO_MOST_OPERANDS; i < e->count; i++, own++) {
      registers[own] = e->in_tensor[own] ? j->tensors[own] + first * e->sizes[own] : scratch + e->scratch_at[own];
      if (e->sizes[own]) execute(j, i, registers, rows * e->inner);
    }
  }
}

void tauto_level_expression_run(tauto_cpu cpu, const tauto_expression *expression,
                                const tauto_level_instruction *const *levels, char *const *tensors,
                                tauto_scratch scratch) {
  /* With equal shares, a thread gets the part of a tensor that it had in the step before. */
  int64_t threads = tauto_threads_count(cpu.threads),
          tasks = tauto_ceil_div(expression->chunks, expression->chunks_per_task);
  if (tasks > threads) tasks = tauto_min(tauto_ceil_div(tasks, threads) * threads, expression->chunks);
  expression_job job = {.isa = cpu.isa,
                        .expression = expression,
                        .levels = levels,
                        .tensors = tensors,
                        .scratch = scratch,
                        .tasks = tasks};
  tauto_parallel_for(cpu.threads, tasks, run_task, &job);
}

void tauto_expression_run(tauto_cpu cpu, const tauto_expression *expression, char *const *tensors,
                          tauto_scratch scratch) {
  tauto_level_expression_run(cpu, expression, NULL, tensors, scratch);
}
