# The product is built without the workspace, so that it is what `go install` gives and needs no tool's modules.
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
BUILD = CGO_ENABLED=0 GOWORK=off go build -ldflags '-s -w -X main.release=$(VERSION)'
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
export CGO_ENABLED = 0

.PHONY: help run build dist test test-race test-fleet test-faults test-deploy test-contract test-browser loadtest fleet-up fleet-down bench lint generate

help: ## Print this help
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

run: build ## Build and start everything in one process
	@exec bin/shortfleet serve

build: ## Build bin/shortfleet
	$(BUILD) -o bin/shortfleet ./services/shortfleet

dist: ## Build release archives, with checksums, in dist/
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		name=shortfleet-$(VERSION)-$${platform%/*}-$${platform#*/}; \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} $(BUILD) -trimpath -o dist/$$name/shortfleet ./services/shortfleet; \
		cp LICENSE README.md dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && shasum -a 256 *.tar.gz > SHA256SUMS

# Go's cache of results cannot tell that the program which e2e builds has changed.
test: ## Run every test that needs only Go
	go test -count=1 work

# The race detector needs a C compiler. It slows these simulations to minutes, so only `make test` runs them.
SLOW_UNDER_RACE = TestAnyMixOfFaultsGivesTheRollups|TestMemoryStaysBoundedWithAMillion|TestLiveHeapStaysWithin
test-race: ## Run the product's own tests under the race detector
	CGO_ENABLED=1 go test -race -skip '$(SLOW_UNDER_RACE)' ./pkg/... ./services/...

test-fleet: ## Test the drivers and the product on real Cassandra, Redis, etcd and Kafka
	go test -count=1 -p 1 -timeout 20m -tags fleet ./e2e/launcher ./e2e/drivers ./e2e/roles
	go run ./loadtest/cmd/fleet run go test -count=1 -p 1 ./e2e/api ./e2e/cli

test-faults: ## Check the guarantees under faults; SEEDS=1,2 and ONLY=regexp narrow it
	SEEDS=$(SEEDS) go test -count=1 -v -timeout 6h -tags faults -run '$(ONLY)' ./e2e/faults

test-deploy: ## Check the manifests, alerts, dashboard and k6 scripts against real servers
	go test -count=1 -timeout 15m -tags deploy ./e2e/deploy

test-contract: .tools/contract-venv/installed e2e/contract/node_modules/.package-lock.json ## Check the OpenAPI file with schemathesis and generated clients
	.tools/contract-venv/bin/ruff check --no-cache e2e/contract
	.tools/contract-venv/bin/ruff format --no-cache --check e2e/contract
	go test -count=1 -tags contract ./e2e/contract

loadtest: ## Run a k6 scenario with your own k6; SCENARIO=name picks it
	k6 run loadtest/k6/$(or $(SCENARIO),smoke).js

test-browser: ## Test the console and the visitors' pages in Chromium
	go test -count=1 -timeout 15m -tags browser ./e2e/browser

fleet-up: build ## Start a real fleet on loopback, and write .fleet/env
	go run ./loadtest/cmd/fleet up $(FLEET)

fleet-down: ## Stop that fleet
	go run ./loadtest/cmd/fleet down

bench: build ## Measure beside nginx and other peers; ONLY=name picks some
	go run ./loadtest/cmd/bench $(ONLY)

lint: .tools/installed node_modules/.package-lock.json ## Run the linters, and fail on stale generated files
	.tools/golangci-lint run ./... ./e2e/... ./loadtest/...
	.tools/buf lint proto
	rm -rf .tools/generated
	.tools/buf generate proto --template proto/buf.gen.yaml --output .tools/generated
	cd .tools/generated && find . -type f | while read -r file; do cmp "$$file" "../../$$file" || exit; done
	shellcheck .ci/run
	luacheck --quiet .
	npm run --silent lint

generate: .tools/installed node_modules/.package-lock.json ## Write the generated files again
	.tools/buf generate proto --template proto/buf.gen.yaml
	go test ./services/shortfleet -run TestSettingsPage -update
	npm run --silent generate

.tools/installed: tools/go.mod tools/go.sum
	cd tools && GOWORK=off GOBIN=$(CURDIR)/.tools go install tool
	touch $@

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund

.tools/contract-venv/installed: e2e/contract/requirements.txt
	mkdir -p .tools
	cd -P .tools && python3.15 -m venv --clear contract-venv && contract-venv/bin/pip install --quiet --no-deps --requirement $(abspath $<)
	touch $@

e2e/contract/node_modules/.package-lock.json: e2e/contract/package-lock.json
	cd e2e/contract && npm ci --no-audit --no-fund
