-- Usage: plant.lua [NUMBER... | --sample COUNT SEED]
-- Plants each of these faults, or else all, in a copy of the tree, and checks that its test fails.
local faults = require "tools.faults.list"
local process = require "spec.support.process"
local read = require("spec.support.manual").text
local seeded = require "spec.support.random"

local folder = process.temporary_folder()

-- A fault that does not compile is an error here, not a find.
local TEST =
  "cd %s && unset MAKEFLAGS && make -s -j2 CFLAGS=-O0 %s && { timeout %d %s || echo FOUND; }"

---@param test string A spec's name; a C test, as in "core/model"; or "nginx:" and a check's words.
---@param seconds integer A test that takes longer has failed.
---@return boolean
local function fails(test, seconds)
  local target, command = "all", "make -s one-spec BUSTED_FLAGS=--no-keep-going NAME=" .. test
  if test:find "^nginx:" then
    target, command = "all LUA=luajit", "make -s nginx CHECK=" .. process.quote(test:sub(7))
  elseif test:find "/" then
    target = ("build/lua5.4/spec/%s_test"):format(test)
    command = "make -s test-c C_TESTS=" .. target
  end
  return process.check(TEST:format(folder, target, seconds, command)):find "FOUND\n$" ~= nil
end

---@return string source That of the fault's file, with the fault in it.
local function with_fault(path, right, wrong)
  local source = read(path)
  local first, last = source:find(right, 1, true)
  assert(first, ("%s no longer has: %s"):format(path, right))
  return source:sub(1, first - 1) .. wrong .. source:sub(last + 1)
end

---A fault that hangs runs out of time. The limit is several times what sound code takes, so that a
---slow machine does not pass for a find.
---@return integer seconds
local function measure_limit(test)
  local start = os.time()
  assert(not fails(test, 600), test .. " fails with no fault planted")
  return 20 + 4 * (os.time() - start)
end

local limits = {}

local function is_found(path, right, wrong, test)
  limits[test] = limits[test] or measure_limit(test)
  process.write(folder .. "/" .. path, with_fault(path, right, wrong))
  local found = fails(test, limits[test])
  process.write(folder .. "/" .. path, read(path))
  return found
end

---@return integer[] numbers
local function choose_faults()
  local all, chosen = {}, {}
  for number, fault in ipairs(faults) do
    with_fault(table.unpack(fault)) -- which raises, so that no fault goes stale unnoticed
    all[number] = number
  end
  if arg[1] ~= "--sample" then
    return #arg > 0 and arg or all
  end
  local random = seeded(tonumber(arg[3]))
  for position = 1, math.min(tonumber(arg[2]), #faults) do
    chosen[position] = table.remove(all, random(#all))
  end
  return chosen
end

process.check("cp -R .busted .ci Makefile *.md csrc docs lua rockspec spec tools " .. folder)
local survivors = 0
for _, number in ipairs(choose_faults()) do
  local fault = faults[tonumber(number)]
  local found = is_found(table.unpack(fault))
  survivors = survivors + (found and 0 or 1)
  print(number, found and "found by" or "SURVIVED", fault[4], fault[1])
  io.flush()
end
process.check("rm -rf " .. folder)
os.exit(survivors == 0)
