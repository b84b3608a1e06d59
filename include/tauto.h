/* tauto: converts neural networks and runs them with the same bits everywhere.
 *
 * Errors. A function that can fail returns a tauto_status, and tauto_last_error() then says why. The library never
 * prints or exits.
 *
 * Ownership. An object that comes back through a pointer argument belongs to the caller, who gives it to the matching
 * _free function. Objects may be freed in any order, and every _free function accepts NULL.
 *
 * Threads. Every function may be called from any thread. Models and sessions may be shared by threads until freed.
 * They also work in a forked child, where a session computes on the calling thread alone.
 *
 * Signals. While it writes an output the library handles SIGHUP, SIGINT, SIGQUIT and SIGTERM, unless the program does,
 * to remove what is unfinished before they end the process. While a file is mapped it handles SIGBUS within that file.
 *
 * Options. Start from the struct's _INIT macro: zero is the default for every other field, and NULL stands for all
 * defaults. `struct_size` lets later releases add fields without breaking compiled programs. A field named `unused`
 * is never read. */
#ifndef TAUTO_H
#define TAUTO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TAUTO_VERSION "0.1.0"
#define TAUTO_API __attribute__((visibility("default")))

/* The most axes that a tensor may have. */
#define TAUTO_MAX_RANK 12

typedef enum tauto_status {
  TAUTO_OK = 0,
  TAUTO_BAD_ARGUMENT = 1, /* the call itself is wrong */
  TAUTO_BAD_MODEL = 2,    /* the model is damaged or contradicts itself */
  TAUTO_BAD_INPUT = 3,    /* an array is damaged or does not suit the model */
  TAUTO_UNSUPPORTED = 4,  /* valid, but beyond what tauto does */
  TAUTO_IO_ERROR = 5,
  TAUTO_NO_MEMORY = 6,
  TAUTO_INTERNAL = 7,     /* a bug in tauto */
  TAUTO_CHECK_FAILED = 8, /* a conversion found that its result differs, and wrote nothing */
  TAUTO_INTERRUPTED = 9,  /* see tauto_interrupt_when */
  TAUTO_DEVICE_ERROR = 10 /* the GPU or its module is missing, or has failed */
} tauto_status;

/* Element types, numbered as in ONNX. */
typedef enum tauto_dtype {
  TAUTO_UNDEFINED = 0,
  TAUTO_FLOAT32 = 1,
  TAUTO_UINT8 = 2,
  TAUTO_INT8 = 3,
  TAUTO_UINT16 = 4,
  TAUTO_INT16 = 5,
  TAUTO_INT32 = 6,
  TAUTO_INT64 = 7,
  TAUTO_STRING = 8,
  TAUTO_BOOL = 9,
  TAUTO_FLOAT16 = 10,
  TAUTO_FLOAT64 = 11,
  TAUTO_UINT32 = 12,
  TAUTO_UINT64 = 13,
  TAUTO_COMPLEX64 = 14,
  TAUTO_COMPLEX128 = 15,
  TAUTO_BFLOAT16 = 16,
  TAUTO_FLOAT8_E4M3FN = 17,
  TAUTO_FLOAT8_E4M3FNUZ = 18,
  TAUTO_FLOAT8_E5M2 = 19,
  TAUTO_FLOAT8_E5M2FNUZ = 20,
  TAUTO_UINT4 = 21,
  TAUTO_INT4 = 22,
  TAUTO_FLOAT4_E2M1 = 23,
  TAUTO_FLOAT8_E8M0 = 24,
  TAUTO_UINT2 = 25,
  TAUTO_INT2 = 26
} tauto_dtype;

TAUTO_API const char *tauto_version(void);

/* Why this thread's latest failed call failed. Valid until the thread next calls the library. Printable UTF-8. */
TAUTO_API const char *tauto_last_error(void);

/* NumPy's name for the type, such as "float32". */
TAUTO_API const char *tauto_dtype_name(tauto_dtype dtype);

/* Frees a string that the library returned through a `char **`. */
TAUTO_API void tauto_string_free(char *string);

/* A copy of `string` that is safe to show: control characters and malformed UTF-8 are written as \xNN. */
TAUTO_API tauto_status tauto_printable(const char *string, char **printable);

/* The one of `names` that a mistyped name was most likely meant to be, or NULL if none is near it. */
TAUTO_API const char *tauto_nearest_name(const char *given, const char *const *names, size_t count);

