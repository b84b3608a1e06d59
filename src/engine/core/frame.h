/* A frame is one execution of a plan. It turns the plan's places into addresses, on the host or on a device. */
#pragma once

#include "engine/core/observer.h"
#include "engine/core/plan.h"

/* The memory of one execution. */
typedef struct tauto_frame {
  const tauto_plan *plan;
  const tauto_tensor *slots;
  char *workspace, *temporary;
  tauto_scratch scratch;
  void *const *constants; /* by id, if they are not where the graph has them */
} tauto_frame;

/* Returns where a value's elements are, or NULL for NULL. */
void *tauto_frame_data(const tauto_frame *frame, const tauto_value *value);
/* Returns the same with the value's type and sizes, or zeros for NULL. */
tauto_tensor tauto_frame_tensor(const tauto_frame *frame, const tauto_value *value);
/* Returns the address of a buffer. That of a literal is on the host in every frame. */
void *tauto_frame_buffer(const tauto_frame *frame, tauto_buffer buffer);

/* These two return the operands of a step's kernel. */
tauto_gemm_operands tauto_frame_gemm_operands(const tauto_frame *frame, const tauto_step *step);
tauto_conv_operands tauto_frame_conv_operands(const tauto_frame *frame, const tauto_step *step);
/* Sets the entries of `tensors` for the operands of a step's expression, and for the results that it keeps. */
void tauto_frame_registers(const tauto_frame *frame, const tauto_step *step, const tauto_expression *expression,
                           char **tensors);

/* Tells the observer that a step took so long. */
void tauto_report_step(const tauto_observer *observer, const tauto_step *step, double seconds);
