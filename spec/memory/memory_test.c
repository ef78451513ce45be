/* The Lua module in a host whose allocator fails, and among finalizers. */
#include "../core/support/fixture.h"
#include "host.h"

#define USE_MODULE                                                                                 \
  "local timer = require 'timer' timer.add(0, timer.spawn, false, timer.sleep, 0)"                 \
  "assert(timer.trigger() == 1 and timer.trigger() == 1 and timer.stats().errors == 0)"

static void run_and_close(const char *source) {
  ledger accounts = {0};
  lua_State *L = host_open(&accounts);
  assert_string_equal(host_run(L, source), "");
  lua_close(L);
  assert_int_equal(accounts.bytes, 0);
}

static void every_call_survives_each_failure(void **state) {
  (void)state;
  run_and_close("require 'spec.memory.failing_calls'");
}

static void finalizers_may_call_anything(void **state) {
  (void)state;
  run_and_close("require 'spec.memory.finalizers'");
}

static void a_task_cannot_be_stranded(void **state) {
  (void)state;
  run_and_close("require 'spec.memory.interruptions'");
}

static void restores_survive_what_others_do(void **state) {
  (void)state;
  run_and_close("require 'spec.memory.restores'");
}

static void calls_survive_fibers_and_failures_under_a_host(void **state) {
  (void)state;
  run_and_close("require 'spec.memory.hosted'");
}

static void garbage_is_collected_when_memory_is_refused(void **state) {
  (void)state;
  run_and_close("local timer = require 'timer' collectgarbage 'stop' "
                "for index = 1, 80 do local _ = ('x'):rep(100000) .. index end "
                "host.limit(collectgarbage 'count' * 1024 // 1 + 20000) "
                "for _ = 1, 100000 do timer.add(1e6, print) end");
}

/* The files are compiled first: failures in Lua's parser are not this module's to test. */
static bool require_survives(uint64_t nth, bool persistent) {
  ledger accounts = {0};
  lua_State *L = host_open(&accounts);
  assert_string_equal(host_run(L, "require 'spec.memory.preload'"), "");
  luaL_loadstring(L, "require 'timer'");
  ledger_fail(&accounts, nth, persistent);
  int status = lua_pcall(L, 0, 0, 0);
  assert_true(status == LUA_OK || status == LUA_ERRMEM);
  ledger_recover(&accounts);
  assert_string_equal(host_run(L, "collectgarbage() " USE_MODULE), "");
  lua_close(L);
  assert_int_equal(accounts.bytes, 0);
  return accounts.refusals > 0;
}

static void require_survives_each_failure(void **state) {
  (void)state;
  uint64_t nth = 1;
  while (require_survives(nth, false) && require_survives(nth, true))
    nth++;
  assert_true(nth > 100);
}

static void what_finalizers_make_at_close_is_freed(void **state) {
  (void)state;
  run_and_close("local timer local function late() "
                "  timer.group():add(5, print) end "
                "local function later() timer.new():group():add(5, print) end "
                "a, b = setmetatable({}, { __gc = late }), setmetatable({}, { __gc = later }) "
                "timer = require 'timer' "
                "c, d = setmetatable({}, { __gc = late }), setmetatable({}, { __gc = later })");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_call_survives_each_failure),
      cmocka_unit_test(require_survives_each_failure),
      cmocka_unit_test(restores_survive_what_others_do),
      cmocka_unit_test(calls_survive_fibers_and_failures_under_a_host),
      cmocka_unit_test(a_task_cannot_be_stranded),
      cmocka_unit_test(garbage_is_collected_when_memory_is_refused),
      cmocka_unit_test(finalizers_may_call_anything),
      cmocka_unit_test(what_finalizers_make_at_close_is_freed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
