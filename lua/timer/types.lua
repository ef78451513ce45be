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
---@field speed? number How fast the clock runs. 1 is real time, and 0 stops it.
---@field now? number The clock's first reading. Default 0.
---@field clock? fun(): number Returns the game's milliseconds, in place of the system's clock.
---@field fps? integer The clock moves in whole frames, this many a second.
---@field queue? "wheel"|"heap" Default: a heap that grows into a wheel.

---A table with `every`, `times` or `catchup` repeats. A false field is an absent one.
---@class (exact) timer.Options
---@field every? number|false The period; `ms` is then the first delay. Default `ms`.
---@field times? number|false The timer ends after it has fired this many times.
---@field catchup? boolean It fires for every period that a stall has missed.
---@field name? string|false Shown in `profile`, `list` and the default error report.

---@class (exact) timer.Budget
---@field calls? integer|false The most callbacks to run.
---@field ms? number|false The most real time to spend.

---@class timer.Info
---@field id timer.Id
---@field name string Its name, its method's, or its function's "file:line".
---@field remaining number
---@field period? number
---@field times? integer How many more times it will fire.
---@field paused boolean By itself or by a group.
---@field key? timer.Key
---@field path? timer.Key[] The keys of the keyed groups around it, outermost first.
---@field catchup? true
---@field date? number A calendar timer's next wall time.
---@field ends_at? number The wall time at which it will last fire, at today's speeds.
---@field duration? number The whole length in ms of a keyed timer that fires once.
---@field rule? string The text of a cron's rule.

---Plain data, which survives JSON.
---@class timer.Saved
---@field format integer
---@field at integer The wall time of the save, in whole seconds.
---@field at_us? integer Its microseconds.
---@field due? number The wall time at which the first timer will fire.
---@field unsaved integer With `force`: how many tasks, and timers with a function or an object, were left out.
---@field unsaved_inner integer With `force`: how many timers of inner groups with no key were left out.
---@field busy integer With `force`: how many callbacks were blocked.
---@field timers { method: string }[]

---@class (exact) timer.SaveOptions
---@field wake_except? string[]|false The methods that do not count for `due`.
---@field wake? string[]|false The only methods that count for `due`.
---@field force? boolean Leaves out what it cannot keep. It is for a shutdown that cannot wait.

---@class (exact) timer.RestoreOptions
---@field away? number|false How many ms have passed. The default is the wall time since the save.
---@field calls? number|false The most callbacks to run. The default is no limit.
---@field migrate? false|fun(entry: timer.Entry): any Edits each entry of the save. False drops it.

---An entry of a save, as of the moment of the save. It has only the fields of its kind.
---@class timer.Entry
---@field kind "timer"|"group"|"cooldown"|"failure"
---@field path timer.Key[] The keys of the inner groups around it, as they were saved.
---@field key? timer.Key
---@field method? string
---@field arguments? table A list, with its length in `n`.
---@field remaining? number
---@field period? number
---@field times? number
---@field catchup? boolean
---@field date? number|string
---@field rule? timer.RuleGiven
---@field speed? number
---@field paused? boolean
---@field charges? integer

---A callback that has raised in a saved group.
---@class timer.Failure
---@field group timer.Group
---@field key? timer.Key
---@field method string
---@field arguments table A list, with its length in `n`.
---@field when number The wall time at which it was first due.
---@field count integer How many times it has failed.
---@field error string The last error, cut to 1,000 bytes.

---@class timer.Stats
---@field pending integer
---@field fired integer
---@field errors integer
---@field missed integer Periods dropped after stalls.
---@field max_late integer The most ms by which a timer fired late.
---@field overdue integer For how many ms the longest-waiting due timer has waited.
---@field bytes integer Memory held outside the Lua heap.

---@class timer.SummaryRow
---@field name string
---@field count integer

---@class timer.ProfileRow
---@field name string
---@field source string The "file:line" of the function that ran.
---@field calls integer
---@field total_ms number
---@field max_ms number

---A callback or a task that is blocked.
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
---@field calendar timer.Calendar The module `timer.calendar`, which is loaded on first use.
local timer = {}

---A clock and a queue of timers.
---@class timer.Scheduler
local Scheduler = {}

---Makes a scheduler with its own clock and timers.
---@param settings? timer.Settings
---@return timer.Scheduler
function timer.new(settings) end

---Returns `a - b` for two 32-bit millisecond counters, even if they have wrapped around.
---@param a integer
---@param b integer
---@return integer
function timer.tick_diff(a, b) end

