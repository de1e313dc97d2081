export CGO_ENABLED := 0

# The packages whose tests use a device.
GPU_PACKAGES ?= conformance examples/faults internal/guest/capi internal/guest/interpose internal/process/supervise host internal/engine internal/engine/launch
GPU_KIT := dist/gpu
# A module of its own, so that users do not depend on the simulator.
SIMULATOR := internal/device/amd/simulator
PYTHON ?= python3

.PHONY: build run test test-python test-amd test-rocm test-arm64 test-gpu bench soak lint lint-python proto clean

build:
	go generate ./plugins/...
	go build -o bin/ ./cmd/...

run: build
	bin/loader run --plugin lazyload

test:
	go test -timeout 30m ./...
	@$(MAKE) --no-print-directory test-python

test-python:
	@if $(PYTHON) -c 'import numpy, pytest' 2>/dev/null; then \
		go build -o bin/ ./cmd/loader && PATH="$(CURDIR)/bin:$$PATH" $(PYTHON) -m pytest -q python; \
	else \
		echo "skipped the tests in python/: they need $(PYTHON) with NumPy and pytest"; \
	fi

test-amd:
	go -C $(SIMULATOR) test ./...
	go test -timeout 30m ./conformance -run TestTheAMDDriver -standin .

# The tests of compilers, symbols and layouts again, on Debian's newest ROCm, and those that need hipcc.
test-rocm:
	.ci/with-rocm go test -count=1 -skip '/(sm_|compute_|nvidia|x86)' ./internal/device/amd ./internal/device/gpu ./internal/compile/rtc ./internal/compile/vendorcc
	.ci/with-rocm go test -count=1 -run 'Hipcc|TestCompilersAreNamed|TestKernelsCompileForGPUs/gfx|TestEveryCompilerIsCached/gfx' ./conformance ./internal/compile

test-arm64:
	.ci/run-arm64

# Copy the checkout, with the kit in it, to a GPU machine and start $(GPU_KIT)/run there.
test-gpu: build
	rm -rf $(GPU_KIT)
	go build -ldflags '-s -w' -o $(GPU_KIT)/ ./cmd/loader ./bench ./bench/checks ./bench/judging ./bench/commands ./bench/dobench ./bench/sanitizer
	for package in $(GPU_PACKAGES); do go test -c -ldflags '-s -w' -o $(GPU_KIT)/tests/$$package.test ./$$package || exit; done
	install -m 755 .ci/run-gpu-kit $(GPU_KIT)/run

bench: export BENCH_RATIOS := dist/ratios.jsonl
bench: build
	mkdir -p dist && : >$(BENCH_RATIOS)
	go run ./bench --loader bin/loader $(BENCH_FLAGS)
	go run ./bench/cpu
	go run ./bench/dobench
	go run ./bench/sanitizer
	go run ./bench/checks -loader bin/loader
	go run ./bench/judging -loader bin/loader
	go run ./bench/commands -loader bin/loader
	@if $(PYTHON) -c 'import numpy' 2>/dev/null; then \
		PYTHONPATH=python $(PYTHON) bench/python/client.py --loader bin/loader; \
	else \
		echo "skipped bench/python: it needs $(PYTHON) with NumPy"; \
	fi
	go run ./bench/chart <$(BENCH_RATIOS) >dist/performance.svg

soak:
	go test ./examples/faults -run TestSoak -soak 10000 -timeout 30m -v

lint:
	golangci-lint run ./...
	go vet ./...
	cd $(SIMULATOR) && golangci-lint run ./... && go vet ./...

lint-python:
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check python bench/python
	cd python && $(PYTHON) -m mypy
	MYPYPATH=python $(PYTHON) -m mypy --ignore-missing-imports bench examples

proto:
	buf generate

clean:
	rm -rf bin dist plugins/vectoradd/objects/*.co

include dist.mk
