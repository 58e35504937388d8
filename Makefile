PKG ?= ./...
# These suites build and pack apps. The race detector would only slow their compression.
BUILDS := ./tests/packaging ./tests/scaffold
# Those, the suites that start or stress programs by the dozen, and the console's take minutes.
SLOW := $(BUILDS) ./tests/soak ./tests/dev ./tests/live ./tests/soak/cases ./tests/tools ./internal/tool/console
EXE := $(shell go env GOEXE)
# The race detector needs a C compiler. Without one, the tests run without it.
RACE ?= $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
# By default it has each test program sleep for a second as it exits.
export GORACE ?= atexit_sleep_ms=0

.PHONY: build run start demo test test-all test-sql test-browser test-init test-live examples lint pack dist interop soak soak-cases soak-messages soak-sql bench bench-network bench-sql fuzz clean

build: ## Build bin/handler and bin/sbfunc
	go build -o bin/ ./cmd/handler ./cmd/sbfunc

run: build ## Keep the local bus and the local host up
	bin/sbfunc$(EXE) dev

start: ## Run the app under Azure Functions Core Tools 4
	@command -v go >/dev/null || { echo "Go is missing: install it from https://go.dev/dl" >&2; exit 1; }
	@command -v func >/dev/null || { echo "Azure Functions Core Tools is missing: npm install -g azure-functions-core-tools@4" >&2; exit 1; }
	@version=$$(func --version); case $$version in 4.*) ;; *) \
		echo "func is version $$version, and this app needs 4: npm install -g azure-functions-core-tools@4" >&2; exit 1; esac
	@$(MAKE) --no-print-directory build
	@test -f local.settings.json || { cp local.settings.sample.json local.settings.json && echo "Made local.settings.json from the sample."; }
	@command -v azurite >/dev/null || ! grep -qi UseDevelopmentStorage local.settings.json || \
		echo "Azurite must be running, and is not on the PATH: npm install -g azurite" >&2
	@! grep -qi UseDevelopmentEmulator local.settings.json || echo "The bus must be running too: bin/sbfunc$(EXE) bus"
	$(if $(EXE),AzureFunctionsJobHost__customHandler__description__defaultExecutablePath=bin/handler$(EXE) )func start

demo: build ## Show a reply, a dead letter, five attempts and a retry queue on the local stack
	@go run ./internal/tool/demo

test: ## Run the tests, but for the slow suites. PKG=./handler runs only that
	go test $(RACE) $(if $(filter ./...,$(PKG)),$$(go list ./... | grep -v $(SLOW:.%=-e '%$$')),$(PKG))
	$(if $(filter ./...,$(PKG)),go -C tests/sql test $(RACE) .)

test-all: test ## Run the slow suites too
	go test $(RACE) -count=1 -timeout 30m $(filter-out $(BUILDS),$(SLOW))
	go test -count=1 -timeout 30m $(BUILDS)
	go -C tests/cloudevents test -count=1 .

SQL := go -C tests/sql test -count=1 -tags servers -parallel 8 .
test-sql: ## Test package once on PostgreSQL and MariaDB (needs Linux, postgresql and mariadb-server-core), and on SQLSERVER_CONNECTION if it is set
	$(SQL)

test-browser: ## Test the console in Chromium (needs chromium). SCREENSHOTS=/folder saves a picture of each page
	go -C tests/browser test -count=1 -tags browser . -screenshots '$(SCREENSHOTS)'

test-init: ## Take a new app from install to package, offline (needs git and micromamba)
	go test -count=1 -timeout 30m -run '^TestFromInstallToPackage$$' ./tests/scaffold -whole

examples: ## Vet, lint and test examples/orders, which is a module of its own
	go -C examples/orders vet ./...
	cd examples/orders && "$$(go -C ../.. tool -modfile=.ci/tools.mod -n golangci-lint)" run ./...
	go -C examples/orders test -count=1 ./...

test-live: ## Test against the namespace or emulator in LIVE_CONNECTION
	go test -count=1 -v -run '^TestLive$$' ./tests/live -live

lint: ## Run go vet and golangci-lint
	go vet $(PKG)
	go tool -modfile=.ci/tools.mod golangci-lint run $(PKG)
	cd tests/browser && "$$(go -C ../.. tool -modfile=.ci/tools.mod -n golangci-lint)" run .
	cd tests/cloudevents && "$$(go -C ../.. tool -modfile=.ci/tools.mod -n golangci-lint)" run .
	cd tests/sql && "$$(go -C ../.. tool -modfile=.ci/tools.mod -n golangci-lint)" run .

pack: build ## Write the deployment zip, dist/handler.zip
	bin/sbfunc$(EXE) pack

dist: ## Write archives for Linux, macOS and Windows to dist/
	go run ./internal/tool/dist

interop: ## Drive the stack with the JavaScript SDK (needs Node)
	cd tests/interop && npm ci
	go test -count=1 -tags interop ./tests/interop/

SEED ?= 1
MESSAGES ?= 1000000
soak: ## Run soak-cases, and then soak-messages
	$(MAKE) -j1 -k soak-cases soak-messages

# In the package's own folder, go test shows the table without a line for each test.
soak-cases: ## Show that no healthy message pays for a crash, a restart or an outage. CASES=Crashes picks some
	go -C tests/soak/cases test -count=1 -timeout 1h -tags soak -run '$(CASES)'

soak-messages: ## Account for MESSAGES messages under faults, and measure retries and the throttle
	go test -count=1 -v -timeout 1h -tags soak ./tests/soak -seed $(SEED) -messages $(MESSAGES)

soak-sql: ## Account for 100,000 payments on PostgreSQL under faults, and outlast outages of a minute
	$(SQL) -v -timeout 1h -run 'Soak|Outage' -seed $(SEED) -messages 100000 -outage 1m

bench: ## Measure speed and size (needs Linux). PEERS=name=program,… adds handlers to compare, and RECEIVERS receivers
	go test -run '^$$' -bench . ./internal/customhandler
	go test -run '^$$' -bench Route ./handler
	go test -run '^$$' -bench . ./handler/apptest
	go test -run '^$$' -bench . ./internal/tool/localbus
	go test -run '^$$' -bench . -benchtime 1x -timeout 30m ./tests/bench -peers '$(PEERS)' -receivers '$(RECEIVERS)'

bench-network: ## Only the part of bench that has the bus 0, 2 and 10 ms away
	go test -run '^$$' -bench Network -benchtime 1x -timeout 30m ./tests/bench -receivers '$(RECEIVERS)'

bench-sql: ## Time package once against a plain transaction, on PostgreSQL
	$(SQL) -run '^$$' -bench . -benchtime 1x

# Minimising each new input may take a minute by default, which would use up the run.
FUZZTIME ?= 3m
fuzz: ## Fuzz each parser for FUZZTIME
	@grep -ro --include='*_test.go' '^func Fuzz[A-Za-z0-9]*' internal trigger | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s ./$$(dirname $$file) </dev/null || exit 1; done

clean: ## Remove what was built
	rm -rf bin dist
