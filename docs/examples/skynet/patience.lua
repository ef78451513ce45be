-- Waiting with a limit, so that one player or node cannot hold up the others for ever.
local cluster = require "skynet.cluster"
local skynet = require "skynet"

local patience = {}

-- Waits until `condition()` holds. False if that takes too long.
function patience.wait_until(condition)
  local give_up = skynet.now() + tonumber(skynet.getenv "patience_seconds") * 100
  while not condition() do
    if skynet.now() >= give_up then
      return false
    end
    skynet.sleep(1)
  end
  return true
end

-- Calls another node's server. False if that fails, or does not answer in time.
function patience.ask_node(node, ...)
  local has_answered
  skynet.fork(function(...) has_answered = pcall(cluster.call, node, "@server", ...) end, ...)
  return patience.wait_until(function() return has_answered ~= nil end) and has_answered
end

return patience
