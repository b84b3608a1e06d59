# Plays the cases of cases.txt and checks the contracts, where a folder `shared` lies beside the project.
SHARED := ../shared
CASES := $(addprefix $(SHARED)/cases/,$(shell grep -v '^\#' .ci/cases.txt))
JUDGES := judge-run judge-to-onnx judge-bits
SHARED_PYTHON := TAUTO=$(BIN)/tauto $(BIN)/python -B

.PHONY: shared contracts $(JUDGES)

shared: $(if $(wildcard $(SHARED)/judge.py),contracts $(JUDGES))

# The float64 truth of the other models takes minutes.
contracts: package
	$(SHARED_PYTHON) $(SHARED)/bench/contracts.py autoencoder deconv2d-bias mobilenet-v2 resnet50

# As a prerequisite, a listed case that has gone is an error.
$(JUDGES): judge-%: package $(CASES:=/case.json)
	@$(SHARED_PYTHON) $(SHARED)/judge.py $* $(CASES)
