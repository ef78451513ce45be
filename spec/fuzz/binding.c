/* libFuzzer: gives each input to binding.lua, in one Lua state. */
#include <stdio.h>
#include <stdlib.h>

#include "../memory/host.h"

static void give_up(const char *error) {
  (void)fprintf(stderr, "%s\n", error);
  abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  static ledger accounts;
  static lua_State *L;
  if (!L) {
    L = host_open(&accounts);
    const char *error = host_run(L, "return (require 'spec.fuzz.binding')");
    if (*error)
      give_up(error);
  }
  lua_pushvalue(L, 1);
  lua_pushlstring(L, (const char *)bytes, size);
  if (lua_pcall(L, 1, 0, 0) != LUA_OK)
    give_up(luaL_tolstring(L, -1, NULL));
  return 0;
}
