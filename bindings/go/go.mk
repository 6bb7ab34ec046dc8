.PHONY: go-toolchain go-lint go-build

C_PREFIX ?= target/prefix

GO_OUT := $(abspath target/go)
GO_MODULES := bindings/go bindings/go/tickcron bindings/go/tickgocron bindings/go/tickotel bindings/go/tickprom \
	bindings/go/internal/testtools bindings/go/internal/dist examples/go
# The tags of the tests that need one kind of store.
GO_TAGS := postgres,mongodb
STATICCHECK_VERSION := v0.8.2
STATICCHECK := $(abspath .tools/staticcheck-$(STATICCHECK_VERSION))/staticcheck

# With the run path, the programs find the library without LD_LIBRARY_PATH.
GO_ENV = CGO_ENABLED=1 PKG_CONFIG_PATH='$(abspath $(C_PREFIX))/lib/pkgconfig' \
	CGO_LDFLAGS='-Wl,-rpath,$(abspath $(C_PREFIX))/lib'

go-toolchain:
	@command -v go >/dev/null || { echo "Install Go 1.26 or later: https://go.dev/doc/install" >&2; exit 1; }
	@command -v pkg-config >/dev/null || { echo "Install pkg-config, such as Debian's pkgconf." >&2; exit 1; }

$(STATICCHECK): | go-toolchain
	GOBIN='$(@D)' go install honnef.co/go/tools/cmd/staticcheck@$(STATICCHECK_VERSION)

# Both of these need the C library in C_PREFIX.
go-lint: go-toolchain $(STATICCHECK)
	@changes=$$("$$(go env GOROOT)/bin/gofmt" -d bindings/go examples/go) && [ -z "$$changes" ] || { echo "$$changes"; exit 1; }
	for module in $(GO_MODULES); do \
		(cd $$module && $(GO_ENV) go vet -tags $(GO_TAGS) ./... && $(GO_ENV) '$(STATICCHECK)' -tags $(GO_TAGS) ./...) || exit 1; \
	done
	cd bindings/go && export CGO_ENABLED=0 && go vet ./... && '$(STATICCHECK)' . ./internal/native
	cd bindings/go && CGO_ENABLED=0 GOOS=windows GOARCH=386 go vet . ./internal/native

go-build: go-toolchain
	$(GO_ENV) go -C bindings/go test -c -race -vet=off -o '$(GO_OUT)/' . ./internal/replica ./internal/outside
	CGO_ENABLED=0 go -C bindings/go test -c -vet=off -o '$(GO_OUT)/nocgo.test' .
	$(GO_ENV) go -C bindings/go/tickcron test -c -race -vet=off -o '$(GO_OUT)/' .
	$(GO_ENV) go -C bindings/go/tickgocron test -c -race -vet=off -o '$(GO_OUT)/' .
	$(GO_ENV) go -C bindings/go/tickotel test -c -vet=off -o '$(GO_OUT)/' .
	$(GO_ENV) go -C bindings/go/tickprom test -c -vet=off -o '$(GO_OUT)/' .
	$(GO_ENV) go -C bindings/go/internal/testtools test -c -race -vet=off -o '$(GO_OUT)/' . ./pool ./mysqlpool
	$(GO_ENV) go -C bindings/go build -o '$(GO_OUT)/' ./internal/replica
	$(GO_ENV) go -C examples/go test -c -vet=off -tags $(GO_TAGS) -o '$(GO_OUT)/' ./...
	$(GO_ENV) go -C examples/go build -o '$(GO_OUT)/' ./...
