# `make help` lists the targets. Those that need more than a compiler first run `make deps`, which
# installs the Debian packages that are missing; with AUTO_INSTALL=0 it only names them.

LUA ?= lua5.4
LUA_PACKAGE ?= $(notdir $(LUA))
LUA_CFLAGS ?= $(shell pkg-config --cflags $(LUA_PACKAGE))
LUA_LIBS ?= $(shell pkg-config --libs $(LUA_PACKAGE))
BUILD ?= build/$(notdir $(LUA))
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes
COMPILE = $(CC) -std=c11 $(WARNINGS) $(CFLAGS) -fPIC -MMD -MP -Icsrc/core
LUA_INCLUDES = $(patsubst -I%,-isystem %,$(LUA_CFLAGS))
IS_DARWIN := $(filter Darwin,$(shell uname -s))
SHARED := $(if $(IS_DARWIN),-bundle -undefined dynamic_lookup,-shared)
TWO_AT_ONCE := -j2 $(if $(filter output-sync,$(.FEATURES)),-O)
MAKEFLAGS += --no-print-directory

objects = $(patsubst %.c,$(BUILD)/%.o,$(wildcard $(1)))
CORE := $(call objects,csrc/one_core.c csrc/core/check.c)
BINDING := $(call objects,csrc/one_module.c)
MODULE := $(BUILD)/timer/core.so
C_SUPPORT := $(call objects,spec/core/support/*.c)
C_TESTS := $(patsubst %.c,$(BUILD)/%,$(filter-out $(EXCLUDE_C),$(wildcard spec/*/*_test.c)))
C_FILES = $(shell find csrc spec docs tools -name '*.[ch]' -o -name '*.cpp')

VERSION := $(shell sed -n 's/^.define TW_VERSION "\(.*\)"/\1/p' csrc/core/tickwheel.h)
LIBRARY := $(BUILD)/libtickwheel.a
# Until 1.0 each minor version may change the size of a struct, so it is part of the name.
SHARED_NAME := libtickwheel.so.$(basename $(VERSION))
SINGLE := build/single/tickwheel_lua.c
EXAMPLES := $(BUILD)/embed $(BUILD)/spawner
PREFIX ?= /usr/local

# The packages of each target. `make deps FOR=bench` installs those of one.
NEEDS_demo := gcc libc6-dev pkg-config lua5.4 liblua5.4-dev
NEEDS_demo-city := $(NEEDS_demo) lua-cjson lua-sql-sqlite3 tzdata
NEEDS_test := $(NEEDS_demo-city) libcmocka-dev lua-busted luarocks git zip unzip faketime locales \
  g++ cmake lua-luv lua-socket lua-cqueues lua-dkjson
NEEDS_bench := $(NEEDS_demo-city) lua-luv valgrind luajit libluajit-5.1-dev
NEEDS_lint := $(NEEDS_test) $(NEEDS_bench) clang clang-format clang-tidy lua-check
NEEDS_fuzz := $(NEEDS_demo-city) clang libclang-rt-dev
NEEDS_coverage := $(NEEDS_test) gcovr

export LUA_PATH := $(CURDIR)/lua/?.lua;$(CURDIR)/lua/?/init.lua;$(CURDIR)/?.lua;$(CURDIR)/?/init.lua;;
export LUA_CPATH := $(abspath $(BUILD))/?.so;;
unexport LUA_PATH_5_4 LUA_CPATH_5_4

PARTS := tools/platforms.mk tools/hosts.mk
.PHONY: $(shell sed -n 's/^\([a-z][a-z0-9. -]*\):.*/\1/p' Makefile $(PARTS))
.SECONDARY:

all: $(MODULE) ## builds the module into build/

EVERYDAY := demo test spec format lint all bench-game sanitize deps clean

# Prints the targets of the files $(2) whose names match $(1), each with its description.
describe = sed -n 's/^\($(1)\):.*\#\# /\1 /p' $(2) | \
  awk '{ name = $$1; $$1 = ""; printf "  make %-13s%s\n", name, $$0 }'

help:
	@echo "Every day:"
	@$(foreach target,$(EVERYDAY),$(call describe,$(target),Makefile);)
	@printf '\nMore builds and checks:\n'
	@$(call describe,[a-z-]*,Makefile) | grep -v $(foreach target,$(EVERYDAY),-e 'make $(target) ')
	@printf '\nOther versions of Lua, and other machines:\n'
	@$(call describe,[a-z-]*,tools/platforms.mk)
	@printf '\nReal hosts and databases:\n'
	@$(call describe,[a-z-]*,tools/hosts.mk)

