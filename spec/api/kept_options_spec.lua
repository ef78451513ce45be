-- The library has one option that the core never reads, which is `name`. These specs add two more,
-- as docs/design.md says, to a module of their own.
local process = require "spec.support.process"
local support = require "spec.support"

local START = [[
  local checks = require("timer.options").checks
  function checks.height(value)
    local height = tonumber(value)
    return height, not height and "no number" or nil
  end
  checks.note = require("timer.arguments").short_text
  local s, owner = timer.new { speed = 0 }, { tick = function() end }
  local group = s:group(owner)
  local function show(row) io.write(tostring(row.name), " ", tostring(row.height), "; ") end
]]

local function run(script) return process.lua(START .. script) end

-- A saved timer and a row of `info` have these fields, beside the numbers that records.lua lists.
local TAKEN = [[arguments both cron days done ends_at every first_missed from group id integer_key
  is_moved key method moved options path problem remaining rule to utc_offset zone]]

describe("an option that the core never reads #process", function()
  it("has a name that no saved timer, and no row of info, uses for something else", function()
    local script = [[
      local options = require "timer.options"
      local checks = options.checks
      options.checks = {}
      local numbers = require("timer.saving.records").TIMER
      for name in pairs(checks) do
        io.write((numbers[name] or (%q):find("%%s" .. name .. "%%s")) and name .. " is taken" or "")
      end
    ]]
    assert.equal("", process.lua(script:format(" " .. TAKEN .. " ")))
  end)

  it("is shown by info, changed by reset, and not passed on to the key's next timer", function()
    local output = run [[
      local id = group:set("key", 5, "tick", { height = "2" })
      show(s:info(id))
      local changes = { { name = "a" }, { height = 3 }, { every = 9 }, { height = false } }
      for _, change in ipairs(changes) do
        s:reset(id, 5, change)
        show(group:list()[1])
      end
      io.write(s:summary()[1].name, "; ")
      group:set("key", 5, "tick")
      show(group:info "key")
      id = group:add(5, "tick", { name = "b" })
      s:reset(id, 5, { height = 4 })
      show(s:info(id))
    ]]
    assert.equal("tick 2; a 2; a 3; a 3; a 3; a; tick nil; b 4; ", output)
  end)

  it("leaves a one-shot timer one, with its method as its name", function()
    local output = run [[
      group:add(5, "tick", { height = 1 }, "argument")
      group:add(5, "tick", { height = false })
      io.write(s:summary()[1].name, " ", s:advance(100))
    ]]
    assert.equal("tick 2", output)
  end)

  it("is kept by a save, through JSON and a migration, even if it is binary", function()
    local output = run [[
      local cjson = require "cjson"
      group:set(1, 5, "tick", { height = 7, note = "\255" })
      group:set(2, 5, "tick", { height = 8, name = "both" })
      local stored = cjson.encode(group:save())
      for _, options in ipairs { { away = 0 }, { away = 0, migrate = function() end } } do
        local back = s:group(owner)
        back:restore(cjson.decode(stored), options)
        io.write(back:info(1).note:byte(), " ", back:info(2).name, " ")
        io.write(("%d %d; "):format(back:info(1).height, back:info(2).height))
      end
      io.write(tostring(stored:find "\255"))
    ]]
    assert.equal("255 both 7 8; 255 both 7 8; nil", output)
  end)

  it("is checked by add, by reset and by restore", function()
    local output = run [[
      local id = group:add(5, "tick", { height = 1 })
      local saved = group:save()
      saved.timers[1].height = "heavy"
      print(pcall(function() group:add(5, "tick", { height = {} }) end))
      print(pcall(function() s:reset(id, 5, { name = 1 }) end))
      print(pcall(function() s:group(owner):restore(saved) end))
      io.write(s:count())
      show(s:info(id))
    ]]
    support.contains(output, "bad argument #3 to 'add' (option 'height': no number)")
    support.contains(
      output,
      "bad argument #3 to 'reset' (option 'name': string expected, got number)"
    )
    support.contains(output, "damaged data: timers[1].height is not valid: no number")
    support.contains(output, "\n1tick 1; ")
  end)
end)
