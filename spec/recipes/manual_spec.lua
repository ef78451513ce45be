local calendar = require "timer.calendar"
local manual = require "spec.support.manual"
local process = require "spec.support.process"
local support = require "spec.support"
local timer = require "timer"

local function one_line(text) return (text:gsub("%s+", " "):gsub(" $", "")) end

-- Runs the code, which must print what its `-->` comments say.
local function check_example(code)
  local expected = {}
  for result in code:gmatch "%-%-> ([^\n]*)" do
    expected[#expected + 1] = result
  end
  assert.is_true(#expected > 0)
  assert.equal(
    table.concat(expected, " "),
    one_line(process.check(process.LUA .. " -e " .. process.quote(" " .. code)))
  )
end

describe("the reference", function()
  local page, sections = manual.text "docs/api.md", {}
  for name, text in (page:gsub("\n#", "\1\n#") .. "\1"):gmatch "\n### (%S+)\n(.-)\1" do
    sections[name] = text
    it("has a working example of " .. name .. " #process", function()
      assert.truthy(text:find("\n**Errors:** ", 1, true))
      check_example(manual.code "docs/api.md" .. text:match "```lua\n(.-)```")
    end)
  end

  it(
    "has a heading for each public function and no other, with the sentence of its annotation",
    function()
      local types, seen, annotated = manual.text "lua/timer/types.lua", {}, 0
      local function methods(object) return debug.getmetatable(object).__index end
      for _, class in ipairs {
        { timer, "timer.", "timer." },
        { methods(timer.new()), "timer.", "Scheduler:" },
        { methods(timer.group()), "g:", "Group:" },
        { methods(timer.cooldown(1)), "cd:", "Cooldown:" },
        { methods(timer.spawn(support.nothing)), "task:", "Task:" },
        { methods(calendar.rule "05:00"), "rule:" },
        { calendar, "calendar." },
      } do
        for name in pairs(class[1]) do
          local heading = name == "close" and "s:close" or class[2] .. name
          seen[heading] = assert(sections[heading], heading)
          if class[3] then
            local before = types:sub(
              1,
              (assert(types:find("\nfunction " .. class[3] .. name .. "(", 1, true), name))
            )
            local sentence = before:match ".*\n\n(.*)":gsub("%-%-%-@.*", ""):gsub("%-%-%-", "")
            support.contains(one_line(sections[heading]), one_line(sentence))
            annotated = annotated + 1
          end
        end
      end
      assert.same(sections, seen)
      assert.equal(annotated, select(2, types:gsub("\nfunction ", "")))
    end
  )
end)

describe("the manual #process", function()
  local function pages() return process.check("ls *.md docs/*.md"):gmatch "%S+" end

  it("prints what it says in every other example that shows a result", function()
    for page in pages() do
      local text = (page == "docs/api.md" or page == "docs/tutorial.md") and "" or manual.text(page)
      for code in text:gmatch "```lua\n(.-)```" do
        local _ = code:find "%-%->" and check_example(code)
      end
    end
  end)

  it(
    "reads and refuses the forms in its tables of dates, durations and times of day #once",
    function()
      local count = 0
      for heading, read in pairs {
        date = calendar.time,
        duration = calendar.duration,
        rule = calendar.rule,
      } do
        local section =
          manual.text("docs/calendar.md"):match("## How do I write a " .. heading .. "%?(.-)\n## ")
        for form, examples in section:gmatch "\n| ([^|]*) | ([^|]*) |" do
          for text in examples:gmatch "`(.-)`" do
            assert.equal(not form:find "^Refused", (pcall(read, text)), text)
            count = count + 1
          end
        end
      end
      assert.is_true(count > 60)
    end
  )

  it("quotes only error messages that the source has #once", function()
    local source = process
      .check("cat csrc/binding/*/*.[ch] lua/timer/*.lua lua/timer/*/*.lua")
      :gsub('"%s*%.?%.?%s*"', "")
    for message in manual.text("docs/errors.md"):gmatch "\n| `(.-)` |" do
      assert(source:find(message, 1, true), message)
    end
  end)

  it("has the words of the errors for a bad argument and for a damaged save", function()
    local page, s, owner = manual.text "docs/errors.md", support.scheduler(), { hit = print }
    local group = s:group(owner)
    local function check(words, ...)
      support.contains(select(2, pcall(...)), words)
      support.contains(page, "`" .. words .. "`")
    end
    group:add(100, "hit", false, { target = s:group() })
    check("cannot save: argument #1 of method 'hit' would be lost", group.save, group)
    check("#1.target", group.save, group)
    group:clear()
    local saved = group:save()
    saved.count = 1
    check("damaged data", group.restore, group, saved)
  end)

  it("has no table cell of more than 25 words #once", function()
    for page in pages() do
      for row in manual.text(page):gmatch "\n(|[^\n]*)" do
        for cell in row:gsub("`.-`", "code"):gmatch "[^|]+" do
          assert(select(2, cell:gsub("%S+", "")) <= 25, page .. ":" .. cell)
        end
      end
    end
  end)

  it("has no link that leads nowhere #once", function()
    for page in pages() do
      local prose = manual.text(page):gsub("`[^`\n]*`", "")
      for path, anchor in prose:gmatch "%]%(([^)#]*)#?([^)]*)%)" do
        local target = path == "" and page or page:match "^(.-)[^/]*$" .. path
        assert(io.open(target)):close()
        local headings = anchor ~= ""
          and manual.text(target):lower():gsub(" ", "-"):gsub("[.:?',`]", "")
        assert(
          not headings or headings:find("#-" .. anchor .. "\n", 1, true),
          target .. "#" .. anchor
        )
      end
    end
  end)
end)
