# make          builds the module into build/
# make demo     runs the arena
# make test     runs the C tests and the specs
# make bench    runs the benchmark
# make rock     packs a source rock into build/
# make lint     runs the formatters' checks, the linters and the type checker
# make sanitize runs both suites under ASan and UBSan
#
# demo, test and bench install the Debian packages that they lack, unless AUTO_INSTALL=0.

LUA ?= lua5.4
LUA_PACKAGE ?= $(notdir $(LUA))
LUA_CFLAGS ?= $(shell pkg-config --cflags $(LUA_PACKAGE))
BUILD ?= build/$(notdir $(LUA))
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes
COMPILE = $(CC) -std=c11 $(WARNINGS) $(CFLAGS) -fPIC -MMD -MP -Icsrc/core
SHARED := $(if $(filter Darwin,$(shell uname -s)),-bundle -undefined dynamic_lookup,-shared)
MAKEFLAGS += --no-print-directory

objects = $(patsubst %.c,$(BUILD)/%.o,$(wildcard $(1)))
CORE := $(call objects,csrc/core/*.c)
BINDING := $(filter-out %/check.o,$(CORE)) $(call objects,csrc/os/*.c csrc/binding/*.c)
MODULE := $(BUILD)/timer/core.so
C_SUPPORT := $(call objects,spec/c/support/*.c)
C_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard spec/c/*_test.c))
C_FILES = $(shell find csrc spec docs -name '*.[ch]')

BASE_PACKAGES := gcc libc6-dev pkg-config lua5.4 liblua5.4-dev
TEST_PACKAGES := $(BASE_PACKAGES) libcmocka-dev lua-busted luarocks git zip unzip faketime tzdata
BENCH_PACKAGES := $(BASE_PACKAGES) lua-luv lua-binaryheap libev-dev libuv1-dev libevent-dev valgrind
BENCH_PROGRAMS := $(BUILD)/native.so $(addprefix $(BUILD)/peer-,wheel libev libuv libevent)

export LUA_PATH := $(CURDIR)/lua/?.lua;$(CURDIR)/lua/?/init.lua;$(CURDIR)/?.lua;;
export LUA_CPATH := $(abspath $(BUILD))/?.so;;
unexport LUA_PATH_5_4 LUA_CPATH_5_4

.PHONY: all programs demo test test-c test-lua bench rock lint format sanitize clean
.SECONDARY:

all: $(MODULE)

programs: $(MODULE) $(C_TESTS)

$(MODULE): $(BINDING)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(SHARED) $^ $(LDFLAGS) -o $@

$(BUILD)/csrc/core/%.o: csrc/core/%.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(patsubst -I%,-isystem %,$(LUA_CFLAGS)) -c $< -o $@

$(BUILD)/spec/c/%_test: $(BUILD)/spec/c/%_test.o $(C_SUPPORT) $(CORE)
	$(CC) $(CFLAGS) $^ $(LDFLAGS) -lcmocka -o $@

$(BUILD)/native.so: $(call objects,spec/bench/native.c csrc/os/*.c)
	$(CC) $(CFLAGS) $(SHARED) $^ $(LDFLAGS) -o $@

$(BUILD)/peer-%: $(BUILD)/spec/bench/c/%.o $(call objects,spec/bench/c/driver.c csrc/os/*.c) $(CORE)
	$(CC) $(CFLAGS) $^ $(LDFLAGS) $(patsubst lib%,-l%,$(filter lib%,$*)) -o $@

demo:
	@.ci/need $(BASE_PACKAGES)
	@$(MAKE) -s all
	@$(LUA) docs/examples/arena.lua

test:
	@.ci/need $(TEST_PACKAGES)
	@$(MAKE) -s -j2 programs
	@$(MAKE) -s test-c test-lua

test-c: $(C_TESTS)
	set -e; for queue in wheel heap; do for test in $^; do TIMER_QUEUE=$$queue $$test; done; done

# Debian's `busted` starts whichever Lua is the default, so name the interpreter.
RUN_LUA = $(if $(PRELOAD),env LD_PRELOAD=$(PRELOAD) )$(LUA)
BUSTED = LUA='$(RUN_LUA)' $(RUN_LUA) "$$(command -v busted)" $(BUSTED_FLAGS)

test-lua: $(MODULE)
	TIMER_QUEUE=wheel $(BUSTED) --exclude-tags=$(or $(EXCLUDE),none)
	TIMER_QUEUE=heap $(BUSTED) --exclude-tags=install,once,$(or $(EXCLUDE),none)

bench:
	@.ci/need $(BENCH_PACKAGES)
	@$(MAKE) -s -j2 all $(BENCH_PROGRAMS)
	@BUILD=$(BUILD) LUA=$(LUA) $(LUA) spec/bench/main.lua $(BENCH_FLAGS)

rock:
	@rockspec/pack build

SANITIZERS := -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all

sanitize:
	@$(MAKE) -s test-c test-lua CC=gcc BUILD=build/sanitize CFLAGS='-O1 -g $(SANITIZERS)' \
	  LDFLAGS=-Wl,-z,nodelete PRELOAD="$$(gcc -print-file-name=libasan.so)" \
	  EXCLUDE=install,once,faketime

lint:
	clang-format --dry-run --Werror $(C_FILES)
	printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P2 -I{} clang-tidy --quiet {} -- -std=c11 \
	  -Icsrc/core -fno-caret-diagnostics $(patsubst -I%,-isystem %,$(LUA_CFLAGS))
	luacheck --quiet --no-color .
	stylua --check lua spec docs
	lua-language-server --check . --checklevel=Warning --logpath=$(CURDIR)/build/luals

format:
	clang-format -i $(C_FILES)
	stylua lua spec docs

clean:
	rm -rf build timer
	find csrc -name '*.o' -delete

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
