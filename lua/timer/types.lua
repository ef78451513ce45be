---@meta _
-- Declarations for editors and the type checker. Nothing loads this file.

---Names a timer in the scheduler that gave it. Positive, below 2^53, and never given twice.
---@alias timer.Id integer

---A function, or any value with `__call`.
---@alias timer.Callable function|table|userdata

---In a group that has an owner, also the name of a method.
---@alias timer.Callback timer.Callable|string

---Names at most one timer of one group.
---@alias timer.Key string|integer

---@alias timer.Handler fun(err: any, traceback: string, id: timer.Id, owner: any, key: timer.Key?)

---@class (exact) timer.Settings
---@field speed? number Scheduler time per real time; 0 is a stopped clock. Default 1.
---@field now? number The clock's first reading. Default 0.
---@field queue? "wheel"|"heap" Default: a heap that grows into a wheel.

---A table with `every`, `times` or `catchup` repeats. A false field is an absent one.
---@class (exact) timer.Options
---@field every? number|false The period; `ms` is then the first delay. Default `ms`.
---@field times? integer|false Ends after this many calls.
---@field catchup? boolean After a stall, make every missed call instead of one.
---@field name? string|false Shown in `profile`, `list` and the default error report.

---@class (exact) timer.Budget
---@field calls? integer|false
---@field ms? number|false Real time.

---@class timer.Info
---@field id timer.Id
---@field name string Its name, its method's, or its function's "file:line".
---@field remaining integer
---@field period? number
---@field times? integer Calls left; nil if it has no end.
---@field paused boolean By itself or by a group.
---@field key? timer.Key
---@field catchup? true
---@field date? number The wall time of a calendar timer's next call.
---@field ends_at? number The wall time of its last call, at today's speeds.
---@field duration? number A keyed one-shot's whole length in ms.
---@field rule? string The text of a cron's rule.

---Plain data, which survives JSON. docs/saving.md has the other fields.
---@class timer.Saved
---@field format integer
---@field due? number The wall time of the first call to come.
---@field unsaved integer Tasks, and timers that hold a function.
---@field unsaved_inner integer Timers in inner groups that have no key.
---@field busy integer Calls that were blocked at the save.
---@field timers { method: string }[]

---@class (exact) timer.RestoreOptions
---@field away? number|false Ms that countdowns have run meanwhile. Default: the wall time since the save.
---@field calls? integer|false The most calls to make. Default: 100,000 more than the timers saved.

---@class timer.Stats
---@field pending integer
---@field fired integer
---@field errors integer
---@field missed integer Periods dropped after stalls.
---@field max_late integer The most ms that a trigger was behind a timer.
---@field bytes integer Memory held outside the Lua heap.

---@class timer.ProfileRow
---@field name string
---@field calls integer
---@field total_ms number
---@field max_ms number

---A call that has begun and not ended.
---@class timer.BlockedRow
---@field id timer.Id
---@field name string
---@field key? timer.Key
---@field ms number For how long it has run, in real time.
---@field traceback string Where it waits.

---The timers of one owner.
---@class timer.Group
local Group = {}

---A coroutine that sleeps on a scheduler.
---@class timer.Task
local Task = {}

---A limit on a rate.
---@class timer.Cooldown
local Cooldown = {}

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
---@param cyclic? boolean|timer.Options
---@param ... any
---@return timer.Id
function timer.add(ms, fn, cyclic, ...) end

---Calls `fn(...)` after `ms`; again every `ms` if `cyclic` is true.
---@param ms number
---@param fn timer.Callable
---@param cyclic? boolean|timer.Options
---@param ... any
---@return timer.Id
function Scheduler:add(ms, fn, cyclic, ...) end

---Runs what is due now, until the budget is spent.
---@param budget? timer.Budget
---@return integer calls
function timer.trigger(budget) end

---Runs what is due now, until the budget is spent.
---@param budget? timer.Budget
---@return integer calls
function Scheduler:trigger(budget) end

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
---@param change? number|timer.Options|false A new period, or options to merge with its own.
---@return boolean
function timer.reset(id, ms, change) end

