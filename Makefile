PKG ?= ./...
EXE := $(shell go env GOEXE)
# The race detector needs a C compiler. Without one, the tests run without it.
RACE ?= $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)

.PHONY: build run demo test lint pack dist interop clean

build: ## Build bin/handler and bin/sbfunc
	go build -o bin/ ./cmd/handler ./cmd/sbfunc

run: build ## Keep the local bus and the local host up
	bin/sbfunc$(EXE) dev

demo: build ## Show a reply, a dead letter and five attempts on the local stack
	@go run ./internal/cmd/demo

test: ## Run the tests
	go test $(RACE) $(PKG)

lint: ## Run go vet and golangci-lint
	go vet $(PKG)
	go tool -modfile=.ci/tools.mod golangci-lint run $(PKG)

pack: build ## Write the deployment zip, dist/handler.zip
	bin/sbfunc$(EXE) pack

dist: ## Write archives for Linux, macOS and Windows to dist/
	go run ./internal/cmd/dist

interop: ## Drive the stack with the JavaScript SDK (needs Node)
	cd tests/interop && npm ci
	go test -count=1 -tags interop ./tests/interop/

clean: ## Remove what was built
	rm -rf bin dist