---Adds a timer that fires after `ms` milliseconds, and runs `fn(...)`.
---@param ms number
---@param fn timer.Callable
---@param cyclic? boolean|timer.Options
---@param ... any
---@return timer.Id
function timer.add(ms, fn, cyclic, ...) end

---Adds a timer that fires after `ms` milliseconds, and runs `fn(...)`.
---@param ms number
---@param fn timer.Callable
---@param cyclic? boolean|timer.Options
---@param ... any
---@return timer.Id
function Scheduler:add(ms, fn, cyclic, ...) end

---Fires the timers that are due, and returns how many fired.
---@param budget? timer.Budget
---@return integer fired
function timer.trigger(budget) end

---Fires the timers that are due, and returns how many fired.
---@param budget? timer.Budget
---@return integer fired
function Scheduler:trigger(budget) end

---Cancels a timer, and returns true if it would have fired again.
---@param id timer.Id|false|nil
---@return boolean
function timer.cancel(id) end

---Cancels a timer, and returns true if it would have fired again.
---@param id timer.Id|false|nil
---@return boolean
function Scheduler:cancel(id) end

---Makes a timer fire `ms` from now, and returns false if it has ended.
---@param id timer.Id|false|nil
---@param ms number
---@param change? number|timer.Options|false A new period, or options to merge with its own.
---@return boolean
function timer.reset(id, ms, change) end

---Makes a timer fire `ms` from now, and returns false if it has ended.
---@param id timer.Id|false|nil
---@param ms number
---@param change? number|timer.Options|false A new period, or options to merge with its own.
---@return boolean
function Scheduler:reset(id, ms, change) end

---Returns the time left, or nil if the timer will not fire again.
---@param id timer.Id|false|nil
---@return number?
function timer.remaining(id) end

---Returns the time left, or nil if the timer will not fire again.
---@param id timer.Id|false|nil
---@return number?
function Scheduler:remaining(id) end

---Returns the id of the timer whose callback is running, and how many periods it has just missed.
---@return timer.Id? id
---@return integer? missed
function timer.current() end

---Returns the id of the timer whose callback is running, and how many periods it has just missed.
---@return timer.Id? id
---@return integer? missed
function Scheduler:current() end

---Returns how many real milliseconds your loop may sleep, or nil if no timer is counting down.
---@return integer?
function timer.next_due() end

---Returns how many real milliseconds your loop may sleep, or nil if no timer is counting down.
---@return integer?
function Scheduler:next_due() end

---Returns how many timers will still fire.
---@return integer
function timer.count() end

---Returns how many timers will still fire.
---@return integer
function Scheduler:count() end

---Cancels every timer of the scheduler, and returns how many there were.
---@return integer cancelled
function timer.clear() end

---Cancels every timer of the scheduler, and returns how many there were.
---@return integer cancelled
function Scheduler:clear() end

---Sets the handler for errors in callbacks, and returns the previous one.
---@param fn? timer.Handler
---@return timer.Handler previous
function timer.on_error(fn) end

---Sets the handler for errors in callbacks, and returns the previous one.
---@param fn? timer.Handler
---@return timer.Handler previous
function Scheduler:on_error(fn) end

---Triggers and sleeps, until no timer is counting down or `stop` is called.
function timer.run() end

---Triggers and sleeps, until no timer is counting down or `stop` is called.
function Scheduler:run() end

---Makes `run` return when the current trigger ends.
function timer.stop() end

---Makes `run` return when the current trigger ends.
function Scheduler:stop() end

---Returns the clock, in whole milliseconds.
---@return integer
function timer.now() end

---Returns the clock, in whole milliseconds.
---@return integer
function Scheduler:now() end

---Sets how fast the clock runs, and returns the previous rate.
---@param rate? number
---@return number previous
function timer.speed(rate) end

---Sets how fast the clock runs, and returns the previous rate.
---@param rate? number
---@return number previous
function Scheduler:speed(rate) end

---Moves the clock forward and fires nothing, as a stall does.
---@param ms number
function timer.skip(ms) end

---Moves the clock forward and fires nothing, as a stall does.
---@param ms number
function Scheduler:skip(ms) end

---Moves the clock forward, and fires each timer at its own time on the way.
---@param ms number
---@return integer fired
function timer.advance(ms) end

---Moves the clock forward, and fires each timer at its own time on the way.
---@param ms number
---@return integer fired
function Scheduler:advance(ms) end

