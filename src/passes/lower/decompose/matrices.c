#include "passes/lower/decompose/matrices.h"

#include <string.h>

bool tauto_take_off_swap(tauto_value **x) {
  const tauto_node *transpose = tauto_producer_if(*x, &tauto_op_transpose);
  int rank = transpose ? transpose->out[0]->type.rank : 0;
  if (rank < 2) return false;
  tauto_ints perm = tauto_transpose_perm(transpose), swap = tauto_perm_moving(rank, rank - 1, rank - 2);
  if (memcmp(perm.at, swap.at, (size_t)rank * sizeof *perm.at) != 0) return false;
  *x = transpose->in[0];
  return true;
}

tauto_value *tauto_emit_product_with_vector(tauto_builder *b, const tauto_node *node) {
  tauto_value *in[] = {node->in[0], node->in[1]};
  int vector = in[1]->type.rank == 1;
  in[vector] = tauto_emit_unsqueeze(b, in[vector], vector);
  return tauto_emit_squeeze(b, tauto_emit_list(b, node->op, node->attrs, in, 2), vector - 2);
}