---Moves the next call to `ms` from now. False if the timer has ended.
---@param id timer.Id|false|nil
---@param ms number
---@param change? number|timer.Options|false A new period, or options to merge with its own.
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

---Holds a timer's remaining time. True if it was not paused itself.
---@param id timer.Id|false|nil
---@return boolean
function timer.pause(id) end

---Holds a timer's remaining time. True if it was not paused itself.
---@param id timer.Id|false|nil
---@return boolean
function Scheduler:pause(id) end

---Lets a paused timer run again. True if it was paused itself.
---@param id timer.Id|false|nil
---@return boolean
function timer.resume(id) end

---Lets a paused timer run again. True if it was paused itself.
---@param id timer.Id|false|nil
---@return boolean
function Scheduler:resume(id) end

---Totals since the scheduler was made.
---@param restart? boolean True starts `max_late` again from 0.
---@return timer.Stats
function timer.stats(restart) end

---Totals since the scheduler was made.
---@param restart? boolean True starts `max_late` again from 0.
---@return timer.Stats
function Scheduler:stats(restart) end

---Gives the callbacks' costs so far, costliest first, and switches their timing.
---@param on? boolean
---@return timer.ProfileRow[]
function timer.profile(on) end

---Gives the callbacks' costs so far, costliest first, and switches their timing.
---@param on? boolean
---@return timer.ProfileRow[]
function Scheduler:profile(on) end

---Describes a timer; nil if no call is to come.
---@param id timer.Id|false|nil
---@return timer.Info?
function timer.info(id) end

---Describes a timer; nil if no call is to come.
---@param id timer.Id|false|nil
---@return timer.Info?
function Scheduler:info(id) end

---Describes every timer, soonest first.
---@return timer.Info[]
function timer.list() end

---Describes every timer, soonest first.
---@return timer.Info[]
function Scheduler:list() end

---Makes a full cooldown, which regains one charge each `ms`.
---@param ms number
---@param charges? integer Default 1.
---@return timer.Cooldown
function timer.cooldown(ms, charges) end

---Makes a full cooldown, which regains one charge each `ms`.
---@param ms number
---@param charges? integer Default 1.
---@return timer.Cooldown
function Scheduler:cooldown(ms, charges) end

---As the scheduler's `add`; the timer belongs to this group.
---@param ms number
---@param fn timer.Callback
---@param cyclic? boolean|timer.Options
---@param ... any
---@return timer.Id
function Group:add(ms, fn, cyclic, ...) end

---Cancels its timers, and those of its inner groups.
---@return integer cancelled
function Group:clear() end

---Holds its timers, and those added meanwhile. True if it was not paused itself.
---@return boolean
function Group:pause() end

---Lets its timers run again. True if it was paused itself.
---@return boolean
function Group:resume() end

---Timers with a call to come, inner groups included.
---@return integer
function Group:count() end

---Spends `n` charges, or spends none and says how long to wait for them.
---@param n? integer Default 1.
---@return boolean spent
---@return integer? wait
function Cooldown:try(n) end

---Milliseconds until `try` would succeed.
---@return integer
function Cooldown:remaining() end

---The charges that it holds.
---@return integer
function Cooldown:charges() end

---Refills it.
function Cooldown:reset() end

---Gets or sets the milliseconds until it is full.
---@param ms? number
---@return integer
function Cooldown:debt(ms) end

---Runs `fn(...)` at once as a task, until it first sleeps.
---@param fn timer.Callable
---@param ... any
---@return timer.Task
function timer.spawn(fn, ...) end

---Runs `fn(...)` at once as a task, until it first sleeps.
---@param fn timer.Callable
---@param ... any
---@return timer.Task
function Scheduler:spawn(fn, ...) end

---Runs `fn(...)` at once as a task, until it first sleeps.
---@param fn timer.Callable
---@param ... any
---@return timer.Task
function Group:spawn(fn, ...) end

---In a task: sleeps. Returns true, or false and the values given to `wake`.
---@param ms number
---@return boolean slept
---@return any ...
function timer.sleep(ms) end

