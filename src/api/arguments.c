#include "api/arguments.h"

#include <string.h>

#include "base/numbers.h"

/* A compiler need not zero padding, so a field that a later release put there would hold rubbish in older programs.
 * For the same reason `unused` is never given a meaning, and a new field must not have padding before it. */
#define ENDS_WITH(options, field)                                                                         \
  _Static_assert(offsetof(options, field) + sizeof(__typeof__(((options *)0)->field)) == sizeof(options), \
                 #options " must end with " #field ", and without padding")
ENDS_WITH(tauto_read_options, rounding);
ENDS_WITH(tauto_feed_options, unused);
ENDS_WITH(tauto_feed_run_options, unused);
ENDS_WITH(tauto_verify_options, progress_context);
ENDS_WITH(tauto_convert_options, ports);
ENDS_WITH(tauto_check_options, unused);
ENDS_WITH(tauto_quantize_options, outputs_as_nhwc);
ENDS_WITH(tauto_session_options, precision);
ENDS_WITH(tauto_bench_options, unused);

tauto_status tauto_options_take(void *options, size_t size, const void *given) {
  if (!given) return TAUTO_OK;
  size_t given_size = *(const size_t *)given;
  TAUTO_REQUIRE(given_size >= sizeof given_size, TAUTO_BAD_ARGUMENT,
                "the options have no struct_size; start from their _INIT macro");
  for (size_t i = size; i < given_size; i++)
    TAUTO_REQUIRE(!((const char *)given)[i], TAUTO_UNSUPPORTED, "an option needs a later tauto than " TAUTO_VERSION);
  memcpy(options, given, tauto_min_size(size, given_size));
  return TAUTO_OK;
}
