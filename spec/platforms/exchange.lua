-- Usage: exchange.lua write FILE, or exchange.lua read FILE.
-- Passes saves between two machines: one writes them, and the other checks that they are whole.
local cjson = require "cjson"
local round_trip = require "spec.support.round_trip"

local file <close> = assert(io.open(arg[2], arg[1] == "write" and "wb" or "rb"))
round_trip(function(saved)
  if arg[1] == "write" then
    file:write(cjson.encode(saved), "\n")
    return saved
  end
  return cjson.decode(file:read "l")
end)