/* Limits the memory that tauto holds at one time, in the whole process. A call that needs more fails with
 * TAUTO_NO_MEMORY. Mapped files do not count. Zero restores the default, which is the memory and swap of the machine
 * or, if that is less, of the process's container. */
TAUTO_API void tauto_limit_memory(size_t bytes);

/* Lets this thread's runs, verifications and conversions be stopped: they call `interrupt` about twenty times a second,
 * on this thread. Once it has returned true they fail with TAUTO_INTERRUPTED, until this is called again. Models and
 * sessions are none the worse. NULL ends the asking. */
typedef bool tauto_interrupt(void *context);
TAUTO_API void tauto_interrupt_when(tauto_interrupt *interrupt, void *context);

/* For debugging: this thread's calls hand `watch` the graph as text after each pass that rewrites it. The names of the
 * passes and the form of the text may change in any release. NULL ends the watching. */
typedef void tauto_pass_watcher(void *context, const char *pass, const char *graph);
TAUTO_API void tauto_watch_passes(tauto_pass_watcher *watch, void *context);

/* Writes bytes that are "onnx", or a "zip" archive around that, as tauto writes its own outputs: whole or not at all,
 * never under another format's extension, and without an extension never over a file of another kind. */
TAUTO_API tauto_status tauto_bytes_write(const char *path, const char *format, const void *bytes, size_t size);

/* The form of a report. TAUTO_AS_BOTH is JSON that also has the text, under the key "text". */
typedef enum tauto_style { TAUTO_AS_TEXT = 0, TAUTO_AS_JSON = 1, TAUTO_AS_BOTH = 2 } tauto_style;

/* Lists the operators or layers that tauto reads in `format` ("keras", "tensorflow", "tflite" or "onnx"; NULL for all).
 */
TAUTO_API tauto_status tauto_describe_ops(const char *format, tauto_style style, char **report);

/* ---- Arrays ---- */

typedef enum tauto_array_kind {
  TAUTO_ARRAY_TENSOR = 0,
  TAUTO_ARRAY_SEQUENCE = 1, /* of rank 1, and `data` points to dims[0] tauto_array, which are tensors of `dtype` */
  TAUTO_ARRAY_NONE = 2      /* an optional that holds nothing; only its name counts */
} tauto_array_kind;

/* A view of dense, row-major elements in the machine's byte order. It owns nothing. */
typedef struct tauto_array {
  const char *name; /* NULL stands for the input of a model that has just one */
  tauto_dtype dtype;
  int rank;
  const int64_t *dims;
  void *data;
  tauto_array_kind kind;
} tauto_array;

/* A list of arrays that owns their memory. */
typedef struct tauto_arrays tauto_arrays;

/* Reads a .npy file (one array, with a NULL name) or a .npz file, told apart by content. */
TAUTO_API tauto_status tauto_arrays_read(const char *path, tauto_arrays **arrays);

/* Writes a .npz file, or a .npy file of the only array, as the extension says. It appears whole or not at all. */
TAUTO_API tauto_status tauto_arrays_write(const char *path, const tauto_array *items, size_t count);

TAUTO_API size_t tauto_arrays_count(const tauto_arrays *arrays);
TAUTO_API const tauto_array *tauto_arrays_items(const tauto_arrays *arrays);
TAUTO_API void tauto_arrays_free(tauto_arrays *arrays);

/* ---- Models ---- */

/* A network as its file describes it. It never changes once read: if ONNX's external data, which stays in its file, is
 * overwritten, every use of the model fails with TAUTO_IO_ERROR. */
typedef struct tauto_model tauto_model;

/* An input or output of a model. */
typedef struct tauto_port {
  const char *name;
  tauto_dtype dtype;
  int rank;                     /* -1 if unknown */
  const int64_t *dims;          /* -1 where a size is dynamic */
  const char *const *dim_names; /* for a dynamic size its name or expression, such as "2*H"; otherwise NULL */
  bool sequence, optional;      /* the fields above then describe the tensors within */
} tauto_port;

/* Pins the sizes of an input. A negative size leaves that axis as it is. */
typedef struct tauto_shape {
  const char *name; /* NULL stands for the input of a model that has just one */
  int rank;
  const int64_t *dims;
} tauto_shape;

