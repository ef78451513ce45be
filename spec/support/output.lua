-- busted's plain output, and a closing line that CI systems can count.
return function(options)
  local handler = require "busted.outputHandlers.plainTerminal"(options)
  require("busted").subscribe({ "exit" }, function()
    local failed = handler.failuresCount + handler.errorsCount
    local line = "%d passed, %d failed, %d skipped"
    print(line:format(handler.successesCount, failed, handler.pendingsCount))
    return nil, true
  end)
  return handler
end