deps: deps-$(or $(FOR),test) ## installs the packages of `make test`, or of the target in FOR

deps-%:
	@.ci/need $(or $(NEEDS_$*),$(error no packages are listed for '$*'))

programs: $(MODULE) $(C_TESTS) $(EXAMPLES)

core: $(LIBRARY) $(BUILD)/$(SHARED_NAME) ## builds the core alone, as a static and a shared library

$(LIBRARY): $(CORE:$(BUILD)/%=$(BUILD)/hidden/%)
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/$(SHARED_NAME): $(CORE)
	$(CC) $(CFLAGS) -shared $(if $(IS_DARWIN),,-Xlinker -soname=$(SHARED_NAME)) $^ $(LDFLAGS) -o $@

# There is no libtickwheel.so, so that a plain -ltickwheel still links statically.
install-core: core ## puts the core under PREFIX
	install -d $(DESTDIR)$(PREFIX)/include $(DESTDIR)$(PREFIX)/lib/pkgconfig
	install -m 644 csrc/core/tickwheel.h $(DESTDIR)$(PREFIX)/include
	install -m 644 $(LIBRARY) $(DESTDIR)$(PREFIX)/lib
	install -m 755 $(BUILD)/$(SHARED_NAME) $(DESTDIR)$(PREFIX)/lib
	ln -sf $(SHARED_NAME) $(DESTDIR)$(PREFIX)/lib/libtickwheel-shared.so
	for name in tickwheel tickwheel-shared; do \
	  sed "s|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|; s|@NAME@|$$name|" csrc/tickwheel.pc.in \
	    >$(DESTDIR)$(PREFIX)/lib/pkgconfig/$$name.pc; done

single: $(SINGLE) ## writes the whole module as one C file, into build/single/

$(SINGLE): tools/single.lua $(shell find csrc lua -type f ! -name '*.o')
	@mkdir -p $(@D)
	$(LUA) tools/single.lua $(@D) $(shell find lua -name '*.lua' | sort)

$(BUILD)/embed: docs/examples/embed.c $(SINGLE)
	@mkdir -p $(@D)
	$(CC) -std=c11 $(WARNINGS) $(CFLAGS) -O0 -I$(dir $(SINGLE)) $(LUA_INCLUDES) $^ $(LDFLAGS) $(LUA_LIBS) -o $@

$(BUILD)/spawner: docs/examples/spawner.cpp $(LIBRARY)
	$(CXX) -std=c++11 -Wall -Wextra -Wpedantic $(CFLAGS) -Icsrc/core $^ $(LDFLAGS) -o $@

