-- Usage: manual-code.lua FOLDER. Writes the manual's programs there, for the type checker.
local manual = require "spec.support.manual"
local process = require "spec.support.process"

local function write(name, code) process.write(arg[1] .. "/" .. name .. ".lua", code) end

-- A page's first block comes before the others, and each of those has a scope of its own.
for _, page in ipairs { "README", "docs/api" } do
  local blocks = {}
  for code in manual.text(page .. ".md"):gmatch "```lua\n(.-)```" do
    blocks[#blocks + 1] = blocks[1] and "do\n" .. code .. "end\n" or code
  end
  write(page:match "%w+$", table.concat(blocks))
end

local files = {}
for name, code in manual.text("docs/tutorial.md"):gmatch "```lua\n%-%- (%a+)%.lua\n(.-)```" do
  files[name] = (files[name] or "") .. code
  write(name, files[name])
end

local recipes = { 'local timer = require "timer"\nlocal Player, Storm, World = {}, {}, {}\n' }
for code in
  manual.text("docs/recipes.md"):gsub("## Testing game code.*", ""):gmatch "```lua\n(.-)```"
do
  recipes[#recipes + 1] = code
end
write("recipes", table.concat(recipes))

local deploying = { recipes[1], "function new_player(...) return ... end\n" }
for code in manual.text("docs/deploying.md"):gmatch "```lua\n(.-)```" do
  deploying[#deploying + 1] = code
end
write("deploying", table.concat(deploying) .. manual.code("docs/saving.md", "How do I autosave?"))
write("rollback", manual.text "docs/examples/rollback.lua")
