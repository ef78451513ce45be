-- Usage: plant.lua [NUMBER...]. Plants each listed fault in a copy of the tree, and runs the tests.
local faults = require "tools.faults.list"
local process = require "spec.support.process"

local folder = process.temporary_folder()

-- A fault that does not compile is an error here, not a find. One that hangs runs out of time, so
-- the limits are several times what sound code takes: a slow machine must not pass for a find.
local TEST = "cd %s && unset MAKEFLAGS && make -s -j2 CFLAGS=-O1 %s && { %s || echo FOUND; }"
local SPECS =
  "timeout 180 make -s test-lua-default EXCLUDE=install BUSTED_FLAGS='--no-keep-going %s'"
local EVERY_TEST = "timeout 120 make -s -j2 test-c && " .. SPECS:format ""

local function write(path, text) process.write(folder .. "/" .. path, text) end

local function tests_fail(spec)
  local tests = spec and SPECS:format(("--pattern=^%s_spec"):format(spec)) or EVERY_TEST
  return process.check(TEST:format(folder, spec and "all" or "programs", tests)):find "FOUND\n$"
    ~= nil
end

local function is_found(path, right, wrong, likely_spec)
  local file <close> = assert(io.open(path))
  local source = file:read "a"
  local first, last = source:find(right, 1, true)
  assert(first, ("%s no longer has: %s"):format(path, right))
  write(path, source:sub(1, first - 1) .. wrong .. source:sub(last + 1))
  local found = likely_spec and tests_fail(likely_spec) or tests_fail()
  write(path, source)
  return found
end

process.check("cp -R .busted .ci Makefile *.md csrc docs lua spec tools " .. folder)
assert(not tests_fail(), "the tests fail with no fault planted")
local survivors = 0
for position = 1, #arg > 0 and #arg or #faults do
  local number = tonumber(arg[position]) or position
  local found = is_found(table.unpack(faults[number]))
  survivors = survivors + (found and 0 or 1)
  print(number, found and "found" or "SURVIVED", faults[number][1])
  io.flush()
end
process.check("rm -rf " .. folder)
os.exit(survivors == 0)
