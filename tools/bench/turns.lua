-- Two processes that take short turns on one core. A shared machine's speed changes by half from
-- one minute to the next, but it changes for both alike, so the ratio of their times repeats.
--
-- A line on its standard input gives a process the turn. If one dies, the other reads the end.
local process = require "spec.support.process"

local turns = {}

-- Runs two commands that call `turns.take`, and returns what they wrote to stderr. `pipe` is a path
-- for the way back from the second to the first.
function turns.run(first, second, pipe)
  local command = "rm -f %s && mkfifo %s && %s <%s | %s >%s"
  return process.check(command:format(pipe, pipe, first, pipe, second, pipe))
end

-- Moves this process to the last core that it may use.
local function pin() process.check "taskset -pc $(taskset -pc $PPID | grep -o '[0-9]*$') $PPID" end

local function wait() assert(io.read(), "the other side has ended") end

local function pass() assert(io.stdout:write "\n" and io.stdout:flush()) end

-- Calls `action` in each of `count` turns, and returns the CPU seconds that it took.
function turns.take(goes_first, count, action)
  local spent = 0
  pin()
  if not goes_first then
    pass()
  end
  for _ = 1, count do
    wait()
    local start = os.clock()
    action()
    spent = spent + os.clock() - start
    pass()
  end
  if goes_first then
    wait()
  end
  return spent
end

return turns
