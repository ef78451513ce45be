-- The results as Markdown. `result(figure, library [, size])` gives one, or nil.
local targets = require "tools.bench.targets"

local LIBRARIES = { "floor", "wheel", "crowded", "heap", "luv", "binaryheap" }
local ROWS = {
  { "add", "add, ns" },
  { "reset", "reset, ns" },
  { "cancel", "cancel, ns" },
  { "fire", "fire, ns" },
  { "frames", "fire in 16 ms frames, ns" },
  { "cyclic", "cyclic fire, ns" },
  { "heartbeat", "heartbeat reset, ns" },
  { "arguments", "add + fire, three arguments, ns" },
  { "closures", "add + fire, a closure each, ns" },
  { "game", "game load, ns an operation" },
  { "task", "a task's sleep, ns" },
  { "task_bytes", "resident bytes, a sleeping task" },
  { "bytes", "resident bytes" },
  { "argument_bytes", "resident bytes, three arguments" },
  { "add_instructions", "add, instructions" },
  { "cancel_instructions", "cancel, instructions" },
  { "fire_instructions", "fire, instructions" },
}

local function row(cells) return "| " .. table.concat(cells, " | ") .. " |" end

local function with_commas(number)
  return (tostring(number):reverse():gsub("%d%d%d", "%0,"):reverse():gsub("^,", ""))
end

local function figure_row(result, figure, title, size)
  local cells = { ("%-31s"):format(title), ("%10s"):format(with_commas(size)) }
  for _, library in ipairs(LIBRARIES) do
    local value = result(figure, library, size)
    table.insert(cells, ("%10s"):format(value and ("%.0f"):format(value) or ""))
  end
  return row(cells)
end

return function(result, ratio, main, judge)
  local header = { ("%-31s"):format "For one timer", "    Timers" }
  for _, library in ipairs(LIBRARIES) do
    table.insert(header, ("%10s"):format(library))
  end
  local lines = { row(header), "|---" .. ("|--:"):rep(#header - 1) .. "|" }
  for _, entry in ipairs(ROWS) do
    for _, size in ipairs { 1000, main // 10, main, main * 10 } do
      if result(entry[1], "wheel", size) then
        table.insert(lines, figure_row(result, entry[1], entry[2], size))
      end
    end
  end
  table.insert(
    lines,
    ("\n| The wheel, at %s timers | Measured | Target | |\n|---|--:|--:|---|"):format(
      with_commas(main)
    )
  )
  for _, target in ipairs(targets(result, ratio, main)) do
    local verdict = judge and target.met ~= nil and (target.met and "met" or "**missed**") or ""
    table.insert(lines, row { target.title, target.measured, target.goal, verdict })
  end
  return table.concat(lines, "\n")
end