$(BUILD)/real-clock: $(call objects,spec/core/real_clock.c spec/core/support/ledger.c csrc/os/*.c) $(CORE)
	$(CC) $(CFLAGS) $^ $(LDFLAGS) -o $@

$(MODULE): $(BINDING)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(SHARED) $^ $(LDFLAGS) -o $@

$(CORE): $(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(BUILD)/hidden/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -DTW_HIDDEN -c $< -o $@

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(LUA_INCLUDES) -c $< -o $@

$(BUILD)/spec/core/%_test: $(BUILD)/spec/core/%_test.o $(C_SUPPORT) $(CORE)
	$(CC) $(CFLAGS) $^ $(LDFLAGS) -lcmocka -o $@

HOST := $(BUILD)/spec/memory/host.o $(BUILD)/spec/core/support/ledger.o $(BUILD)/csrc/core/check.o $(BINDING)

$(BUILD)/spec/memory/%_test: $(BUILD)/spec/memory/%_test.o $(HOST)
	$(CC) $(CFLAGS) $^ $(LDFLAGS) $(LUA_LIBS) -lcmocka -pthread -o $@

$(BUILD)/fuzz-core: $(BUILD)/spec/fuzz/core.o $(C_SUPPORT) $(CORE)
	$(CC) $(CFLAGS) -fsanitize=fuzzer $^ -o $@

$(BUILD)/fuzz-binding: $(BUILD)/spec/fuzz/binding.o $(HOST)
	$(CC) $(CFLAGS) -fsanitize=fuzzer $^ $(LUA_LIBS) -o $@

$(BUILD)/native.so: $(call objects,tools/bench/native.c csrc/os/*.c)
	$(CC) $(CFLAGS) $(SHARED) $^ $(LDFLAGS) -o $@

demo: deps-demo ## runs an arena of 10,000 monsters
	@echo "Building the module, which takes some seconds the first time."
	@$(MAKE) -s all
	@$(LUA) docs/examples/arena.lua

demo-rollback: deps-demo ## plays a match that is rewound for each late input
	@$(MAKE) -s all
	@$(LUA) docs/examples/rollback.lua

demo-city: deps-demo-city ## wakes offline cities that are kept in SQLite
	@$(MAKE) -s all
	@rm -f build/cities.db*
	@$(LUA) docs/examples/city/worker.lua build/cities.db

test: deps-test ## runs the C tests and the specs
	@$(MAKE) -s -j2 programs
	@tools/totals $(MAKE) -s $(TWO_AT_ONCE) test-lua test-c

test-c: test-c-wheel test-c-heap

test-c-wheel test-c-heap: test-c-%: $(C_TESTS)
	set -e; for test in $^; do TIMER_QUEUE=$* $$test; done

# Debian's `busted` starts whichever Lua is the default, so name the interpreter.
RUN_LUA = $(if $(PRELOAD),env LD_PRELOAD=$(PRELOAD) )$(LUA)
BUSTED = BUILD=$(BUILD) LUA='$(RUN_LUA)' $(RUN_LUA) "$$(command -v busted)" $(BUSTED_FLAGS)

# The second pass gives every scheduler a wheel at once. By default a small one has only a heap.
test-lua: test-lua-default test-lua-wheel

test-lua-default: $(MODULE) $(EXAMPLES)
	$(BUSTED) --exclude-tags=$(or $(EXCLUDE),none)

test-lua-wheel: $(MODULE) $(EXAMPLES)
	TIMER_QUEUE=wheel $(BUSTED) --exclude-tags=install,once,$(or $(EXCLUDE),none)

# Without the optimizer, a change of the C takes two seconds to build instead of fifteen.
spec: deps-test ## runs one spec on a quick build: make spec NAME=cooldown
	@$(MAKE) -s one-spec BUILD=$(BUILD)-quick CFLAGS='-O0 -g'

SPEC_NAMES = $(sort $(patsubst %_spec.lua,%,$(notdir $(wildcard spec/*/*_spec.lua))))

one-spec: $(MODULE) $(if $(filter examples,$(NAME)),$(EXAMPLES))
	@$(BUSTED) --pattern='^$(or $(filter $(SPEC_NAMES),$(NAME)),$(error NAME is one of: $(SPEC_NAMES)))_spec'

bench-programs: $(MODULE) $(BUILD)/native.so

bench: deps-bench ## runs the benchmark
	@$(MAKE) -s -j2 bench-programs
	@$(MAKE) -s -j2 bench-programs LUA=luajit BUILD=build/luajit
	@BUILD=$(BUILD) LUA=$(LUA) $(LUA) tools/bench/main.lua $(BENCH_FLAGS)

bench-game: ## runs only the benchmark's steady game, in about two minutes
	@$(MAKE) -s bench BENCH_FLAGS=--game

rock: ## packs a source rock into build/; with URL=..., writes a rockspec to upload
	@rockspec/pack build '$(URL)'

zones: deps-test all ## checks every installed zone against zdump
	$(LUA) spec/support/compare_zones.lua

strict: deps-lint ## compiles with warnings as errors, under gcc and clang
	@set -e; for compiler in gcc clang; do \
	  $(MAKE) -s -j2 programs bench-programs CC=$$compiler BUILD=build/strict-$$compiler \
	    CFLAGS='-O2 -Werror'; done

layers: deps-demo ## checks that each folder of csrc/ uses only the layers before it in docs/design.md
	@tools/layers $(LUA_CFLAGS)

SANITIZERS := -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all

sanitize: deps-test ## runs both suites under ASan and UBSan
	@$(MAKE) -s $(TWO_AT_ONCE) test-lua test-c CC=gcc BUILD=build/sanitize CFLAGS='-O1 -g $(SANITIZERS)' \
	  LDFLAGS=-Wl,-z,nodelete PRELOAD="$$(gcc -print-file-name=libasan.so)" \
	  EXCLUDE=install,once,faketime,capped

# ThreadSanitizer needs a fixed address space on kernels with wide randomization.
threads: deps-test ## runs Lua states on threads under ThreadSanitizer
	@$(MAKE) -s -j2 build/threads/spec/memory/threads_test CC=gcc BUILD=build/threads \
	  CFLAGS='-O1 -g -fsanitize=thread'
	setarch -R build/threads/spec/memory/threads_test

