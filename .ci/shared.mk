# Plays the cases of cases.txt and checks the contracts, where a folder `shared` lies beside the project.
SHARED := ../shared
CASES := $(addprefix $(SHARED)/cases/,$(shell grep -v '^\#' .ci/cases.txt))
# These take minutes together on the portable kernels and in float64, so they are only run.
HEAVY := $(addprefix $(SHARED)/cases/wild/,deepbrain-unet3d-pb deeplab-portrait-pb dnsmos-onnx fast-srgan-h5)
# The outputs of these hang on one rounding or on random numbers, so `verify` is inconclusive.
UNDECIDED := $(addprefix $(SHARED)/cases/,faults/discretization-float64 faults/fold-erases-rounding \
             reach/dropout-mode-as-input)
IN_BFLOAT16 := core/unet core/centernet core/autoencoder_decoder wild/mini-xception-h5 wild/ppocr-rec-onnx \
               wild/silero-vad-onnx wild/sleep-bigru-keras
JUDGES := judge-to-tf judge-to-onnx judge-run judge-bits judge-against
CHECKS := $(patsubst $(SHARED)/checks/%.py,%,$(wildcard $(SHARED)/checks/fault_*.py $(SHARED)/checks/state_*.py \
            $(SHARED)/checks/onward_*.py))
SHARED_PYTHON := PATH=$(BIN):$$PATH TF_CPP_MIN_LOG_LEVEL=3 TAUTO=$(BIN)/tauto $(BIN)/python -B

.PHONY: shared judge-to-keras judge-to-tflite judge-bits-bf16 contracts pairs conformance gpu-bytes $(JUDGES) $(CHECKS)

shared: $(if $(wildcard $(SHARED)/judge.py),$(JUDGES) judge-bits-bf16 judge-to-keras judge-to-tflite $(CHECKS) \
        contracts pairs conformance gpu-bytes)
	@test -e $(SHARED)/judge.py || echo "SKIPPED: there is no folder of shared cases beside the project"

# The float64 truth of the other models takes minutes.
contracts: package
	$(SHARED_PYTHON) $(SHARED)/bench/contracts.py autoencoder deconv2d-bias mobilenet-v2 resnet50

# None of ONNX's own cases may be wrong, and none that conformance.txt lists may be refused.
conformance: package
	@$(SHARED_PYTHON) $(SHARED)/conformance.py --verbose --least $$(wc -l < .ci/conformance.txt) > build/conformance.log; \
	    status=$$?; grep -v '^refused ' build/conformance.log; \
	    ! grep -Fwf .ci/conformance.txt build/conformance.log && exit $$status

# As a prerequisite, a listed case that has gone is an error.
$(JUDGES): judge-%: package $(CASES:=/case.json)
	@$(SHARED_PYTHON) $(SHARED)/judge.py $* \
	    $(filter-out $(if $(filter run,$*),,$(HEAVY)) $(if $(filter against,$*),$(UNDECIDED)),$(CASES))

# The portable kernels flush each product by hand, so only some small models of each kind are played.
judge-bits-bf16: package
	@$(SHARED_PYTHON) $(SHARED)/judge.py bits-bf16 $(addprefix $(SHARED)/cases/,$(IN_BFLOAT16))

# Keras has no non-maximum suppression. The other cases would take a minute more.
judge-to-keras: package
	@$(SHARED_PYTHON) $(SHARED)/judge.py to-keras $(filter-out %_nms,$(filter $(SHARED)/cases/core/%,$(CASES)))

judge-to-tflite: package
	@$(SHARED_PYTHON) $(SHARED)/judge.py to-tflite \
	    $(filter $(addprefix $(SHARED)/cases/,core/% reports/% shipping/% int8/% wild/ppocr-%),$(CASES))

$(CHECKS): package
	@$(SHARED_PYTHON) $(SHARED)/checks/$@.py

pairs: package
	@$(SHARED_PYTHON) $(SHARED)/judge.py pairs $(SHARED)/pairs

gpu-bytes: package release
	@LD_LIBRARY_PATH=$(CURDIR)/build/release/emulated $(SHARED_PYTHON) .ci/same_bytes_on_gpu.py \
	    $(filter $(SHARED)/cases/core/%,$(CASES))
