/* Runs a model with one input on a .npy file, and writes its outputs: segment MODEL IN.npy OUT.npz */
#include <stdio.h>
#include <tauto.h>

int main(int argc, char **argv) {
  if (argc != 4) {
    fprintf(stderr, "usage: %s MODEL IN.npy OUT.npz\n", argv[0]);
    return 2;
  }
  tauto_model *model = NULL;
  tauto_session *session = NULL;
  tauto_arrays *inputs = NULL, *outputs = NULL;
  bool failed = tauto_model_read(argv[1], NULL, &model) || tauto_session_create(model, NULL, &session) ||
                tauto_arrays_read(argv[2], &inputs) ||
                tauto_session_run(session, tauto_arrays_items(inputs), tauto_arrays_count(inputs), &outputs) ||
                tauto_arrays_write(argv[3], tauto_arrays_items(outputs), tauto_arrays_count(outputs));
  if (failed) fprintf(stderr, "%s\n", tauto_last_error());
  tauto_arrays_free(outputs);
  tauto_arrays_free(inputs);
  tauto_session_free(session);
  tauto_model_free(model);
  return failed;
}
