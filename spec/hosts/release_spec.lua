local manual = require "spec.support.manual"
local process = require "spec.support.process"
local support = require "spec.support"

describe("the release #process #once", function()
  local header = manual.text "csrc/core/tickwheel.h"
  local version = header:match '#define TW_VERSION "(.-)"'

  it("has the same number in the header's text and in its parts", function()
    local parts = { header:match "MAJOR (%d+)\n.-MINOR (%d+)\n.-PATCH (%d+)\n" }
    assert.equal(version, table.concat(parts, "."))
  end)

  it("has one rockspec, with that number in its name and its text", function()
    local name = ("rockspec/tickwheel-%s-1.rockspec"):format(version)
    assert.equal(name .. "\n", process.check "ls rockspec/*.rockspec")
    support.contains(manual.text(name), ('\nversion = "%s-1"\n'):format(version))
  end)

  it(
    "is the changelog's first release",
    function() assert.equal(version, manual.text("CHANGELOG.md"):match "\n## (%d%S*)") end
  )

  it("has that number in CMake", function()
    local folder = process.temporary_folder()
    finally(function() process.check("rm -rf " .. folder) end)
    process.check("cmake -S csrc -DTICKWHEEL_WITH_LUA=OFF -B " .. folder)
    local cache = manual.text(folder .. "/CMakeCache.txt")
    assert.equal(version, cache:match "\nCMAKE_PROJECT_VERSION:%u+=(%S+)")
  end)
end)
