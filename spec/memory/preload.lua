-- Compiles the Lua files that `require "timer"` loads, without running them.
local function preload(name)
  local path = not package.preload[name] and package.searchpath(name, package.path)
  if path then
    package.preload[name] = assert(loadfile(path))
    for line in io.lines(path) do
      local other = line:match 'require "(timer[%w.]*)"$'
      if other then
        preload(other)
      end
    end
  end
end

preload "timer"