typedef struct tauto_read_options {
  size_t struct_size;
  const tauto_shape *shapes;
  size_t shape_count;
  const char *signature; /* of a SavedModel; by default "serving_default", or the only one */
  const char *tag;       /* the comma-separated tags of a SavedModel's graph; by default "serve", or the only graph */
  const char *weights;   /* the weights file of a Keras JSON model, or the prefix of a TensorFlow checkpoint */
  const char *inputs;    /* comma-separated tensors or Keras layers at which the model is cut, such as "x:0" */
  const char *outputs;
  bool keep_unknown; /* ONNX nodes that tauto cannot run are not refused, and are written as they were read */
  /* New names for the inputs and the outputs, comma-separated and in their order; an empty one keeps the old name.
   * `shapes` go by the old names, and everything that is done with the model by the new. */
  const char *rename_inputs, *rename_outputs;
  const char *label; /* what messages and reports call the model; by default its path */
  bool stateless;    /* a model that keeps state starts every run afresh, and is written without ports for it */
  bool dequantize;   /* a quantised TFLite model is read as the float model that it stands for, with the same ports */
  /* Makes a fixed height, width or depth dynamic if the model allows, in each input that `shapes` does not name. */
  bool any_size;
  /* For a caller that can turn them back, as Python's sessions do: the strings that an ONNX model only looks up and
   * hands on become int64 numbers, and a ZipMap's output is the matrix of scores. tauto_model_metadata then has
   * "numbered_strings" and "output_labels". A string that is not listed may get any higher number. It has no effect on
   * a model that is cut. */
  bool numbers_texts;
  char unused[4];
  /* Numbers for the globals that the code of Keras Lambda layers uses, comma-separated, as in "scale=0.5,groups=4". A
   * number without a point or an exponent is a Python int. */
  const char *globals;
  /* Arrays that take the place of an ONNX model's initializers of the same names, types and shapes. One of the kind
   * TAUTO_ARRAY_NONE makes its initializer an input, which the file must list it as. A name that the model lacks is
   * passed over, so that one list can serve several models. */
  const tauto_array *initializers;
  size_t initializer_count;
  /* Whose kernels a quantised TFLite model rounds like: "litert", the default, or "micro", for TFLite Micro. */
  const char *rounding;
} tauto_read_options;
#define TAUTO_READ_OPTIONS_INIT .struct_size = sizeof(tauto_read_options)

/* Reads a model in any format that tauto knows, told by content. The path may be the folder of a SavedModel or of an
 * unzipped .keras model. The bytes need not outlive the call. */
TAUTO_API tauto_status tauto_model_read(const char *path, const tauto_read_options *options, tauto_model **model);
TAUTO_API tauto_status tauto_model_read_bytes(const void *bytes, size_t size, const tauto_read_options *options,
                                              tauto_model **model);
TAUTO_API void tauto_model_free(tauto_model *model);

/* The ports live as long as the model. Those that a written model has for its state are not among them. */
TAUTO_API const tauto_port *tauto_model_inputs(const tauto_model *model, size_t *count);
TAUTO_API const tauto_port *tauto_model_outputs(const tauto_model *model, size_t *count);

/* The paths of all files that the model was read from, which are what another machine needs. They live as long as the
 * model. */
TAUTO_API const char *const *tauto_model_files(const tauto_model *model, size_t *count);

/* Reports as JSON what an ONNX file says about itself: its texts, its metadata, and the types that it declares for its
 * inputs and outputs. For another format it has only the key "format". */
TAUTO_API tauto_status tauto_model_metadata(const tauto_model *model, char **json);

/* Reports the format, the ports and every node with its shapes, parameters and FLOPs. */
TAUTO_API tauto_status tauto_model_describe(const tauto_model *model, tauto_style style, char **report);
/* Reads a model and reports the same. If parts of it are unsupported, the report has what could be read, and says why
 * the model is refused. */
TAUTO_API tauto_status tauto_inspect(const char *path, const tauto_read_options *options, tauto_style style,
                                     char **report);

/* ---- Files of inputs ---- */

/* A PNG or JPEG file, a .npy or .npz file, or a folder of pictures or of such arrays. */
typedef struct tauto_input_file {
  const char *name; /* NULL stands for the input of a model that has just one, or for the names in a .npz file */
  const char *path;
} tauto_input_file;

/* How files become inputs. A picture is turned upright, and gets the channels, the layout and the batch axis of its
 * input. An input of floats needs `range`, or `mean` or `deviation`. One of integers takes the samples as they are. */
