# Targets, through add_subdirectory or find_package(tickwheel):
#   tickwheel::core      the core for C and C++, with no Lua
#   tickwheel::embedded  the Lua module to link into a host, with its Lua files inside
#   tickwheel::module    the Lua module as a file that `require` loads
cmake_minimum_required(VERSION 3.21)
file(STRINGS core/tickwheel.h version_line REGEX "define TW_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(tickwheel VERSION ${version} LANGUAGES C)

option(TICKWHEEL_WITH_LUA "Build the two Lua targets" ON)
set(TICKWHEEL_LUA_TARGET "" CACHE STRING "The target of the host's own Lua; empty for the system's")
set(TICKWHEEL_LUA_VERSION 5.4 CACHE STRING "The Lua to look for, and to install for")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

function(tickwheel_library name kind headers)
  add_library(tickwheel_${name} ${kind} ${ARGN})
  add_library(tickwheel::${name} ALIAS tickwheel_${name})
  set_target_properties(tickwheel_${name} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(tickwheel_${name} INTERFACE
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/${headers}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endfunction()

# Writes the rows of the table in one_embedded.c.
function(tickwheel_embed folder)
  file(GLOB_RECURSE paths CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*.lua)
  list(REMOVE_ITEM paths timer/types.lua)
  foreach(path ${paths})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${path})
    file(SIZE ${folder}/${path} size)
    file(READ ${folder}/${path} digits HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
    string(REPLACE "0x0a," "0x0a,\n" bytes "${bytes}")
    string(REGEX REPLACE "\\.lua$" "" name ${path})
    string(REPLACE "/" "." name ${name})
    string(APPEND rows "{\"${name}\", \"@${path}\", (const unsigned char[]){${bytes}}, ${size}},\n")
  endforeach()
  file(CONFIGURE OUTPUT embedded_files.h CONTENT "@rows@" @ONLY)
endfunction()

tickwheel_library(core STATIC core one_core.c core/check.c)
set_target_properties(tickwheel_core PROPERTIES OUTPUT_NAME tickwheel)
install(TARGETS tickwheel_core EXPORT tickwheel)
install(FILES core/tickwheel.h TYPE INCLUDE)

if(TICKWHEEL_WITH_LUA)
  if(TICKWHEEL_LUA_TARGET)
    set(lua_headers $<TARGET_PROPERTY:${TICKWHEEL_LUA_TARGET},INTERFACE_INCLUDE_DIRECTORIES>)
    set(lua_definitions $<TARGET_PROPERTY:${TICKWHEEL_LUA_TARGET},INTERFACE_COMPILE_DEFINITIONS>)
    set(lua_library ${TICKWHEEL_LUA_TARGET})
  else()
    find_package(Lua ${TICKWHEEL_LUA_VERSION} EXACT REQUIRED)
    set(lua_headers ${LUA_INCLUDE_DIR})
    set(lua_library ${LUA_LIBRARIES})
  endif()

  # The host links its own Lua, after this target.
  tickwheel_embed(${CMAKE_CURRENT_SOURCE_DIR}/../lua)
  tickwheel_library(embedded STATIC . one_embedded.c)
  target_include_directories(tickwheel_embedded PRIVATE ${lua_headers} ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_definitions(tickwheel_embedded PRIVATE ${lua_definitions})
  install(TARGETS tickwheel_embedded EXPORT tickwheel)
  install(FILES tickwheel_lua.h TYPE INCLUDE)

  # A module uses the Lua of the program that loads it, which only Windows needs to know now.
  tickwheel_library(module MODULE . one_module.c)
  target_include_directories(tickwheel_module PRIVATE ${lua_headers})
  target_compile_definitions(tickwheel_module PRIVATE ${lua_definitions})
  set_target_properties(tickwheel_module PROPERTIES
    PREFIX "" OUTPUT_NAME core LIBRARY_OUTPUT_DIRECTORY $<1:${CMAKE_CURRENT_BINARY_DIR}/timer>)
  if(WIN32)
    target_link_libraries(tickwheel_module PRIVATE ${lua_library})
  elseif(APPLE)
    target_link_options(tickwheel_module PRIVATE -undefined dynamic_lookup)
  endif()
  install(TARGETS tickwheel_module EXPORT tickwheel LIBRARY DESTINATION lib/lua/${TICKWHEEL_LUA_VERSION}/timer)
  install(DIRECTORY ../lua/ DESTINATION share/lua/${TICKWHEEL_LUA_VERSION})
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tickwheel)
write_basic_package_version_file(tickwheel-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT tickwheel NAMESPACE tickwheel:: FILE tickwheel-config.cmake DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tickwheel-config-version.cmake DESTINATION ${package_folder})
