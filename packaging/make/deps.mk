# `make deps GOAL...` first installs what those goals need; `make deps` alone, what `test` needs.
DEPS_GOALS := $(or $(filter-out deps,$(MAKECMDGOALS)),test)
wanted = $(if $(filter $(1),$(DEPS_GOALS)),$(2))
DEPS_SETS := build $(call wanted,test% bench guide,test) $(call wanted,test-peers test-sanitized bench guide,peers) \
	$(call wanted,test-guest guest-program,guest) $(call wanted,test-threads threads-program,fuzz) \
	$(filter deb fuzz,$(DEPS_GOALS)) $(call wanted,lint%,lint)

# For programs that often come from elsewhere: $(call unless_found,PROGRAM,PACKAGE)
unless_found = $(if $(shell command -v $(1)),,$(2))
apt_build = gcc libc6-dev libelf-dev libdw-dev libzstd-dev libpfm4-dev libiberty-dev liblzma-dev \
	zlib1g-dev libcapstone-dev libncurses-dev libtraceevent-dev libzydis-dev
apt_test = libcmocka-dev python3-pytest python3-pytest-xdist python3-zstandard g++ libc6-dbg time less \
	tmux locales procps strace $(call unless_found,perf,linux-perf)
apt_peers = musl-dev clang lld mold llvm dwz libdebuginfod1 pkg-config xz-utils git dpkg-dev man-db bash-completion \
	zsh openmpi-bin python3-pandas python3-scipy python3-pip python3-setuptools python3-wheel sqlite3 heaptrack libjemalloc2 redis-server redis-tools nginx-light postgresql chromium firefox-esr fonts-dejavu-core libdevel-nytprof-perl \
	$(call unless_found,node,nodejs) $(call unless_found,javac,default-jdk-headless) \
	$(call unless_found,rustc,rustc) $(call unless_found,go,golang-go)
apt_fuzz = clang libclang-rt-dev llvm python3 python3-zstandard $(call unless_found,perf,linux-perf)
apt_deb = dpkg-dev
apt_guest = chromium qemu-system-arm gcc-aarch64-linux-gnu libc6-dev-arm64-cross cpio
apt_lint = libcmocka-dev clang-format clang-tidy flake8 mypy shellcheck python3 git eslint node-typescript

dnf_build = gcc elfutils-devel libzstd-devel libpfm-devel binutils-devel xz-devel zlib-devel \
	capstone-devel zydis-devel ncurses-devel libtraceevent-devel
dnf_test = libcmocka-devel python3-pytest python3-pytest-xdist python3-zstandard gcc-c++ less time tmux \
	glibc-locale-source procps-ng perf
dnf_fuzz = clang compiler-rt llvm python3-zstandard perf
dnf_lint = clang compiler-rt clang-tools-extra python3-flake8 ShellCheck git typescript

pacman_build = gcc libelf zstd libpfm binutils xz zlib capstone zydis ncurses libtraceevent
pacman_test = cmocka python-pytest python-pytest-xdist python-zstandard less tmux procps-ng time perf
pacman_fuzz = clang compiler-rt llvm python-zstandard perf
pacman_lint = clang compiler-rt flake8 shellcheck git eslint typescript

packages = $(sort $(foreach set,$(DEPS_SETS),$($(1)_$(set))))
SUDO = $(if $(filter 0,$(shell id -u)),,sudo)
APT_GET = $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get -q -oDPkg::Lock::Timeout=300
# Debian lets only root count. Whoever asks for `deps` expects sudo; other goals never call it.
AS_PROFILER = $(if $(filter deps,$(MAKECMDGOALS)),$(SUDO))
INSTALLED = $(shell dpkg-query -Wf '$${db:Status-Status}:$${Package}\n' | sed -n 's/^installed://p')
MISSING = $(filter-out $(INSTALLED),$(call packages,apt))
# Older releases lack Zydis, and the build can do without it. A pattern may match nothing.
ZYDIS_IF_ANY = '?exact-name(libzydis-dev)?architecture($(shell dpkg --print-architecture))'
OFFERED = $(MISSING:libzydis-dev=$(ZYDIS_IF_ANY))

.PHONY: deps
deps:
ifneq ($(shell command -v apt-get),)
	$(if $(MISSING),$(APT_GET) update && $(APT_GET) install -y --no-install-recommends $(OFFERED))
	@echo 'All the packages that are needed are installed.'
else
	@echo 'This machine has no apt. If the build fails, install the packages with one of:'
	@echo '  sudo dnf install $(call packages,dnf)'
	@echo '  sudo pacman -S --needed $(call packages,pacman)'
endif
