/* What each command does, and what its help says. */
#include "cli/cli.h"

static bool write_model(const cli_request *request, bool list_changes) {
  const char *path = request->operands.items[1];
  tauto_convert_options options = {TAUTO_CONVERT_OPTIONS_INIT,
                                   .format = cli_value(request, FLAG_TO),
                                   .ports = cli_value(request, FLAG_PORTS),
                                   .exact = request->flags[FLAG_EXACT].count > 0,
                                   .float16 = request->flags[FLAG_FLOAT16].count > 0,
                                   .style = cli_style,
                                   .external_data = request->flags[FLAG_EXTERNAL_DATA].count > 0,
                                   .list_changes = list_changes,
                                   .target = cli_value(request, FLAG_TARGET),
                                   .inputs_as_nchw = cli_value(request, FLAG_INPUTS_AS_NCHW),
                                   .outputs_as_nchw = cli_value(request, FLAG_OUTPUTS_AS_NCHW),
                                   .inputs_as_nhwc = cli_value(request, FLAG_INPUTS_AS_NHWC),
                                   .outputs_as_nhwc = cli_value(request, FLAG_OUTPUTS_AS_NHWC)};
  tauto_model *model = NULL;
  char *report = NULL;
  cli_checking checking = {0};
  bool ok = cli_count(request, FLAG_OPSET, 1, &options.opset) && cli_checking_open(request, &checking) &&
            cli_read_model(request, &model) && cli_checking_feed(request, model, &checking);
  options.no_verify = request->flags[FLAG_NO_VERIFY].count > 0;
  options.verify = &checking.options;
  options.against = checking.results.items;
  options.against_count = checking.results.count;
  ok = ok &&
       cli_show(cli_end_progress(&checking.progress, tauto_model_convert(model, path, &options, &report)), &report);
  cli_checking_close(&checking);
  tauto_model_free(model);
  return ok;
}

static bool convert(const cli_request *request) { return write_model(request, false); }
static bool optimize(const cli_request *request) { return write_model(request, true); }

static bool quantize(const cli_request *request) {
  cli_progress progress;
  cli_feed_options feeding;
  tauto_quantize_options options = {TAUTO_QUANTIZE_OPTIONS_INIT,
                                    .pictures = &feeding.options,
                                    .calibration = cli_value(request, FLAG_CALIBRATION),
                                    .target = cli_value(request, FLAG_TARGET),
                                    .ports = cli_value(request, FLAG_PORTS),
                                    .inputs_as_nchw = cli_value(request, FLAG_INPUTS_AS_NCHW),
                                    .outputs_as_nchw = cli_value(request, FLAG_OUTPUTS_AS_NCHW),
                                    .inputs_as_nhwc = cli_value(request, FLAG_INPUTS_AS_NHWC),
                                    .outputs_as_nhwc = cli_value(request, FLAG_OUTPUTS_AS_NHWC),
                                    .format = cli_value(request, FLAG_TO),
                                    .page = cli_value(request, FLAG_REPORT),
                                    .progress = cli_begin_progress(&progress, "quantising"),
                                    .progress_context = &progress,
                                    .style = cli_style,
                                    .external_data = request->flags[FLAG_EXTERNAL_DATA].count > 0,
                                    .no_verify = request->flags[FLAG_NO_VERIFY].count > 0};
  const char *path = request->operands.items[1];
  tauto_model *model = NULL;
  char *report = NULL;
  bool ok = cli_count(request, FLAG_OPSET, 1, &options.opset) &&
            cli_count(request, FLAG_THREADS, 0, &options.threads) &&
            cli_positive(request, FLAG_MIN_SNR, &options.min_snr) && cli_read_feed_options(request, &feeding) &&
            cli_read_model(request, &model) &&
            cli_show(cli_end_progress(&progress, tauto_model_quantize(model, path, &options, &report)), &report);
  tauto_model_free(model);
  return ok;
}

typedef struct {
  tauto_check_options options;
  bool passed;
  char *report;
} checkup;

static tauto_status check_file(const char *path, const tauto_read_options *options, void *context) {
  checkup *c = context;
  return tauto_check(path, options, &c->options, &c->passed, &c->report);
}

static bool check(const cli_request *request) {
  checkup c = {.options = {TAUTO_CHECK_OPTIONS_INIT, .target = cli_value(request, FLAG_TARGET), .style = cli_style}};
  bool ok = cli_use_model(request, check_file, &c) && cli_show(TAUTO_OK, &c.report);
  if (ok && !c.passed) cli_exit_status = CLI_ANSWER_IS_NO;
  return ok;
}

static tauto_status inspect_file(const char *path, const tauto_read_options *options, void *report) {
  return tauto_inspect(path, options, cli_style, report);
}

static bool inspect(const cli_request *request) {
  char *report = NULL;
  return cli_use_model(request, inspect_file, (void *)&report) && cli_show(TAUTO_OK, &report);
}

