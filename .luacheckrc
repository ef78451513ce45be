std = "max"
max_line_length = 100
include_files = { "lua/**/*.lua", "spec/**/*.lua", "docs/**/*.lua", "tools/**/*.lua", "rockspec/*.rockspec" }
files["spec"] = { std = "+busted" }
files["lua/timer/types.lua"] = { unused = false, unused_args = false, max_line_length = 140 }
files["lua/timer/nginx.lua"] = { globals = { "ngx" } }
files["lua/timer/nginx"] = { globals = { "ngx", "coroutine" } }
files["spec/hosts/nginx"] = { globals = { "ngx" }, max_line_length = 150 }
files["spec/hosts/minetest/mod.lua"] = { read_globals = { "minetest", "timer" } }
files["spec/saving/migrate_spec.lua"] = { max_line_length = 120 }
files["spec/memory"] = { read_globals = { "host" } }
files["spec/fuzz"] = { read_globals = { "host" } }
files["tools/faults/list.lua"] = { max_line_length = 170 }
