# Plays the cases of cases.txt and checks the contracts, where a folder `shared` lies beside the project.
SHARED := ../shared
CASES := $(addprefix $(SHARED)/cases/,$(shell grep -v '^\#' .ci/cases.txt))
JUDGES := judge-run judge-to-onnx judge-bits
SHARED_PYTHON := TAUTO=$(BIN)/tauto $(BIN)/python -B

.PHONY: shared contracts conformance $(JUDGES)

shared: $(if $(wildcard $(SHARED)/judge.py),contracts conformance $(JUDGES))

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
	@$(SHARED_PYTHON) $(SHARED)/judge.py $* $(CASES)
