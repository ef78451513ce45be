/* What timer/calendar/zone.lua needs from the system: the process's own zone, and zones' files. */
#include <errno.h>
#include <stdio.h>

#include "base.h"

/* local_offset(seconds): how far the process's zone is ahead of UTC then; nothing if it cannot
 * say. */
int twl_core_local_offset(lua_State *L) {
  int32_t offset;
  if (!tw_system_local_offset(twl_check_integer(L, twl_argument(1)), &offset))
    return 0;
  lua_pushinteger(L, offset);
  return 1;
}

static int return_failure(lua_State *L, int error) {
  lua_pushnil(L);
  lua_pushstring(L, strerror(error));
  return 2;
}

/* read_zone_file(path, most): the first `most` bytes of a zone's file; nil and a message if it
 * cannot be read; or nothing if it is not there. A sandbox such as Minetest's lets no Lua code open
 * these files. This opens no way around that sandbox, since any other file reads as empty. */
int twl_core_read_zone_file(lua_State *L) {
  static const char magic[4] = {'T', 'Z', 'i', 'f'};
  size_t most = (size_t)twl_check_range(L, twl_argument(2), sizeof magic, INT32_MAX);
  char *bytes = lua_newuserdata(L, most);
  FILE *file = fopen(lua_tostring(L, 1), "rb");
  if (!file)
    return errno == ENOENT || errno == ENOTDIR ? 0 : return_failure(L, errno);
  size_t length = fread(bytes, 1, most, file);
  int error = ferror(file) ? errno : 0;
  (void)fclose(file);
  if (error)
    return return_failure(L, error);
  lua_pushlstring(L, bytes,
                  length >= sizeof magic && !memcmp(bytes, magic, sizeof magic) ? length : 0);
  return 1;
}