---Stops a timer's countdown, and returns true if it was not paused already.
---@param id timer.Id|false|nil
---@return boolean
function timer.pause(id) end

---Stops a timer's countdown, and returns true if it was not paused already.
---@param id timer.Id|false|nil
---@return boolean
function Scheduler:pause(id) end

---Lets a paused timer go on, and returns true if it was paused.
---@param id timer.Id|false|nil
---@return boolean
function timer.resume(id) end

---Lets a paused timer go on, and returns true if it was paused.
---@param id timer.Id|false|nil
---@return boolean
function Scheduler:resume(id) end

---Returns the scheduler's totals.
---@param restart? boolean True starts `max_late` again from 0.
---@return timer.Stats
function timer.stats(restart) end

---Returns the scheduler's totals.
---@param restart? boolean True starts `max_late` again from 0.
---@return timer.Stats
function Scheduler:stats(restart) end

---Returns what the callbacks have cost in real time, costliest first.
---@param on? boolean
---@return timer.ProfileRow[]
function timer.profile(on) end

---Returns what the callbacks have cost in real time, costliest first.
---@param on? boolean
---@return timer.ProfileRow[]
function Scheduler:profile(on) end

---Describes a timer, or returns nil if it will not fire again.
---@param id timer.Id|false|nil
---@return timer.Info?
function timer.info(id) end

---Describes a timer, or returns nil if it will not fire again.
---@param id timer.Id|false|nil
---@return timer.Info?
function Scheduler:info(id) end

---Describes every timer, soonest first.
---@return timer.Info[]
function timer.list() end

---Describes every timer, soonest first.
---@return timer.Info[]
function Scheduler:list() end

---Counts the timers that will still fire, by name, with the largest count first.
---@return timer.SummaryRow[]
function timer.summary() end

---Counts the timers that will still fire, by name, with the largest count first.
---@return timer.SummaryRow[]
function Scheduler:summary() end

---Makes a cooldown that starts full, and regains one charge every `ms`.
---@param ms number
---@param charges? integer Default 1.
---@return timer.Cooldown
function timer.cooldown(ms, charges) end

---Makes a cooldown that starts full, and regains one charge every `ms`.
---@param ms number
---@param charges? integer Default 1.
---@return timer.Cooldown
function Scheduler:cooldown(ms, charges) end

---Adds a timer to the group, as `timer.add` does.
---@param ms number
---@param fn timer.Callback
---@param cyclic? boolean|timer.Options
---@param ... any
---@return timer.Id
function Group:add(ms, fn, cyclic, ...) end

---Cancels the timers of the group and of its inner groups, and returns how many there were.
---@return integer cancelled
function Group:clear() end

---Stops the time of the group and its inner groups, and returns true if it was not paused already.
---@return boolean
function Group:pause() end

---Lets the group's time go on, and returns true if it was paused.
---@return boolean
function Group:resume() end

---Returns how many timers of the group and its inner groups will still fire.
---@return integer
function Group:count() end

---Spends `n` charges and returns true, or spends none and returns false and the time to wait.
---@param n? integer Default 1.
---@return boolean spent
---@return number? wait
function Cooldown:try(n) end

---Returns the time until `try()` would succeed.
---@return number
function Cooldown:remaining() end

---Returns how many charges it holds.
---@return integer
function Cooldown:charges() end

---Refills the cooldown.
function Cooldown:reset() end

---Returns the time until it is full, after setting it if `ms` is given.
---@param ms? number
---@return number
function Cooldown:debt(ms) end

---Runs `fn(...)` as a task at once, until it first sleeps.
---@param fn timer.Callable
---@param ... any
---@return timer.Task
function timer.spawn(fn, ...) end

---Runs `fn(...)` as a task at once, until it first sleeps.
---@param fn timer.Callable
---@param ... any
---@return timer.Task
function Scheduler:spawn(fn, ...) end

---Runs a task that belongs to the group.
---@param fn timer.Callable
---@param ... any
---@return timer.Task
function Group:spawn(fn, ...) end

---Makes the running task sleep, on its own scheduler and group.
---@param ms number
---@return boolean slept
---@return any ...
function timer.sleep(ms) end

---Ends the task's sleep, and returns false if it was not asleep or is already woken.
---@param ... any
---@return boolean
function Task:wake(...) end

---Ends the task, and returns false if it had already ended.
---@return boolean
function Task:cancel() end

---Returns the wall time in Unix seconds, after setting it if `t` is given.
---@param t? number|string|false|fun(): number
---@return number
function timer.walltime(t) end

