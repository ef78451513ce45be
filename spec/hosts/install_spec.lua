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
      ("mkdir %s && cp -R csrc lua rockspec docs tools Makefile LICENSE README.md %s"):format(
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

  it("names a public URL and the release's tag, for an upload", function()
    inside(source, "rm -rf build; make rock URL=https://example.org/tickwheel.git")
    support.contains(
      inside(source, "cat build/*.rockspec"),
      ("url = [[git+https://example.org/tickwheel.git]], tag = [[v%s]]"):format(
        inside(source, "ls rockspec"):match "tickwheel%-(.-)%-"
      )
    )
    support.contains(
      process.run("cd " .. source .. " && make rock URL=../here"),
      "not a public git URL"
    )
  end)

  it("loads as a single file into a sandbox that has no require", function()
    inside(
      source,
      "make -s single && cc -shared -fPIC $(pkg-config --cflags lua5.4) build/single/*.c -o one.so"
    )
    local script = [[local loadlib = package.loadlib
      package, require = { path = "" }, error
      local timer = loadlib("./one.so", "luaopen_tickwheel")()
      local group = timer.group { note = print }
      group:cron("TZ=UTC @daily", "note")
      io.write(group:save().timers[1].rule)]]
    assert.equal("TZ=UTC @daily", inside(source, "lua5.4 -e " .. process.quote(script)))
  end)

  it("has a core that installs as a static library, with its header", function()
    inside(source, "make -s -j2 install-core CFLAGS=-O0 PREFIX=" .. folder)
    local output =
      inside(folder, "c++ source/docs/examples/spawner.cpp -Iinclude -Llib -ltickwheel && ./a.out")
    support.contains(output, "orc 3")
  end)

  it("has a core that pkg-config finds, whose shared library exports just its headers", function()
    inside(source, "make -s -j2 install-core CFLAGS=-O0 PREFIX=" .. folder)
    local flags = "$(PKG_CONFIG_PATH=lib/pkgconfig pkg-config --cflags --libs tickwheel-shared)"
    local build = "c++ source/docs/examples/spawner.cpp "
      .. flags
      .. " && export LD_LIBRARY_PATH=lib"
    support.contains(inside(folder, build .. " && ldd a.out | grep tickwheel && ./a.out"), "orc 3")
    assert.equal(
      inside(folder, [[grep -h ^TW_API include/* | grep -oE 'tw_\w+[(;]' | tr -d '(;' | sort]]),
      inside(folder, "nm -D --defined-only --format=just-symbols lib/libtickwheel.so.* | sort")
    )
  end)

  it("installs by luarocks build, from the checkout's own rockspec", function()
    inside(source, luarocks "built" .. "build rockspec/*.rockspec" .. QUICKLY)
    runs_a_timer "built"
  end)

  it("refuses what cannot work, and says why", function()
    local function failure(command)
      local output, status = process.run(("cd %s && %s"):format(source, command))
      assert.is_true(status ~= 0)
      return output
    end
    local compile = "cc -fsyntax-only csrc/one_module.c "
    support.contains(failure(compile .. "-std=gnu89 $(pkg-config --cflags lua5.4)"), "add -std=c11")
    inside(folder, "mkdir small && cp $(pkg-config --variable=includedir lua5.4)/lua5.4/*.h small")
    inside(folder, "sed -i 's/define LUA_32BITS.*/define LUA_32BITS 1/' small/luaconf.h")
    support.contains(failure(compile .. "-I../small"), "needs a Lua with 64-bit numbers")
    inside(folder, "sed -i 's/define LUA_VERSION_NUM.*/define LUA_VERSION_NUM 502/' small/lua.h")
    support.contains(failure(compile .. "-I../small"), "does not support Lua 5.2")
  end)

  it(
    "compiles where lua_resetthread has two arguments, and where no float type is named",
    function()
      inside(folder, "mkdir odd && cp $(pkg-config --variable=includedir lua5.4)/lua5.4/*.h odd")
      inside(folder, "sed -i 's/(lua_resetthread) (lua_State .L/&, lua_State *from/' odd/lua.h")
      inside(folder, [[printf '#undef LUA_FLOAT_TYPE\n#undef LUA_FLOAT_FLOAT\n' >>odd/lua.h]])
      support.contains(inside(folder, "grep lua_resetthread odd/lua.h"), "*from")
      assert.equal("", inside(source, "cc -fsyntax-only -Wall -I../odd csrc/one_module.c"))
    end
  )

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
