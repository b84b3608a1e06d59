/* What Keras does around every layer's own work: it checks and casts the inputs, activates, and hands on masks. */
#include "formats/keras/emit.h"
#include "formats/keras/masks.h"

static tauto_status check_inputs(const keras_call *call) {
  const keras_kind *kind = call->layer->kind;
  TAUTO_VALID(call->in_count == 1 || (call->in_count > 1 && kind->family->merges), "%s cannot have %d inputs",
              kind->name, call->in_count);
  for (int i = 0; i < call->in_count; i++) {
    const tauto_type *type = &call->in[i]->type;
    TAUTO_REQUIRE(type->rank != TAUTO_UNKNOWN_RANK, TAUTO_UNSUPPORTED, "an input of unknown rank is not supported");
    TAUTO_VALID(type->rank >= (kind->rank ? kind->rank + 2 : !kind->family->merges && !kind->family->takes_scalars),
                "%s cannot take %s", kind->name, tauto_type_show(type).chars);
    TAUTO_REQUIRE(!kind->rank || type->rank == kind->rank + 2, TAUTO_UNSUPPORTED,
                  "%s with several batch axes is not supported", kind->name);
    TAUTO_REQUIRE(kind->family->typing != KERAS_NEEDS_FLOATS || tauto_dtype_in(type->dtype, TAUTO_FLOATS),
                  TAUTO_UNSUPPORTED, "%s of %s is not supported", kind->name, tauto_dtype_name(type->dtype));
  }
  return TAUTO_OK;
}

/* ---- Types ---- */

tauto_value *tauto_keras_convert(const keras_call *call, tauto_value *x, tauto_dtype dtype) {
  if (!x || x->type.dtype == dtype) return x;
  tauto_value *unrounded = keras_noted(&call->emitter->unrounded, x);
  tauto_value *converted = tauto_emit_cast(call->b, unrounded ? unrounded : x, dtype);
  return tauto_keras_set_mask(call, converted, tauto_keras_mask_on(call, x));
}

/* Keras casts floats to the layer's own type, and integers that meet them follow. Old files name no type.
 *
 * A layer of half precision computes in float32, and that type is returned. Its results are rounded to it, though only
 * for readers other than layers. */
static tauto_dtype cast_inputs(keras_call *call) {
  keras_typing typing = call->layer->kind->family->typing;
  tauto_dtype given = TAUTO_UNDEFINED, own = tauto_config_dtype(call);
  for (int i = 0; i < call->in_count && typing != KERAS_LOOKS_UP; i++)
    if (tauto_dtype_in(call->in[i]->type.dtype, TAUTO_FLOATS)) given = call->in[i]->type.dtype;
  if (!given && typing == KERAS_KEEPS_TYPE) return TAUTO_UNDEFINED;
  if (!tauto_dtype_in(own, TAUTO_FLOATS)) own = given ? given : TAUTO_FLOAT32;
  call->dtype = own == TAUTO_FLOAT64 ? own : TAUTO_FLOAT32;
  for (int i = 0; i < call->in_count && typing != KERAS_LOOKS_UP; i++)
    call->in[i] = tauto_keras_convert(call, call->in[i], call->dtype);
  return own == call->dtype ? TAUTO_UNDEFINED : own;
}

static tauto_value *round_to(const keras_call *call, tauto_value *y, tauto_dtype half) {
  if (y->type.dtype != TAUTO_FLOAT32) return y;
  tauto_value *rounded = tauto_keras_convert(call, y, half);
  keras_note(call->b, &call->emitter->unrounded, rounded, y);
  return rounded;
}

/* ---- Calls ---- */

static tauto_value *activate(const keras_call *call, tauto_value *y) {
  if (!y || call->layer->kind->family->activates) return y;
  return tauto_keras_activate(call, y);
}

/* A family gives no value at all if a part of its layer was refused. */
static keras_values run_layer(keras_call call) {
  tauto_builder *b = call.b;
  keras_values out = {0};
  bool raw = keras_is_raw(call.layer);
  call.out = &out;
  tauto_dtype half = !raw && tauto_builder_check(b, check_inputs(&call)) ? cast_inputs(&call) : TAUTO_UNDEFINED;
  if (b->status != TAUTO_OK) return out;
  tauto_value *y = raw ? call.layer->kind->family->emit(&call) : activate(&call, tauto_keras_emit_masked(&call));
  if (!out.count) tauto_keras_outputs(&call, &y, 1);
  if (!y || b->status != TAUTO_OK) return (keras_values){0};
  out.at[0] = y;
  tauto_keras_pass_masks(&call, out);
  for (size_t i = 0; half && i < out.count && b->status == TAUTO_OK; i++) out.at[i] = round_to(&call, out.at[i], half);
  return out;
}

keras_values tauto_keras_run(keras_call call) {
  keras_values out = {0};
  if (call.b->status != TAUTO_OK) return out;
  if (call.layer->model)
    tauto_builder_check(call.b, tauto_keras_emit_nested(&call, &out));
  else
    out = run_layer(call);
  bool whole = call.b->status == TAUTO_OK;
  for (size_t i = 0; whole && i < out.count; i++) whole = out.at[i] != NULL;
  if (!whole) return (keras_values){0};
  if (out.count && call.node && !out.at[0]->name) out.at[0]->name = call.b->source;
  return out;
}

keras_values tauto_keras_apply(const keras_call *call, const keras_layer *part, keras_values in) {
  if (keras_is_raw(part) && call->b->status == TAUTO_OK)
    tauto_builder_check(call->b, tauto_fail(TAUTO_UNSUPPORTED, "%s within a layer is not supported", part->class_name));
  return tauto_keras_run((keras_call){call->reader, part, call->b, in.at, (int)in.count, .emitter = call->emitter});
}