---Returns the wall time in Unix seconds, after setting it if `t` is given.
---@param t? number|string|false|fun(): number
---@return number
function Scheduler:walltime(t) end

---Adds a timer that fires once, when the wall time reaches `t`.
---@param t number|string Unix seconds, or a date as text.
---@param fn timer.Callable
---@param ... any
---@return timer.Id
function timer.at(t, fn, ...) end

---Adds a timer that fires once, when the wall time reaches `t`.
---@param t number|string Unix seconds, or a date as text.
---@param fn timer.Callable
---@param ... any
---@return timer.Id
function Scheduler:at(t, fn, ...) end

---Adds a timer for a date to the group, as `timer.at` does.
---@param t number|string Unix seconds, or a date as text.
---@param fn timer.Callback
---@param ... any
---@return timer.Id
function Group:at(t, fn, ...) end

---Adds a timer that fires at each occurrence of a rule.
---@param rule timer.RuleGiven
---@param fn timer.Callable
---@param ... any
---@return timer.Id? id Nil if the rule has ended.
function timer.cron(rule, fn, ...) end

---Adds a timer that fires at each occurrence of a rule.
---@param rule timer.RuleGiven
---@param fn timer.Callable
---@param ... any
---@return timer.Id? id Nil if the rule has ended.
function Scheduler:cron(rule, fn, ...) end

---Adds a cron to the group, as `timer.cron` does.
---@param rule timer.RuleGiven
---@param fn timer.Callback
---@param ... any
---@return timer.Id? id Nil if the rule has ended.
function Group:cron(rule, fn, ...) end

---Sets a hook that runs when a timer becomes due sooner than `next_due` last said.
---@param fn? fun()
---@return fun()? previous
function timer.on_earlier(fn) end

---Sets a hook that runs when a timer becomes due sooner than `next_due` last said.
---@param fn? fun()
---@return fun()? previous
function Scheduler:on_earlier(fn) end

---Makes a group, which holds the timers of one owner.
---@param owner? any
---@param methods? table|userdata Default: the owner.
---@return timer.Group
function timer.group(owner, methods) end

---Makes a group, which holds the timers of one owner.
---@param owner? any
---@param methods? table|userdata Default: the owner.
---@return timer.Group
function Scheduler:group(owner, methods) end

---Makes an inner group that has no key.
---@param owner? any
---@param methods? table|userdata Default: the owner.
---@return timer.Group
function Group:group(owner, methods) end

---Adds a timer with a key, and cancels the timer that had that key.
---@param key timer.Key
---@param ms number
---@param fn timer.Callback
---@param cyclic? boolean|timer.Options
---@param ... any
---@return timer.Id
function Group:set(key, ms, fn, cyclic, ...) end

---Adds a timer for a date with a key, and cancels the timer that had that key.
---@param key timer.Key
---@param t number|string Unix seconds, or a date as text.
---@param fn timer.Callback
---@param ... any
---@return timer.Id
function Group:set_at(key, t, fn, ...) end

---Adds a cron with a key, and cancels the timer that had that key.
---@param key timer.Key
---@param rule timer.RuleGiven
---@param fn timer.Callback
---@param ... any
---@return timer.Id? id Nil if the rule has ended.
function Group:set_cron(key, rule, fn, ...) end

---Returns the id of the timer that has this key, or nil if there is none.
---@param key timer.Key
---@return timer.Id?
function Group:find(key) end

---Cancels the timer that has this key, and returns true if it would have fired again.
---@param key timer.Key
---@return boolean
function Group:cancel(key) end

---Returns the time left of the timer that has this key, or nil if there is none.
---@param key timer.Key
---@return number?
function Group:remaining(key) end

---Describes the timers of the group and its inner groups, soonest first.
---@return timer.Info[]
function Group:list() end

---Sets how fast the group's time runs, and returns the previous rate.
---@param rate? number From 0.001 to 1000.
---@return number previous
function Group:speed(rate) end

---Puts the group inside another group, or at the top.
---@param parent? timer.Group
---@param key? timer.Key
function Group:move(parent, key) end

---Makes a cooldown that runs on the group's time, and has no key.
---@param ms number
---@param charges? integer Default 1.
---@return timer.Cooldown
function Group:cooldown(ms, charges) end

---Changes the period, and the capacity if you give one.
---@param ms number
---@param charges? integer
function Cooldown:set(ms, charges) end

---Returns the wall time at which the running timer was due, or nil outside a callback.
---@return number?
function timer.due() end

