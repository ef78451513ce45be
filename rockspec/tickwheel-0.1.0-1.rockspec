rockspec_format = "3.0"
package = "tickwheel"
version = "0.1.0-1"

-- `luarocks make` builds the checkout and ignores this. `make rock` writes a copy of this file
-- with the checkout's own URL.
source = { url = "git+file://." }

description = {
  summary = "Exact, fast timers for Lua game servers",
  detailed = 'A hierarchical timing wheel in C, loaded with require "timer".',
  license = "MIT",
}

dependencies = { "lua >= 5.1, < 5.6" }

build = {
  type = "builtin",
  copy_directories = { "docs" },
  modules = {
    ["tickwheel"] = "lua/tickwheel.lua",
    ["timer.adapter"] = "lua/timer/adapter.lua",
    ["timer.arguments"] = "lua/timer/arguments.lua",
    ["timer.calendar"] = "lua/timer/calendar.lua",
    ["timer.calendar.civil"] = "lua/timer/calendar/civil.lua",
    ["timer.calendar.parse"] = "lua/timer/calendar/parse.lua",
    ["timer.calendar.rules"] = "lua/timer/calendar/rules.lua",
    ["timer.calendar.zone"] = "lua/timer/calendar/zone.lua",
    ["timer.compat"] = "lua/timer/compat.lua",
    ["timer.cron"] = "lua/timer/cron.lua",
    ["timer.init"] = "lua/timer/init.lua",
    ["timer.luv"] = "lua/timer/luv.lua",
    ["timer.report"] = "lua/timer/report.lua",
    ["timer.skynet"] = "lua/timer/skynet.lua",
    ["timer.task"] = "lua/timer/task.lua",
    ["timer.types"] = "lua/timer/types.lua",
    ["timer.core"] = {
      "csrc/binding/arguments.c",
      "csrc/binding/calendar.c",
      "csrc/binding/cancel.c",
      "csrc/binding/clock.c",
      "csrc/binding/cooldown.c",
      "csrc/binding/dispatch.c",
      "csrc/binding/errors.c",
      "csrc/binding/group.c",
      "csrc/binding/helpers.c",
      "csrc/binding/inspect.c",
      "csrc/binding/lifecycle.c",
      "csrc/binding/module.c",
      "csrc/binding/options.c",
      "csrc/binding/profile.c",
      "csrc/binding/scheduler.c",
      "csrc/binding/store.c",
      "csrc/binding/time.c",
      "csrc/binding/timers.c",
      "csrc/binding/trigger.c",
      "csrc/binding/wakeup.c",
      "csrc/core/bucket.c",
      "csrc/core/cooldown.c",
      "csrc/core/dates.c",
      "csrc/core/group.c",
      "csrc/core/heap.c",
      "csrc/core/inspect.c",
      "csrc/core/list.c",
      "csrc/core/pause.c",
      "csrc/core/pool.c",
      "csrc/core/round.c",
      "csrc/core/scheduler.c",
      "csrc/core/timers.c",
      "csrc/core/wheel.c",
      "csrc/os/system.c",
    },
  },
}

test = { type = "command", command = "make test" }