typedef struct tauto_feed_options {
  size_t struct_size;
  const double *range; /* the two numbers for black and for white; 0 and 1 if only the next two are given */
  /* The mean is then subtracted, and the rest divided by the deviation. Each is one number, or one for each channel. */
  const double *mean, *deviation;
  size_t mean_count, deviation_count;
  /* The height and width to resize pictures to. A 0 is the model's own or, if that is dynamic, keeps the proportions.
   */
  const int64_t *size;
  bool bgr; /* the model has its channels as blue, green and red */
  bool pad; /* repeat the edge of an image or volume up to the next size that the model takes */
  char unused[6];
} tauto_feed_options;
#define TAUTO_FEED_OPTIONS_INIT .struct_size = sizeof(tauto_feed_options)

/* Files, sorted into the runs of one model. It does not need the model to stay. */
typedef struct tauto_feed tauto_feed;

/* A folder gives a run for each of its files, in the order of their names, and so do several pictures for one input.
 * Further folders are matched with the first by their files' names, and a single file serves every run. */
TAUTO_API tauto_status tauto_feed_open(const tauto_model *model, const tauto_input_file *files, size_t count,
                                       const tauto_feed_options *options, tauto_feed **feed);
TAUTO_API void tauto_feed_free(tauto_feed *feed);
/* The number of runs, which is at least 1, and the file that one of them stands for, or NULL if there are no files. */
TAUTO_API size_t tauto_feed_count(const tauto_feed *feed);
TAUTO_API const char *tauto_feed_path(const tauto_feed *feed, size_t run);
/* Reads the inputs of `count` runs from `first` on. Several are joined into one batch, and must have one size. */
TAUTO_API tauto_status tauto_feed_read(const tauto_feed *feed, size_t first, size_t count, tauto_arrays **arrays);

/* ---- Verifying ---- */

typedef enum tauto_verdict {
  TAUTO_SAME = 0, /* up to rounding */
  TAUTO_DIFFERENT = 1,
  TAUTO_INCONCLUSIVE = 2
} tauto_verdict;

/* What counts as rounding. With TF32 only convolutions and matrix products are coarse. */
typedef enum tauto_precision {
  TAUTO_AS_FLOAT32 = 0,
  TAUTO_AS_TF32 = 1,
  TAUTO_AS_FLOAT16 = 2,
  TAUTO_AS_BFLOAT16 = 3
} tauto_precision;

/* Called now and then, on the calling thread, with the share of the named stage that is done. */
typedef void tauto_progress(void *context, const char *stage, double share);

typedef struct tauto_verify_options {
  size_t struct_size;
  const tauto_array *inputs; /* one for each input of the first model; two models get made-up ones by default */
  size_t input_count;
  uint64_t seed; /* of the made-up inputs */
  tauto_precision precision;
  int threads;       /* by default one for each processor that the process may use */
  const char *page;  /* the path of an HTML report to write */
  tauto_style style; /* of `report` */
  tauto_progress *progress;
  void *progress_context;
} tauto_verify_options;
#define TAUTO_VERIFY_OPTIONS_INIT .struct_size = sizeof(tauto_verify_options)

/* Whether two models compute the same function. A difference is no failure: it is the verdict, and the report names the
 * first wrong node of `b`. `report` may be NULL. */
TAUTO_API tauto_status tauto_model_verify(const tauto_model *a, const tauto_model *b,
                                          const tauto_verify_options *options, tauto_verdict *verdict, char **report);

/* Whether another engine's `results` for the options' inputs are what the model gives, up to rounding. They are named
 * like its outputs, or like tensors within it. */
TAUTO_API tauto_status tauto_model_verify_against(const tauto_model *model, const tauto_array *results, size_t count,
                                                  const tauto_verify_options *options, tauto_verdict *verdict,
                                                  char **report);

/* What a session's precision "bfloat16" costs the model, and in which layers. The samples are the runs of `feed`, or if
 * that is NULL the options' inputs, or else made up. The verdict is "same" if every output stays within 1/32 of its
 * signal. The options' precision is ignored, and they may not ask for a page. `report` may be NULL. */
TAUTO_API tauto_status tauto_model_verify_bfloat16(const tauto_model *model, const tauto_feed *feed,
                                                   const tauto_verify_options *options, tauto_verdict *verdict,
                                                   char **report);

/* ---- Converting ---- */

