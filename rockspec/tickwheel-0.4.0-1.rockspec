rockspec_format = "3.0"
package = "tickwheel"
version = "0.4.0-1"

-- The source is the checkout, so run `luarocks make` or `luarocks build` at its top. `make rock`
-- writes a copy of this file with a git URL, which works from anywhere: this checkout's, or URL=... .
source = { url = "file://csrc/one_module.c", dir = ".." }

description = {
  summary = "Exact, fast timers for Lua game servers",
  detailed = 'A hierarchical timing wheel in C, loaded with require "timer".',
  license = "MIT",
}

dependencies = { "lua >= 5.1, ~= 5.2, < 5.6" }

build = {
  type = "builtin",
  copy_directories = { "docs" },
  modules = {
    ["tickwheel"] = "lua/tickwheel.lua",
    ["timer.adapter"] = "lua/timer/adapter.lua",
    ["timer.alarm"] = "lua/timer/alarm.lua",
    ["timer.arguments"] = "lua/timer/arguments.lua",
    ["timer.attachments"] = "lua/timer/attachments.lua",
    ["timer.blocking"] = "lua/timer/blocking.lua",
    ["timer.busy"] = "lua/timer/busy.lua",
    ["timer.calendar"] = "lua/timer/calendar.lua",
    ["timer.calendar.civil"] = "lua/timer/calendar/civil.lua",
    ["timer.calendar.daily"] = "lua/timer/calendar/daily.lua",
    ["timer.calendar.database"] = "lua/timer/calendar/database.lua",
    ["timer.calendar.dates"] = "lua/timer/calendar/dates.lua",
    ["timer.calendar.dialects"] = "lua/timer/calendar/dialects.lua",
    ["timer.calendar.durations"] = "lua/timer/calendar/durations.lua",
    ["timer.calendar.options"] = "lua/timer/calendar/options.lua",
    ["timer.calendar.parse"] = "lua/timer/calendar/parse.lua",
    ["timer.calendar.rules"] = "lua/timer/calendar/rules.lua",
    ["timer.calendar.scanner"] = "lua/timer/calendar/scanner.lua",
    ["timer.calendar.search"] = "lua/timer/calendar/search.lua",
    ["timer.calendar.times"] = "lua/timer/calendar/times.lua",
    ["timer.calendar.tzif"] = "lua/timer/calendar/tzif.lua",
    ["timer.calendar.words"] = "lua/timer/calendar/words.lua",
    ["timer.calendar.zone"] = "lua/timer/calendar/zone.lua",
    ["timer.cqueues"] = "lua/timer/cqueues.lua",
    ["timer.cron"] = "lua/timer/cron.lua",
    ["timer.depth"] = "lua/timer/depth.lua",
    ["timer.groups"] = "lua/timer/groups.lua",
    ["timer.host"] = "lua/timer/host.lua",
    ["timer.init"] = "lua/timer/init.lua",
    ["timer.iterate"] = "lua/timer/iterate.lua",
    ["timer.limits"] = "lua/timer/limits.lua",
    ["timer.luv"] = "lua/timer/luv.lua",
    ["timer.moving"] = "lua/timer/moving.lua",
    ["timer.nginx"] = "lua/timer/nginx.lua",
    ["timer.nginx.coroutines"] = "lua/timer/nginx/coroutines.lua",
    ["timer.nginx.driver"] = "lua/timer/nginx/driver.lua",
    ["timer.nginx.exit"] = "lua/timer/nginx/exit.lua",
    ["timer.nginx.guards"] = "lua/timer/nginx/guards.lua",
    ["timer.nginx.intercept"] = "lua/timer/nginx/intercept.lua",
    ["timer.nginx.orphans"] = "lua/timer/nginx/orphans.lua",
    ["timer.options"] = "lua/timer/options.lua",
    ["timer.owners"] = "lua/timer/owners.lua",
    ["timer.parts"] = "lua/timer/parts.lua",
    ["timer.report"] = "lua/timer/report.lua",
    ["timer.rows"] = "lua/timer/rows.lua",
    ["timer.saving.crons"] = "lua/timer/saving/crons.lua",
    ["timer.saving.entries"] = "lua/timer/saving/entries.lua",
    ["timer.saving.failures"] = "lua/timer/saving/failures.lua",
    ["timer.saving.fields"] = "lua/timer/saving/fields.lua",
    ["timer.saving.fill"] = "lua/timer/saving/fill.lua",
    ["timer.saving.joining"] = "lua/timer/saving/joining.lua",
    ["timer.saving.losses"] = "lua/timer/saving/losses.lua",
    ["timer.saving.migrate"] = "lua/timer/saving/migrate.lua",
    ["timer.saving.read"] = "lua/timer/saving/read.lua",
    ["timer.saving.records"] = "lua/timer/saving/records.lua",
    ["timer.saving.restore"] = "lua/timer/saving/restore.lua",
    ["timer.saving.save"] = "lua/timer/saving/save.lua",
    ["timer.saving.snapshot"] = "lua/timer/saving/snapshot.lua",
    ["timer.saving.values"] = "lua/timer/saving/values.lua",
    ["timer.skynet"] = "lua/timer/skynet.lua",
    ["timer.text"] = "lua/timer/text.lua",
    ["timer.types"] = "lua/timer/types.lua",
    ["timer.unkeyed"] = "lua/timer/unkeyed.lua",
    ["timer.core"] = "csrc/one_module.c",
  },
}

test = { type = "command", command = "make test AUTO_INSTALL=0" }
