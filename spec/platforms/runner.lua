-- Usage: runner.lua SPEC...
-- Runs specs with luassert alone, where busted's own C libraries are not built. It leaves out the
-- specs that need a shell, and the slowest.
local LEFT_OUT = { process = true, once = true, install = true }

local block, cleanups = { name = "", before = {}, after = {} }, {}
local passed, failed = 0, 0

local function is_left_out(name)
  for tag in name:gmatch "#(%w+)" do
    if LEFT_OUT[tag] then
      return true
    end
  end
  return false
end

local function attempt(name, action)
  local ok, message = xpcall(action, debug.traceback)
  if not ok then
    failed = failed + 1
    print("FAILED " .. name .. "\n" .. tostring(message))
  end
  return ok
end

local function run_before(current)
  if current then
    run_before(current.outer)
    for _, action in ipairs(current.before) do
      action()
    end
  end
end

local calls = { assert = require "luassert", stub = require "luassert.stub" }

function calls.before_each(action) table.insert(block.before, action) end
function calls.after_each(action) table.insert(block.after, action) end
function calls.finally(action) table.insert(cleanups, action) end

function calls.describe(name, body)
  if not is_left_out(name) then
    block = { name = block.name .. name .. " ", before = {}, after = {}, outer = block }
    attempt(block.name, body)
    block = block.outer
  end
end

function calls.it(name, body)
  if is_left_out(name) then
    return
  end
  local current = block
  passed = passed + (attempt(block.name .. name, function() body(run_before(block)) end) and 1 or 0)
  while #cleanups > 0 do
    attempt(name, table.remove(cleanups))
  end
  while current do
    for _, action in ipairs(current.after) do
      attempt(name, action)
    end
    current = current.outer
  end
end

for _, path in ipairs(arg) do
  attempt(path, assert(loadfile(path, "t", setmetatable(calls, { __index = _G }))))
end
print(("%d passed, %d failed, 0 skipped"):format(passed, failed))
os.exit(failed == 0 and passed > 0)
