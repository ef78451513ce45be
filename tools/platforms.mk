# The targets for other versions of Lua, other machines and CMake. The Makefile includes this file.

NEEDS_versions := $(NEEDS_test) lua5.3 liblua5.3-dev lua5.1 liblua5.1-0-dev luajit libluajit-5.1-dev
NEEDS_ports := $(NEEDS_demo) gcc-multilib libcmocka-dev:i386 liblua5.4-dev:i386
NEEDS_cmake := $(NEEDS_demo) cmake g++ xz-utils
NEEDS_windows := $(NEEDS_test) $(NEEDS_cmake) wine wine64 gcc-mingw-w64-x86-64-win32 \
  g++-mingw-w64-x86-64-posix
NEEDS_platforms := $(NEEDS_test) clang xz-utils qemu-user musl-tools binutils-aarch64-linux-gnu \
  binutils-s390x-linux-gnu \
  $(foreach machine,arm64 s390x,libc6-dev-$(machine)-cross libgcc-12-dev-$(machine)-cross)

# The tags left out are for what a version lacks: to-be-closed variables, finalizers on tables, and
# in LuaJIT a limit on the C stack and hooks in compiled code. An eager collector may walk the whole
# heap for each allocation, so those specs run apart from the others.
versions: export PEER_LUA = env LUA_CPATH='$(abspath $(BUILD))/?.so;;' $(LUA)
versions: deps-versions all ## runs the specs on Lua 5.3, 5.1 and LuaJIT
	@$(MAKE) -s $(TWO_AT_ONCE) version-lua5.3 version-lua5.1 version-luajit

version-lua5.3: LACKS = close
version-lua5.1: LACKS = close,table_gc
version-luajit: LACKS = close,table_gc,c_stack,count_hook
version-lua5.3 version-lua5.1 version-luajit: version-%:
	@$(MAKE) -s test-lua LUA=$* EXCLUDE=install,eager,$(LACKS)
	@$(MAKE) -s test-lua LUA=$* EXCLUDE=$(LACKS) BUSTED_FLAGS='--pattern=^reentry_spec --tags=eager'

# For a Lua that busted does not run on.
test-plain: $(MODULE)
	$(LUA) spec/plain.lua

ports: deps-ports ## runs the C tests as 32-bit code
	@$(MAKE) -s $(TWO_AT_ONCE) test-c build/32-bit/real-clock CC=gcc BUILD=build/32-bit CFLAGS='-O2 -m32 -Werror'
	build/32-bit/real-clock

SOURCES ?= $(CURDIR)/build/sources

cmake: deps-cmake ## builds the examples with CMake
	@tools/sources $(SOURCES)
	@tools/cmake-examples $(SOURCES)/lua5.4/src

windows: deps-windows ## builds for Windows, and runs the tests under Wine
	@$(MAKE) -s all single
	@tools/sources $(SOURCES)
	@tools/cross windows $(SOURCES)

platforms: deps-platforms ## runs the tests on musl, aarch64 and s390x
	@$(MAKE) -s all
	@tools/sources $(SOURCES)
	@set -e; for machine in $(or $(MACHINES),musl aarch64 s390x); do tools/cross $$machine $(SOURCES); done