static bool ops(const cli_request *request) {
  char *report = NULL;
  const char *format = request->operands.count ? request->operands.items[0] : NULL;
  return cli_show(tauto_describe_ops(format, cli_style, &report), &report);
}

#define LAYOUT_FLAGS (FLAG(INPUTS_AS_NCHW) | FLAG(OUTPUTS_AS_NCHW) | FLAG(INPUTS_AS_NHWC) | FLAG(OUTPUTS_AS_NHWC))
#define READ_FLAGS                                                                                           \
  (FLAG(SHAPE) | FLAG(SIGNATURE) | FLAG(TAG) | FLAG(WEIGHTS) | FLAG(GLOBAL) | FLAG(INPUTS) | FLAG(OUTPUTS) | \
   FLAG(STATELESS) | FLAG(DEQUANTIZE) | FLAG(ROUNDING))
#define PICTURE_FLAGS (FLAG(PIXELS) | FLAG(MEAN) | FLAG(STD) | FLAG(BGR) | FLAG(RESIZE) | FLAG(PAD))
#define CHECK_FLAGS (PICTURE_FLAGS | FLAG(INPUT) | FLAG(AGAINST) | FLAG(PRECISION) | FLAG(REPORT) | FLAG(THREADS))
#define WRITE_FLAGS (READ_FLAGS | CHECK_FLAGS | FLAG(NO_VERIFY))
#define SESSION_FLAGS                                                                                      \
  (READ_FLAGS | PICTURE_FLAGS | FLAG(INPUT) | FLAG(PRECISION) | FLAG(THREADS) | FLAG(ISA) | FLAG(DEVICE) | \
   FLAG(FLOAT64) | FLAG(SEED))

