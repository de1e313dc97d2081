# Installing and packaging. The Makefile includes this, and says how to build bin/loader.

PREFIX ?= /usr/local
DIST ?= dist
DIST_ARCH ?= $(shell go env GOARCH)
# A tag if there is one, else the last commit's time and hash, which sort as Debian wants.
VERSION ?= $(or $(shell git describe --tags --match 'v[0-9]*' 2>/dev/null | sed 's/^v//'),$(shell TZ=UTC git log -1 --date=format-local:%Y%m%d%H%M --format=0.0.0+%cd.%h 2>/dev/null),0.0.0)

# A shell does not expand the ~ of "make install PREFIX=~/.local" everywhere.
install_root = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))
release = hiploader-$(VERSION)-linux-$(DIST_ARCH)
stage = $(DIST)/stage

# install_into BINARY,PREFIX,ZSH_FOLDER
define install_into
install -D -m 755 "$(1)" "$(2)/bin/loader"
install -D -m 644 cmd/loader/completions/loader.bash "$(2)/share/bash-completion/completions/loader"
install -D -m 644 cmd/loader/completions/loader.zsh "$(2)/share/zsh/$(3)/_loader"
install -D -m 644 cmd/loader/completions/loader.fish "$(2)/share/fish/vendor_completions.d/loader.fish"
install -D -m 644 -t "$(2)/share/doc/hiploader" LICENSE README.md
install -D -m 644 -t "$(2)/share/doc/hiploader/docs" docs/*.*
install -D -m 644 -t "$(2)/share/doc/hiploader/examples/slurm" examples/slurm/*
endef

.PHONY: install dist

install: build
	$(call install_into,bin/loader,$(install_root),site-functions)

dist: build
	rm -rf "$(stage)"
	CGO_ENABLED=0 GOARCH=$(DIST_ARCH) go build -ldflags '-s -w -X main.release=$(VERSION)' -o "$(stage)/loader" ./cmd/loader
	$(call install_into,$(stage)/loader,$(stage)/$(release),site-functions)
	tar -C "$(stage)" --owner=0 --group=0 -czf "$(DIST)/$(release).tar.gz" $(release)
	$(call install_into,$(stage)/loader,$(stage)/deb/usr,vendor-completions)
	install -m 644 LICENSE "$(stage)/deb/usr/share/doc/hiploader/copyright"
	install -d -m 755 "$(stage)/deb" "$(stage)/deb/DEBIAN"
	printf '%s\n' 'Package: hiploader' 'Version: $(VERSION)' 'Architecture: $(DIST_ARCH)' \
		'Maintainer: The hiploader authors' 'Section: devel' 'Priority: optional' 'Depends: libc6, g++ | clang' \
		'Description: runs GPU kernels and native libraries in processes that may crash' \
		' The loader command compiles, runs and checks HIP and CUDA code on a GPU or' \
		' on the CPU, and reports each crash, hang and wrong result.' >"$(stage)/deb/DEBIAN/control"
	dpkg-deb --root-owner-group -Zgzip --build "$(stage)/deb" "$(DIST)/hiploader_$(VERSION)_$(DIST_ARCH).deb"
	@if $(PYTHON) -c 'import tomllib' 2>/dev/null || $(PYTHON) -c 'import tomli' 2>/dev/null; then \
		$(PYTHON) python/build_backend.py "$(stage)/loader" $(DIST_ARCH) $(VERSION) "$(DIST)"; \
	else \
		echo "skipped the wheel: it needs $(PYTHON), version 3.11 or later"; \
	fi
	rm -rf "$(stage)"
