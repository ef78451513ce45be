# Builds the C and C++ examples as a game would. It takes an installed tickwheel, or the checkout in
# TICKWHEEL_SOURCE; and the system's Lua, or the one whose C files are in LUA_SOURCE.
cmake_minimum_required(VERSION 3.21)
project(game LANGUAGES C CXX)

if(LUA_SOURCE)
  file(GLOB lua_files ${LUA_SOURCE}/l*.c)
  list(FILTER lua_files EXCLUDE REGEX "/luac?\\.c$")
  add_library(lua STATIC ${lua_files})
  target_include_directories(lua PUBLIC ${LUA_SOURCE})
  target_compile_definitions(lua PUBLIC ${LUA_DEFINITIONS})
  target_link_libraries(lua PUBLIC $<$<BOOL:${UNIX}>:m>)
else()
  find_package(Lua 5.4 EXACT REQUIRED)
  add_library(lua INTERFACE)
  target_include_directories(lua INTERFACE ${LUA_INCLUDE_DIR})
  target_link_libraries(lua INTERFACE ${LUA_LIBRARIES})
endif()

if(TICKWHEEL_SOURCE)
  set(TICKWHEEL_LUA_TARGET lua)
  add_subdirectory(${TICKWHEEL_SOURCE}/csrc tickwheel EXCLUDE_FROM_ALL)
else()
  find_package(tickwheel REQUIRED)
endif()

add_executable(embed embed.c)
target_link_libraries(embed PRIVATE tickwheel::embedded lua)

add_executable(spawner spawner.cpp)
target_link_libraries(spawner PRIVATE tickwheel::core)