const cli_command cli_commands[] = {
    {.name = "convert",
     .usage = "MODEL OUT.onnx",
     .summary = "Optimise a model and write it as ONNX, TFLite, or for Keras or TensorFlow.",
     .details =
         "The result keeps the names, order, types and dynamic sizes of the inputs and outputs, and by default their "
         "layout.\n",
     .examples = "  tauto convert unet.keras unet.onnx\n"
                 "  tauto convert unet.h5 unet.onnx --opset 13 --shape image=1,256,256,3\n"
                 "  tauto convert unet.keras unet.onnx --inputs-as-nchw image\n"
                 "  tauto convert saved_model out.onnx --signature decode\n"
                 "  tauto convert frozen.pb out.onnx --inputs x:0 --outputs y:0\n"
                 "  tauto convert resnet.onnx resnet.tflite --inputs-as-nhwc image\n"
                 "  tauto convert old.onnx new.onnx --exact\n"
                 "  tauto convert unet.keras half.onnx --float16 -i samples.npz\n"
                 "  tauto convert unet.keras unet.onnx --target tensorrt\n"
                 "  tauto convert resnet.onnx resnet.keras --inputs-as-nhwc image\n"
                 "  tauto convert resnet.onnx saved_model --to savedmodel --inputs-as-nhwc image\n",
     .fewest_operands = 2,
     .most_operands = 2,
     .flags = FLAG(TO) | FLAG(OPSET) | FLAG(EXACT) | FLAG(FLOAT16) | FLAG(EXTERNAL_DATA) | FLAG(TARGET) | FLAG(PORTS) |
              LAYOUT_FLAGS | WRITE_FLAGS,
     .run = convert},
    {.name = "optimize",
     .usage = "IN.onnx OUT.onnx",
     .summary = "Simplify an ONNX model, and say what has changed.",
     .details = "Names and metadata are kept. Operators that tauto does not know pass through untouched.\n",
     .examples = "  tauto optimize model.onnx small.onnx\n"
                 "  tauto optimize model.onnx fixed.onnx --shape image=1,3,224,224\n"
                 "  tauto optimize model.onnx backbone.onnx --outputs pool5\n",
     .fewest_operands = 2,
     .most_operands = 2,
     .flags = FLAG(OPSET) | FLAG(EXACT) | FLAG(EXTERNAL_DATA) | FLAG(TARGET) | WRITE_FLAGS,
     .run = optimize,
     .keeps_unknown = true},
    {.name = "quantize",
     .usage = "MODEL OUT.onnx --calibration DATA.npz",
     .summary = "Write a model as ONNX or TFLite in 8 bits, and say what that loses.",
     .details =
         "The samples should be real inputs, prepared as the model takes them. Some are held out, to measure the\n"
         "signal-to-noise ratio of each output. Without --calibration only the weights are quantised.\n",
     .examples = "  tauto quantize unet.keras int8.onnx --calibration samples.npz\n"
                 "  tauto quantize unet.onnx int8.onnx --calibration samples/ --min-snr 40 --report int8.html\n"
                 "  tauto quantize unet.onnx int8.onnx --calibration photos/ --pixels 0..1\n"
                 "  tauto quantize kws.onnx kws.tflite --calibration samples.npz --ports int8 --target tflite-micro\n"
                 "  tauto quantize unet.onnx small.onnx\n",
     .fewest_operands = 2,
     .most_operands = 2,
     .flags = FLAG(CALIBRATION) | PICTURE_FLAGS | FLAG(MIN_SNR) | FLAG(TO) | FLAG(TARGET) | FLAG(PORTS) | LAYOUT_FLAGS |
              FLAG(OPSET) | FLAG(EXTERNAL_DATA) | FLAG(NO_VERIFY) | FLAG(REPORT) | FLAG(THREADS) | READ_FLAGS,
     .run = quantize},
    {.name = "run",
     .usage = "MODEL -i IN -o OUT",
     .summary = "Run a model on pictures or NumPy arrays.",
     .details = "Arrays are matched to inputs by name. Each file of a folder gets an output of its own; a bad one is "
                "reported,\n"
                "and the others are done. The outputs have the same bits whatever --threads, --isa and --device say.\n",
     .examples =
         "  tauto run unet.keras -i photos/ --pixels 0..1 --tile 512 -o masks/\n"
         "  tauto run resnet.onnx -i cat.jpg --resize model --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225 -o y.npy\n"
         "  tauto run unet.onnx -i image.npy -o mask.npy\n"
         "  tauto run stereo.keras -i left=l.npy -i right=r.npy -o out.npz --threads 4\n"
         "  tauto run unet.h5 -i in.npz -o truth.npz --float64\n",
     .fewest_operands = 1,
     .most_operands = 1,
     .flags = SESSION_FLAGS | FLAG(OUTPUT) | FLAG(TILE) | FLAG(AS) | FLAG(THRESHOLD) | FLAG(OUTPUT_PIXELS) |
              FLAG(RESIZE_BACK),
     .run = cli_run},
    {.name = "verify",
     .usage = "A B | MODEL -i IN.npz --against OUT.npz | MODEL --precision bfloat16",
     .summary = "Tell whether a difference is rounding or a bug, and where.",
     .details =
         "Compares two models of any formats, on made-up inputs unless -i gives some, and names the first wrong node "
         "of B.\n"
         "With --against it judges another engine's results: outputs and, if there are any, tensors from within.\n"
         "With one model and --precision bfloat16 it tells what that mode of run costs, and in which layers.\n"
         "The verdict is same, different or inconclusive, and the exit status 0, 1 or 3.\n",
     .examples = "  tauto verify unet.keras unet.onnx\n"
                 "  tauto verify old.onnx new.onnx --report why.html\n"
                 "  tauto verify unet.keras int8.onnx -i photo.png --pixels 0..1\n"
                 "  tauto verify unet.onnx -i in.npz --against tensorrt.npz --precision tf32\n"
                 "  tauto verify unet.onnx -i in.npz --precision bfloat16\n",
     .fewest_operands = 1,
     .most_operands = 2,
     .flags = READ_FLAGS | CHECK_FLAGS | FLAG(SEED),
     .run = cli_verify},
    {.name = "check",
     .usage = "MODEL",
     .summary = "Find what is invalid in a model, or goes wrong in runtimes.",
     .details = "A file of the target's format is judged as it is, and any other as it would be converted. Errors and "
                "hazards give the "
                "exit status 1.\n",
     .examples = "  tauto check model.onnx\n"
                 "  tauto check model.onnx --target tensorrt\n"
                 "  tauto check model.tflite --target tflite-gpu\n",
     .fewest_operands = 1,
     .most_operands = 1,
     .flags = READ_FLAGS | FLAG(TARGET),
     .run = check},
    {.name = "inspect",
     .usage = "MODEL",
     .summary = "Show a model's inputs, outputs and nodes, with shapes, parameters and FLOPs.",
     .details = "Under \"reads\", #3 is what node 3 gives, [8,3] is a constant of that shape, and =[8,3] one of those "
                "values.\nA model with unsupported parts is shown as far as it can be read, followed by the causes.\n",
     .examples = "  tauto inspect unet.keras\n"
                 "  tauto inspect unet.onnx --shape image=1,256,256,3 --json\n",
     .fewest_operands = 1,
     .most_operands = 1,
     .flags = READ_FLAGS,
     .run = inspect},
    {.name = "bench",
     .usage = "MODEL",
     .summary = "Time a model.",
     .details = "Without -i the inputs are seeded random numbers; a dynamic batch is 1, and other dynamic sizes need "
                "--shape.\n",
     .examples = "  tauto bench unet.onnx --shape image=1,256,256,3\n"
                 "  tauto bench unet.keras -i image.npy --profile --threads 1\n",
     .fewest_operands = 1,
     .most_operands = 1,
     .flags = SESSION_FLAGS | FLAG(PROFILE) | FLAG(SECONDS) | FLAG(WARMUP),
     .run = cli_bench},
    {.name = "ops",
     .usage = "[FORMAT]",
     .summary = "List the layers and operators that tauto reads.",
     .details = "FORMAT is keras, tensorflow, tflite or onnx.\n",
     .examples = "  tauto ops\n"
                 "  tauto ops keras --json\n",
     .most_operands = 1,
     .run = ops},
    {0},
};