typedef struct tauto_convert_options {
  size_t struct_size;
  const char *format; /* "onnx", "tflite", "keras", "savedmodel" or "graphdef"; by default the extension tells */
  int opset;          /* by default the source's own if it is ONNX, otherwise 17 or the first that suffices */
  bool exact;         /* keep to rewrites that change no bit */
  tauto_style style;  /* of the report */
  /* Comma-separated inputs and outputs that are to have their channels first, or last, in the written model. */
  const char *inputs_as_nchw, *outputs_as_nchw, *inputs_as_nhwc, *outputs_as_nhwc;
  bool external_data; /* put the weights into a file beside the model, as is done anyway above 2 GB */
  bool list_changes;  /* report the nodes before and after, by operator and by rule */
  const char *target; /* one of those of tauto_check, for which the model is rewritten as far as it can be */
  bool no_verify;     /* do not read the result back and compare it with the model */
  const tauto_verify_options *verify; /* for that check; any inputs are tried besides made-up ones; may be NULL */
  const tauto_array *against;         /* what the source's own framework gives for those inputs, to be judged as well */
  size_t against_count;
  /* Store and compute in float16 wherever that does no harm; the ports keep their types. What must stay in float32 is
   * found by running the model on the inputs of `verify`, or else on made-up ones. */
  bool float16;
  bool inputs_are_made_up; /* those of `verify` then serve only the check, and say nothing of real ones */
  char unused[6];
  /* For TFLite: "int8" or "uint8" makes levels of the float ports of a quantised model. By default they stay "float32".
   */
  const char *ports;
} tauto_convert_options;
#define TAUTO_CONVERT_OPTIONS_INIT .struct_size = sizeof(tauto_convert_options)

/* Optimises the model and writes it; the file appears whole or not at all. `report` may be NULL. */
TAUTO_API tauto_status tauto_model_convert(const tauto_model *model, const char *path,
                                           const tauto_convert_options *options, char **report);

typedef struct tauto_check_options {
  size_t struct_size;
  const char *target; /* "onnx", the default, "tensorrt", "tflite", "tflite-gpu" or "tflite-micro" */
  tauto_style style;
  int unused;
} tauto_check_options;
#define TAUTO_CHECK_OPTIONS_INIT .struct_size = sizeof(tauto_check_options)

/* Looks for what is invalid in a model, goes wrong in runtimes, or does not suit the target. A model that has such
 * faults is no failure of the call: it clears `passed`. `report` may be NULL. */
TAUTO_API tauto_status tauto_check(const char *path, const tauto_read_options *read_options,
                                   const tauto_check_options *options, bool *passed, char **report);

/* ---- Quantising ---- */

/* The library's request for more samples. It comes with the options' `samples_context`, and otherwise zeroed. */
typedef struct tauto_sample_request {
  void *context;
  const tauto_array *arrays; /* the answer: one for each input, which must last until the next request */
  size_t count;              /* left at 0 when there are no more */
} tauto_sample_request;

/* Answers a request. Any status but TAUTO_OK ends the quantisation, which then fails with it. */
typedef tauto_status tauto_sample_source(tauto_sample_request *request);

/* An array of samples has the rank of its input, and is cut along its first axis into batches of one, or of the size
 * that the model fixes. Or it has one axis more, whose elements are whole inputs. Or it is a single sample without the
 * batch axis. Without any samples only the weights are quantised. */
typedef struct tauto_quantize_options {
  size_t struct_size;
  const char *calibration;           /* a .npz or .npy file of samples, a picture, or a folder of either */
  tauto_sample_source *next_samples; /* in place of that; it is read once, on the calling thread */
  void *samples_context;
  double min_snr;           /* leave the costliest layers in float until every output has so many decibels */
  const char *page;         /* the path of an HTML report to write */
  tauto_progress *progress; /* its `share` is NaN while `next_samples` is read */
  void *progress_context;
  int opset;          /* 13 or later; by default as for a conversion, but at least 13 */
  int threads;        /* by default one for each processor; the file does not depend on it */
  tauto_style style;  /* of the report */
  bool external_data; /* these two are as for a conversion */
  bool no_verify;
  char unused[2];
  const tauto_feed_options *pictures; /* for those of `calibration`; may be NULL */
  /* These are as for a conversion too. */
  const char *format, *target, *ports;
  const char *inputs_as_nchw, *outputs_as_nchw, *inputs_as_nhwc, *outputs_as_nhwc;
} tauto_quantize_options;
#define TAUTO_QUANTIZE_OPTIONS_INIT .struct_size = sizeof(tauto_quantize_options)