---Returns the wall time at which the running timer was due, or nil outside a callback.
---@return number?
function Scheduler:due() end

---Moves an `at` timer to another date, and returns false if it has ended.
---@param id timer.Id|false|nil
---@param t number|string Unix seconds, or a date as text.
---@return boolean
function timer.reset_at(id, t) end

---Moves an `at` timer to another date, and returns false if it has ended.
---@param id timer.Id|false|nil
---@param t number|string Unix seconds, or a date as text.
---@return boolean
function Scheduler:reset_at(id, t) end

---Returns the running task, or nil if there is none.
---@return timer.Task?
function timer.task() end

---Cancels every timer, and frees the timers' memory now.
function Scheduler:close() end

---Returns the group's timers, keyed groups and keyed cooldowns as plain data.
---@param options? timer.SaveOptions
---@return timer.Saved
function Group:save(options) end

---Adds saved timers to the group, and fires those that became due since the save.
---@param saved timer.Saved
---@param options? timer.RestoreOptions
---@return integer fired
---@return boolean caught_up
---@return integer? failed How many callbacks raised, if any did.
function Group:restore(saved, options) end

---Lists the callbacks that have raised in a saved group and its keyed groups, oldest first.
---@param take? boolean Also removes them.
---@return timer.Failure[]
function Group:failures(take) end

---Returns how many callbacks and tasks are blocked, other than the caller's own.
---@return integer
function timer.busy() end

---Returns how many callbacks and tasks are blocked, other than the caller's own.
---@return integer
function Scheduler:busy() end

---Returns how many callbacks and tasks of the group are blocked, other than the caller's own.
---@return integer
function Group:busy() end

---Describes the blocked callbacks and tasks, oldest first.
---@return timer.BlockedRow[]
function timer.blocked() end

---Describes the blocked callbacks and tasks, oldest first.
---@return timer.BlockedRow[]
function Scheduler:blocked() end

---Returns the wall time that game code should use.
---@return number
function timer.when() end

---Returns the wall time that game code should use.
---@return number
function Scheduler:when() end

---Returns the wall time that game code should use, as `timer.when` does for the group's scheduler.
---@return number
function Group:when() end

---Returns the inner group that has this key, and makes it if there is none.
---@param key timer.Key
---@param owner? any
---@param methods? any
---@return timer.Group
---@overload fun(self: timer.Group, key: timer.Key, remove: false): nil
function Group:set_group(key, owner, methods) end

---Returns the cooldown that has this key, and makes it if there is none.
---@param key timer.Key
---@param ms number
---@param charges? integer
---@return timer.Cooldown
---@overload fun(self: timer.Group, key: timer.Key, remove: false): nil
function Group:set_cooldown(key, ms, charges) end

---Describes the timer that has this key, as `timer.info` does.
---@param key timer.Key
---@return timer.Info?
function Group:info(key) end

---Makes the timer that has this key fire `ms` sooner, and returns false if there is none.
---@param key timer.Key
---@param ms number
---@return boolean
function Group:shorten(key, ms) end

---Returns the time until it gains a charge, or nil if it is full.
---@return number?
function Cooldown:next_charge() end

---Returns the module's own scheduler, for code that takes a scheduler.
---@return timer.Scheduler
function timer.default() end

---Returns the one inner group that saves leave out.
---@return timer.Group
function Group:transient() end

---Returns the owner and the group of a timer.
---@param id timer.Id|false|nil
---@return any owner
---@return timer.Group? group
function timer.owner(id) end

---Returns the owner and the group of a timer.
---@param id timer.Id|false|nil
---@return any owner
---@return timer.Group? group
function Scheduler:owner(id) end

---Moves a scheduler of frames on by `n` frames, and triggers in each.
---@param n? integer
---@return integer fired
function timer.step(n) end

---Makes the scheduler count the milliseconds that `fn()` returns, in place of the system's clock.
---@param fn (fun(): number)|false
function timer.clock(fn) end

---Moves a scheduler of frames on by `n` frames, and triggers in each.
---@param n? integer
---@return integer fired
function Scheduler:step(n) end

---Makes the scheduler count the milliseconds that `fn()` returns, in place of the system's clock.
---@param fn (fun(): number)|false
function Scheduler:clock(fn) end

---Returns two new tables, with the keyed groups and the keyed cooldowns that are directly in the
---group.
---@return table<timer.Key, timer.Group> groups
---@return table<timer.Key, timer.Cooldown> cooldowns
function Group:parts() end
