local process = require "spec.support.process"
local support = require "spec.support"

local QUICKLY = " CFLAGS=-fPIC" -- one build with the optimizer is enough

describe("the rock #install #process", function()
  local folder, source
  local function inside(place, command)
    return process.check(("unset LUA_PATH LUA_CPATH; cd %s && %s"):format(place, command))
  end

  local function luarocks(tree)
    return ("luarocks --lua-version 5.4 --tree %s/%s "):format(folder, tree)
  end

  local function runs_a_timer(tree)
    local script = [[local timer = require "timer"
      timer.add(1, io.write, false, package.searchpath("timer.core", package.cpath))
      timer.run()]]
    local command = 'eval "$(%s path)" && lua5.4 -e %s'
    local output = inside("/", command:format(luarocks(tree), process.quote(script)))
    assert.equal(("%s/%s/lib/lua/5.4/timer/core.so"):format(folder, tree), output)
    return output
  end

  -- LuaRocks builds in the tree that it is given, so it gets a copy.
  setup(function()
    folder = process.temporary_folder()
    source = folder .. "/source"
    process.check(
      ("mkdir %s && cp -R csrc lua rockspec docs Makefile LICENSE README.md %s"):format(
        source,
        source
      )
    )
    inside(
      source,
      "git init -q && git add . && git -c user.name=spec -c user.email= commit -qm copy"
    )
  end)
  teardown(function() process.check("rm -rf " .. folder) end)

  it("installs from a packed rock", function()
    inside(source, "make rock")
    inside(folder, luarocks "packed" .. "install source/build/*.src.rock" .. QUICKLY)
    runs_a_timer "packed"
  end)

  it("installs from a local git URL", function()
    inside(source, "rockspec/pack build")
    support.contains(inside(source, "cat build/*.rockspec"), "git+file://" .. source)
    inside(folder, luarocks "cloned" .. "build source/build/*.rockspec" .. QUICKLY)
    runs_a_timer "cloned"
  end)

  it("has a core that installs as a static library, with its header", function()
    inside(source, "make -s -j2 install-core CFLAGS=-O0 PREFIX=" .. folder)
    local output =
      inside(folder, "c++ source/docs/examples/spawner.cpp -Iinclude -Llib -ltickwheel && ./a.out")
    support.contains(output, "orc 3")
  end)

  it("installs by luarocks make, with every Lua file, and exports only luaopen", function()
    inside(source, luarocks "made" .. "make")
    local library = runs_a_timer "made"
    inside(folder, "diff -r source/lua made/share/lua/5.4")
    local exports = process.check("nm -D --defined-only --format=just-symbols " .. library)
    assert.equal("luaopen_timer_core\n", exports)
  end)
end)

describe("the package check #process", function()
  it("only says what is missing when told not to install", function()
    local output, status = process.run "AUTO_INSTALL=0 LUA=no-such-lua .ci/need lua5.4 gcc"
    assert.equal(1, status)
    support.contains(output, "Missing: lua5.4\nInstall them")
  end)
end)