/* Writes the model as ONNX with int8 weights and uint8 activations, between QuantizeLinear and DequantizeLinear nodes.
 * A TFLite file gets int8 operators throughout. By default the ports keep their types. The file appears whole or not at
 * all, and memory does not grow with the number of samples. It fails with TAUTO_CHECK_FAILED if no layer can be in 8
 * bits at `min_snr`. `report` may be NULL. */
TAUTO_API tauto_status tauto_model_quantize(const tauto_model *model, const char *path,
                                            const tauto_quantize_options *options, char **report);

/* ---- Sessions ---- */

/* A model made ready to run. It needs neither the model nor its files to stay. */
typedef struct tauto_session tauto_session;

typedef struct tauto_session_options {
  size_t struct_size;
  int threads;        /* by default one for each processor that the process may use */
  const char *isa;    /* such as "amx", "avx512", "avx2", "neon" or "portable"; by default the best that the CPU has */
  bool float64;       /* evaluate with plain loops in float64, and return float64 */
  const char *device; /* "cpu", the default, or "cuda", which loads libtauto_cuda.so */
  /* By default random operators draw afresh in every session. Sessions with one seed give the same sequence of runs. */
  const uint64_t *seed;
  /* "float32", the default, or "bfloat16", which rounds the operands of convolutions and matrix products to that type.
   * It is faster with AMX or AVX-512 BF16, and gives the same bits on every processor too. */
  const char *precision;
} tauto_session_options;
#define TAUTO_SESSION_OPTIONS_INIT .struct_size = sizeof(tauto_session_options)

TAUTO_API tauto_status tauto_session_create(const tauto_model *model, const tauto_session_options *options,
                                            tauto_session **session);
/* The same, but it frees the model and sets the pointer to NULL, after a failure too. Each weight then goes as soon as
 * the session has its own form of it, which about halves the peak of memory. */
TAUTO_API tauto_status tauto_session_create_from(tauto_model **model, const tauto_session_options *options,
                                                 tauto_session **session);
TAUTO_API void tauto_session_free(tauto_session *session);

/* Runs the model on one array for each input, in any order. The inputs, aligned to their elements' size, are read in
 * place and never written; one of float64 is rounded into a copy if the model takes narrower floats. The outputs come
 * in the model's order and may be written to; freeing them lets a later run use their memory again. */
TAUTO_API tauto_status tauto_session_run(tauto_session *session, const tauto_array *inputs, size_t count,
                                         tauto_arrays **outputs);
/* The same, and reports as JSON each step of the run, with its start and its duration in nanoseconds. */
TAUTO_API tauto_status tauto_session_trace(tauto_session *session, const tauto_array *inputs, size_t count, char **json,
                                           tauto_arrays **outputs);

/* State. A session carries what its model keeps between runs, such as the states of a stateful recurrent layer. Threads
 * that share such a session take turns, and each run starts from the state that the one before it left. A run that
 * fails or is interrupted changes nothing. A forked child goes on with its own copy of the state after the last whole
 * run. The state of any other model is an empty list. */

/* Gives the session the state that it was created with. */
TAUTO_API tauto_status tauto_session_reset_state(tauto_session *session);
/* Copies the state. Each array is named like the input that a written model has for it. */
TAUTO_API tauto_status tauto_session_get_state(tauto_session *session, tauto_arrays **state);
/* Replaces the whole state by a copy of such arrays, in any order. */
TAUTO_API tauto_status tauto_session_set_state(tauto_session *session, const tauto_array *state, size_t count);

typedef struct tauto_bench_options {
  size_t struct_size;
  double seconds; /* spent on timed runs; 1 by default */
  int warmup;     /* runs that are not timed; 3 by default */
  bool profile;   /* time every node as well */
  tauto_style style;
  int unused;
} tauto_bench_options;
#define TAUTO_BENCH_OPTIONS_INIT .struct_size = sizeof(tauto_bench_options)

/* Times the session on `inputs` or, if there are none, on seeded random ones with a dynamic batch taken as 1.
 * Each timed run starts from the session's state, and leaves it as it is. */
TAUTO_API tauto_status tauto_session_bench(tauto_session *session, const tauto_array *inputs, size_t count,
                                           const tauto_bench_options *options, char **report);