FUZZ_SECONDS ?= 60
FUZZ_SEED ?= 0
FUZZERS ?= core binding cron restore

fuzz: deps-fuzz ## runs each fuzzer for FUZZ_SECONDS
	@$(MAKE) -s all
	@$(MAKE) -s -j2 build/fuzz/fuzz-core build/fuzz/fuzz-binding CC=clang BUILD=build/fuzz \
	  CFLAGS='-O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link'
	@$(MAKE) -s $(TWO_AT_ONCE) $(addprefix fuzz-,$(FUZZERS))

fuzz-core fuzz-binding:
	@mkdir -p build/fuzz/$@-corpus
	setarch -R build/fuzz/$@ -seed=$(FUZZ_SEED) -max_total_time=$(FUZZ_SECONDS) -max_len=2000 \
	  -len_control=0 -timeout=60 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
	  -artifact_prefix=build/fuzz/ build/fuzz/$@-corpus

fuzz-cron:
	$(LUA) spec/fuzz/cron.lua $(FUZZ_SECONDS) $(FUZZ_SEED)

fuzz-restore:
	@$(MAKE) -s all CC=gcc BUILD=build/sanitize CFLAGS='-O1 -g $(SANITIZERS)' LDFLAGS=-Wl,-z,nodelete
	LUA_CPATH='build/sanitize/?.so;;' LD_PRELOAD=$$(gcc -print-file-name=libasan.so) \
	  $(LUA) spec/fuzz/restore.lua $(FUZZ_SECONDS) $(FUZZ_SEED)

SOAK_DAYS ?= 400

soak: all ## simulates SOAK_DAYS of a game
	$(LUA) spec/soak/main.lua $(SOAK_DAYS)

# The test of threads would need atomic counters, with which all others take twice as long.
coverage: export EXCLUDE_C = %/threads_test.c
coverage: deps-coverage ## checks the tests' coverage of the C code
	@rm -rf build/coverage
	@$(MAKE) -s -j2 programs CC=gcc BUILD=build/coverage CFLAGS='-O0 --coverage'
	@$(MAKE) -s $(TWO_AT_ONCE) test-lua test-c BUILD=build/coverage EXCLUDE=install >build/coverage/tests.log 2>&1 \
	  || { cat build/coverage/tests.log; exit 1; }
	gcovr build/coverage --filter csrc/ --exclude csrc/core/check.c --print-summary \
	  --fail-under-line 99 --fail-under-branch 96

faults: deps-test ## plants each fault in a copy, and checks that a test finds it; or SAMPLE=n, by SEED
	@$(LUA) tools/faults/plant.lua $(if $(SAMPLE),--sample $(SAMPLE) $(or $(SEED),1))

# stylua and lua-language-server must be on the path; .ci/run shows where to get them.
lint: deps-lint ## runs the linters and the type checker
	@$(MAKE) -s single
	clang-format --dry-run --Werror $(C_FILES)
	printf '%s\n' $(filter-out csrc/one_% %/core/core.c %/binding/binding.c,$(filter %.c,$(C_FILES))) | xargs -P2 -I{} clang-tidy --quiet {} -- -std=c11 \
	  -Icsrc/core -I$(dir $(SINGLE)) -fno-caret-diagnostics $(LUA_INCLUDES)
	clang-tidy --quiet $(filter %.cpp,$(C_FILES)) -header-filter=none -- -std=c++11 -Icsrc/core \
	  -fno-caret-diagnostics
	luacheck --quiet --no-color lua spec docs tools rockspec/*.rockspec
	stylua --check lua spec docs tools
	lua-language-server --check . --checklevel=Warning --logpath=$(CURDIR)/build/luals
	@rm -rf build/manual && mkdir -p build/manual && $(LUA) tools/manual-code.lua build/manual
	@echo '{ "workspace.library": ["$(CURDIR)/lua"], "diagnostics.disable": ["lowercase-global"] }' >build/manual/.luarc.json
	lua-language-server --check build/manual --checklevel=Warning --logpath=$(CURDIR)/build/luals

format: ## formats the C and the Lua
	clang-format -i $(C_FILES)
	stylua lua spec docs tools

clean: ## removes all that was built
	rm -rf build timer
	find csrc -name '*.o' -delete

include $(PARTS)

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