---Ends the sleep early: the task goes on in the next trigger. False if it was not asleep.
---@param ... any
---@return boolean
function Task:wake(...) end

---Ends the task, and closes its to-be-closed variables. False if it had ended.
---@return boolean
function Task:cancel() end

---Wall time in Unix seconds. A number ties it to the clock; false returns it to the system.
---@param t? number|false|string
---@return number
function timer.walltime(t) end

---Wall time in Unix seconds. A number ties it to the clock; false returns it to the system.
---@param t? number|false|string
---@return number
function Scheduler:walltime(t) end

---Calls `fn(...)` once, when wall time reaches `t`.
---@param t number|string Unix seconds.
---@param fn timer.Callable
---@param ... any
---@return timer.Id
function timer.at(t, fn, ...) end

---Calls `fn(...)` once, when wall time reaches `t`.
---@param t number|string Unix seconds.
---@param fn timer.Callable
---@param ... any
---@return timer.Id
function Scheduler:at(t, fn, ...) end

---Calls `fn(...)` once, when wall time reaches `t`.
---@param t number|string Unix seconds.
---@param fn timer.Callback
---@param ... any
---@return timer.Id
function Group:at(t, fn, ...) end

---Calls `fn(...)` at each occurrence of the rule.
---@param rule timer.RuleGiven
---@param fn timer.Callable
---@param ... any
---@return timer.Id? id Nil if the rule has ended.
function timer.cron(rule, fn, ...) end

---Calls `fn(...)` at each occurrence of the rule.
---@param rule timer.RuleGiven
---@param fn timer.Callable
---@param ... any
---@return timer.Id? id Nil if the rule has ended.
function Scheduler:cron(rule, fn, ...) end

---Calls `fn(...)` at each occurrence of the rule.
---@param rule timer.RuleGiven
---@param fn timer.Callback
---@param ... any
---@return timer.Id? id Nil if the rule has ended.
function Group:cron(rule, fn, ...) end

---Sets a function to call when a timer comes due sooner than `next_due` last said.
---@param fn? fun()
---@return fun()? previous
function timer.on_earlier(fn) end

---Sets a function to call when a timer comes due sooner than `next_due` last said.
---@param fn? fun()
---@return fun()? previous
function Scheduler:on_earlier(fn) end

---Makes a group. With an owner, a string in the place of a function names a method.
---@param owner? any
---@param methods? table|userdata Default: the owner.
---@return timer.Group
function timer.group(owner, methods) end

---Makes a group. With an owner, a string in the place of a function names a method.
---@param owner? any
---@param methods? table|userdata Default: the owner.
---@return timer.Group
function Scheduler:group(owner, methods) end

---Makes a group inside this one. Without an owner it takes this one's.
---@param owner? any
---@param methods? table|userdata Default: the owner.
---@return timer.Group
function Group:group(owner, methods) end

---As `add`, and cancels the timer that had the key.
---@param key timer.Key
---@param ms number
---@param fn timer.Callback
---@param cyclic? boolean|timer.Options
---@param ... any
---@return timer.Id
function Group:set(key, ms, fn, cyclic, ...) end

---As `at`, and cancels the timer that had the key.
---@param key timer.Key
---@param t number|string Unix seconds.
---@param fn timer.Callback
---@param ... any
---@return timer.Id
function Group:set_at(key, t, fn, ...) end

---As `cron`, and cancels the timer that had the key. With the same rule, its next call stays.
---@param key timer.Key
---@param rule timer.RuleGiven
---@param fn timer.Callback
---@param ... any
---@return timer.Id? id Nil if the rule has ended.
function Group:set_cron(key, rule, fn, ...) end

---The timer that has the key; nil if no call is to come.
---@param key timer.Key
---@return timer.Id?
function Group:find(key) end

---Cancels the timer that has the key. True if that prevented a call.
---@param key timer.Key
---@return boolean
function Group:cancel(key) end

---The group's own ms to the deadline, rounded up; nil if no call is to come.
---@param key timer.Key
---@return integer?
function Group:remaining(key) end