/* ---- Tiles ---- */

/* `count` elements of a tile's output, from `from` on, are those of the whole output from `to` on. */
typedef struct tauto_piece {
  int64_t from, to, count;
} tauto_piece;

typedef struct tauto_tile {
  int64_t start, length;     /* the elements of every input to run the model on */
  const tauto_piece *pieces; /* one for each output */
} tauto_tile;

typedef struct tauto_tiling {
  int64_t step; /* the model's total stride, at whose multiples the tiles start */
  size_t tile_count, output_count;
  const tauto_tile *tiles;
  const tauto_shape *outputs; /* of the whole */
  const int *output_axes;     /* where each output has the axis that is cut */
} tauto_tiling;

/* Cuts inputs of the given `shapes` along `axis` into tiles, whose outputs' pieces make up those of the whole, up to
 * rounding. Each tile stands for about `length` elements, and overlaps its neighbours by the model's receptive field.
 * Tilings of different axes may be combined. Fails with TAUTO_UNSUPPORTED, naming the node, if an element depends on
 * more than its neighbourhood. If `length` covers the axis there are no tiles, and only `outputs` is of use. */
TAUTO_API tauto_status tauto_model_tile(const tauto_model *model, const tauto_shape *shapes, size_t count, int axis,
                                        int64_t length, tauto_tiling **tiling);
TAUTO_API void tauto_tiling_free(tauto_tiling *tiling);

/* A part of a tensor: along each axis, `size` elements from `start` on. */
typedef struct tauto_box {
  int64_t start[TAUTO_MAX_RANK], size[TAUTO_MAX_RANK];
} tauto_box;

typedef struct tauto_grid {
  size_t tile_count, output_count;
  const tauto_shape *outputs; /* of the whole; a rank of -1 stands for one that the only tile gives as it is */
} tauto_grid;

/* Covers inputs of the given `shapes` with tiles as tauto_model_tile does, along every dynamic side of an image or
 * volume that is longer than `length`, and sample by sample. It first pads the sides to a size that the model takes,
 * and crops the outputs back. With a `length` of 0 it only pads, which any model allows. */
TAUTO_API tauto_status tauto_model_grid(const tauto_model *model, const tauto_shape *shapes, size_t count,
                                        int64_t length, tauto_grid **grid);
/* Fills in a box for each input, to run the model on; where one reaches beyond its input, repeat the edge. For each
 * output, the box `kept` of that run's result is the box `placed` of the whole. */
TAUTO_API void tauto_grid_tile(const tauto_grid *grid, size_t at, tauto_box *inputs, tauto_box *kept,
                               tauto_box *placed);
TAUTO_API void tauto_grid_free(tauto_grid *grid);

/* ---- From files to files ---- */

/* Is told why one file of a folder has failed. The others go on. */
typedef void tauto_failure_listener(void *context, tauto_status status, const char *message);

typedef struct tauto_feed_run_options {
  size_t struct_size;
  const tauto_session_options *session; /* may be NULL */
  int64_t tile;                         /* pad, and run in tiles of about so many elements along each side */
  /* What a picture shows: "mask", "classes", "colors" or "picture"; or "arrays" for none. By default what the model's
   * last node implies, and where that would be a guess the call fails. */
  const char *form;
  const double *threshold; /* above which a mask is white; by default 0.5 for probabilities */
  const double *range;     /* the two numbers that a picture shows as black and as white */
  tauto_progress *progress;
  tauto_failure_listener *on_failure;
  void *context;     /* of those two */
  tauto_style style; /* of the report */
  bool resize_back;  /* give a picture the size that its input had before it was resized */
  char unused[3];
} tauto_feed_run_options;
#define TAUTO_FEED_RUN_OPTIONS_INIT .struct_size = sizeof(tauto_feed_run_options)

/* Does every run of the feed, each from the model's initial state, and writes the outputs to a .npz, .npy, .png or .jpg
 * file at `path`, or for the files of a folder into a folder. Files that fail are counted in `failures`. It frees the
 * model, which must be the feed's, as tauto_session_create_from does. `report` may be NULL. */
TAUTO_API tauto_status tauto_feed_run(const tauto_feed *feed, tauto_model **model, const char *path,
                                      const tauto_feed_run_options *options, size_t *failures, char **report);

#ifdef __cplusplus
}
#endif

#endif
