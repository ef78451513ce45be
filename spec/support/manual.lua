-- The code in the manual, for specs to run.
local manual = {}

function manual.text(path)
  local file = assert(io.open(path))
  local text = file:read "*a"
  file:close()
  return text
end

-- The first Lua block of a page, or the first after one of its headings.
function manual.code(path, heading)
  local text = manual.text(path)
  local start = heading and assert(text:find("# " .. heading .. "\n", 1, true), heading)
  return assert(text:match("```lua\n(.-)```", start))
end

function manual.run(source, globals, name)
  if setfenv then
    setfenv(assert(loadstring(source, name)), globals)()
  else
    assert(load(source, name, "t", globals))()
  end
end

-- Runs a recipe with `timer` standing for `scheduler`, and returns the globals that it defines.
-- Given the globals of other recipes, it adds to those. The default page is that of the recipes.
function manual.recipe(heading, scheduler, globals, page)
  local timer = setmetatable({}, {
    __index = function(_, name)
      local method = scheduler[name]
      return method and function(...) return method(scheduler, ...) end or require("timer")[name]
    end,
  })
  globals = globals
    or setmetatable({ timer = timer, Player = {}, Storm = {}, World = {} }, { __index = _G })
  manual.run(manual.code(page or "docs/recipes.md", heading), globals, heading)
  return globals
end

return manual