---Describes its timers and those of inner groups, soonest first.
---@return timer.Info[]
function Group:list() end

---Gets or sets the group's time per outer time.
---@param rate? number From 0.001 to 1000.
---@return number previous
function Group:speed(rate) end

---Puts the group inside another, or at the top. Ids and time left stay.
---@param parent? timer.Group
function Group:move(parent) end

---Makes a full cooldown that runs on the group's time.
---@param ms number
---@param charges? integer Default 1.
---@return timer.Cooldown
function Group:cooldown(ms, charges) end

---Changes the period, and the capacity if given. The charges held stay.
---@param ms number
---@param charges? integer
function Cooldown:set(ms, charges) end

---The wall time at which the running call was due; nil outside a callback.
---@return number?
function timer.due() end

---The wall time at which the running call was due; nil outside a callback.
---@return number?
function Scheduler:due() end

---Moves an `at` timer. False if it has ended.
---@param id timer.Id|false|nil
---@param t number|string Unix seconds.
---@return boolean
function timer.reset_at(id, t) end

---Moves an `at` timer. False if it has ended.
---@param id timer.Id|false|nil
---@param t number|string Unix seconds.
---@return boolean
function Scheduler:reset_at(id, t) end

---The running task.
---@return timer.Task?
function timer.task() end

---Cancels every timer, and frees the scheduler's memory now.
function Scheduler:close() end

---The group's own timers that name a method, as plain data. Changes nothing.
---@param options? { wake: string[]? } `wake`: the methods that count for `due`.
---@return timer.Saved
function Group:save(options) end

---Adds saved timers, and runs what fell due meanwhile, in order.
---@param saved timer.Saved
---@param options? timer.RestoreOptions
---@return integer calls
---@return boolean caught_up
function Group:restore(saved, options) end

---How many calls have begun and not ended, other than the caller's own.
---@return integer
function timer.busy() end

---How many calls have begun and not ended, other than the caller's own.
---@return integer
function Scheduler:busy() end

---How many calls have begun and not ended, other than the caller's own.
---@return integer
function Group:busy() end

---The calls that `busy` counts, oldest first.
---@return timer.BlockedRow[]
function timer.blocked() end

---The calls that `busy` counts, oldest first.
---@return timer.BlockedRow[]
function Scheduler:blocked() end

---The wall time that game code should use: `due()` in a callback, and `walltime()` elsewhere.
---@return number
function timer.when() end

---The wall time that game code should use: `due()` in a callback, and `walltime()` elsewhere.
---@return number
function Scheduler:when() end

---The wall time that game code should use: `due()` in a callback, and `walltime()` elsewhere.
---@return number
function Group:when() end

---The inner group with this key, which is made if need be, and is saved with this one. False removes it.
---@param key timer.Key
---@param owner? any
---@param methods? any
---@return timer.Group
function Group:set_group(key, owner, methods) end

---The cooldown with this key, which is made or changed, and is saved with this group. False removes it.
---@param key timer.Key
---@param ms number|false
---@param charges? integer
---@return timer.Cooldown
function Group:set_cooldown(key, ms, charges) end

---The row of the timer with this key.
---@param key timer.Key
---@return timer.Info?
function Group:info(key) end

---Brings the next call `ms` sooner, at most to now; or later, if that is negative.
---@param key timer.Key
---@param ms number
---@return boolean
function Group:shorten(key, ms) end

---Ms until it gains a charge; nil if it is full.
---@return integer?
function Cooldown:next_charge() end

---The module's own scheduler.
---@return timer.Scheduler
function timer.default() end

---The inner group that saves leave out, made on first use. It may hold anything.
---@return timer.Group
function Group:transient() end

---Whose timer it is. Nil if it has ended, or is in no group.
---@param id timer.Id|false|nil
---@return any owner
---@return timer.Group? group
function timer.owner(id) end

---Whose timer it is. Nil if it has ended, or is in no group.
---@param id timer.Id|false|nil
---@return any owner
---@return timer.Group? group
function Scheduler:owner(id) end
