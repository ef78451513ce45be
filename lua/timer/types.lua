---@meta _
-- Declarations for editors and the type checker. Nothing loads this file.

---Names a timer in the scheduler that gave it. Positive, below 2^53, and never given twice.
---@alias timer.Id integer

---A function, or any value with `__call`.
---@alias timer.Callable function|table|userdata

---@alias timer.Handler fun(err: any, traceback: string, id: timer.Id)

---@class (exact) timer.Settings
---@field speed? number Scheduler time per real time; 0 is a stopped clock. Default 1.
---@field now? number The clock's first reading. Default 0.

---The default scheduler of this Lua state.
---@class timer
local timer = {}

---A clock and a queue of timers.
---@class timer.Scheduler
local Scheduler = {}

---Makes a scheduler with a clock of its own.
---@param settings? timer.Settings
---@return timer.Scheduler
function timer.new(settings) end

---Signed `a - b` of two 32-bit millisecond counters.
---@param a integer
---@param b integer
---@return integer
function timer.tick_diff(a, b) end

---Calls `fn(...)` after `ms`; again every `ms` if `cyclic` is true.
---@param ms number
---@param fn timer.Callable
---@param cyclic? boolean
---@param ... any
---@return timer.Id
function timer.add(ms, fn, cyclic, ...) end

---Calls `fn(...)` after `ms`; again every `ms` if `cyclic` is true.
---@param ms number
---@param fn timer.Callable
---@param cyclic? boolean
---@param ... any
---@return timer.Id
function Scheduler:add(ms, fn, cyclic, ...) end

---Runs what is due now.
---@return integer calls
function timer.trigger() end

---Runs what is due now.
---@return integer calls
function Scheduler:trigger() end

---True if it prevented a future call.
---@param id timer.Id|false|nil
---@return boolean
function timer.cancel(id) end

---True if it prevented a future call.
---@param id timer.Id|false|nil
---@return boolean
function Scheduler:cancel(id) end

---Moves the next call to `ms` from now. False if the timer has ended.
---@param id timer.Id|false|nil
---@param ms number
---@param change? number|false A new period.
---@return boolean
function timer.reset(id, ms, change) end

---Moves the next call to `ms` from now. False if the timer has ended.
---@param id timer.Id|false|nil
---@param ms number
---@param change? number|false A new period.
---@return boolean
function Scheduler:reset(id, ms, change) end

---Milliseconds to the deadline, rounded up; nil if no call is to come.
---@param id timer.Id|false|nil
---@return integer?
function timer.remaining(id) end

---Milliseconds to the deadline, rounded up; nil if no call is to come.
---@param id timer.Id|false|nil
---@return integer?
function Scheduler:remaining(id) end

---The running timer, and the periods that it dropped before this call.
---@return timer.Id? id
---@return integer? missed
function timer.current() end

---The running timer, and the periods that it dropped before this call.
---@return timer.Id? id
---@return integer? missed
function Scheduler:current() end

---Whole milliseconds that a loop may sleep; nil if no timer is counting down.
---@return integer?
function timer.next_due() end

---Whole milliseconds that a loop may sleep; nil if no timer is counting down.
---@return integer?
function Scheduler:next_due() end

---Timers with a call to come.
---@return integer
function timer.count() end

---Timers with a call to come.
---@return integer
function Scheduler:count() end

---Cancels every timer.
---@return integer cancelled
function timer.clear() end

---Cancels every timer.
---@return integer cancelled
function Scheduler:clear() end

---Sets the handler of callback errors; nil restores the default.
---@param fn? timer.Handler
---@return timer.Handler previous
function timer.on_error(fn) end

---Sets the handler of callback errors; nil restores the default.
---@param fn? timer.Handler
---@return timer.Handler previous
function Scheduler:on_error(fn) end

---Triggers and sleeps until no timer is counting down, or `stop`.
function timer.run() end

---Triggers and sleeps until no timer is counting down, or `stop`.
function Scheduler:run() end

---Makes `run` return after the current trigger.
function timer.stop() end

---Makes `run` return after the current trigger.
function Scheduler:stop() end

---The clock, in whole milliseconds.
---@return integer
function timer.now() end

---The clock, in whole milliseconds.
---@return integer
function Scheduler:now() end

---Gets or sets scheduler time per real time; 0 stops the clock.
---@param rate? number
---@return number previous
function timer.speed(rate) end

---Gets or sets scheduler time per real time; 0 stops the clock.
---@param rate? number
---@return number previous
function Scheduler:speed(rate) end

---Moves the clock forward and runs nothing.
---@param ms number
function timer.skip(ms) end

---Moves the clock forward and runs nothing.
---@param ms number
function Scheduler:skip(ms) end

---Moves the clock forward, triggering at each whole millisecond.
---@param ms number
---@return integer calls
function timer.advance(ms) end

---Moves the clock forward, triggering at each whole millisecond.
---@param ms number
---@return integer calls
function Scheduler:advance(ms) end
