# Everything needs only Go and make, except lint (golangci-lint) and images, acceptance and dist
# (Podman or Docker).

VERSION    := $(shell cat internal/version/VERSION)
CONNECTORS := source-sap-customer-data-cloud source-sap-bw
PROGRAMS   := $(CONNECTORS) fakesap sap-acceptance
PROFILE    := connectors/cpu.pgo
PREFIX     ?= /usr/local
PLATFORMS  ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64

HOST_ARCH       := $(shell go env GOHOSTARCH)
ARCH            ?= $(HOST_ARCH)
ENGINE          ?= $(if $(shell command -v podman),podman,docker)
MAX_IMAGE_BYTES := 20000000
# Where this machine has a static busybox, the images take their shell from it and need no registry.
BUSYBOX_$(HOST_ARCH) ?= $(shell b=$$(command -v busybox) && ! ldd "$$b" 2>/dev/null | grep -q '=>' && echo "$$b")
BASE ?= $(if $(BUSYBOX_$(HOST_ARCH))$(BUSYBOX_$(ARCH)),local,busybox:1.37.0-musl)
REPOSITORY := airbyte-sap
# Podman inside a container: crun fails on hybrid cgroups, and the default limits cannot be granted.
RUN_FLAGS ?= $(if $(findstring podman,$(ENGINE)),$(if $(shell command -v runc),--runtime=runc) --ulimit=nofile=1024:1024 --ulimit=nproc=1024:1024)

export CGO_ENABLED := 0

package = $(if $(filter source-%,$1),./connectors/$1/cmd,./acceptance-tests/cmd/$(1:sap-%=%))
# $(call compile,PROGRAMS,FOLDER,ENVIRONMENT,SUFFIX)
compile = $(foreach p,$1,$3 go build -trimpath -pgo=$(PROFILE) -ldflags='-s -w' -o $2/$p$4 $(call package,$p) &&) true

.PHONY: build test lint demo bench profile simulate plant golden images acceptance install dist clean

build:
	$(call compile,$(PROGRAMS),bin)

# Some tests build and start the binaries, which Go's test cache cannot see.
test:
	go test -count=1 ./...

lint:
	go vet ./...
	golangci-lint run ./...

demo: build
	go run ./acceptance-tests/cmd/demo

bench: build
	go run ./acceptance-tests/cmd/bench

# Renews the profile that guides the compiler. An old one is harmless, but gains less.
profile:
	go test -trimpath ./acceptance-tests/cmd/bench -run NONE -bench . -benchtime 15x -cpuprofile $(PROFILE) -o /dev/null

simulate:
	go test ./acceptance-tests/simulation -run TestSeeds -timeout 2h -seeds 10000

# Builds the connectors with one known bug at a time, and requires the simulation to catch each.
plant:
	go test ./acceptance-tests/simulation -v -run TestPlantedBugs -timeout 1h -plant

# Rewrites the golden files in each connector's integration_tests.
golden:
	go test -count=1 ./acceptance-tests/suite -run TestGolden -update

images: $(CONNECTORS:%=image-%)

image-%: $(if $(filter local,$(BASE)),bin/linux-$(ARCH)/shell/bin/busybox)
	$(call compile,$*,bin/linux-$(ARCH),GOOS=linux GOARCH=$(ARCH))
	mkdir -p bin/linux-$(ARCH)/shell && chmod 755 bin/linux-$(ARCH)/$*
	$(ENGINE) build -q -f docker/Dockerfile --platform linux/$(ARCH) --build-arg ARCH=$(ARCH) --build-arg BASE=$(BASE) \
		--build-arg CONNECTOR=$* --build-arg VERSION=$(VERSION) -t $(REPOSITORY)/$*:dev -t $(REPOSITORY)/$*:$(VERSION) .
	@size=$$($(ENGINE) image inspect --format '{{.Size}}' $(REPOSITORY)/$*:dev) && \
		echo "airbyte-sap/$*:$(VERSION) for $(ARCH): $$size bytes, of at most $(MAX_IMAGE_BYTES)" && [ "$$size" -lt $(MAX_IMAGE_BYTES) ]

bin/linux-$(ARCH)/shell/bin/busybox: docker/local-shell $(BUSYBOX_$(ARCH))
	docker/local-shell $(ARCH) bin/linux-$(ARCH)/shell $(BUSYBOX_$(ARCH))

acceptance: images
	go test -count=1 -v ./acceptance-tests/suite -run 'TestAcceptance|TestWithoutAirbyte' -engine '$(ENGINE)' -run-flags '$(RUN_FLAGS)'

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 $(PROGRAMS:%=bin/%) "$(DESTDIR)$(PREFIX)/bin"

# This machine's architecture comes last, so that the tags end up on images that it can run.
dist:
	rm -rf dist
	$(MAKE) $(PLATFORMS:%=archive-%)
	for arch in $(filter-out $(HOST_ARCH),amd64 arm64) $(HOST_ARCH); do $(MAKE) ARCH=$$arch $(CONNECTORS:%=saved-%) || exit; done
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) *.tar.gz *.tar > SHA256SUMS

archive-%: NAME = airbyte-sap-$(VERSION)-$*
archive-%:
	$(call compile,$(PROGRAMS),dist/$(NAME),GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)),$(if $(filter windows-%,$*),.exe))
	cp -R LICENSE $(wildcard README.md) docs dist/$(NAME)
	tar -C dist -czf dist/$(NAME).tar.gz $(NAME)
	rm -r dist/$(NAME)

# Not compressed, since Podman 4 could not load it then.
saved-%: image-%
	$(ENGINE) save -o dist/$*-$(VERSION)-image-$(ARCH).tar $(REPOSITORY)/$*:$(VERSION)

clean:
	rm -rf bin dist
