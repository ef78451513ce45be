-- Runs the manual's snippet, with this service as its database. Prints what that is asked.
local manual = require "spec.support.manual"
local skynet = require "skynet.manager"
local timer = require "timer"

skynet.dispatch("lua", function(_, _, command)
  print(command, timer.busy())
  skynet.abort()
end)
local globals = { skynet = skynet, timer = timer, require = require, database = skynet.self() }
manual.run(manual.code("docs/hosts.md", "skynet"), globals, "snippet")
skynet.timeout(1, function() timer.skip(5000) end)
