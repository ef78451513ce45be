# The targets that run the module in real hosts and databases. The Makefile includes this file.

NEEDS_postgresql := $(NEEDS_demo-city) lua-sql-postgres
NEEDS_nginx := $(NEEDS_versions) libssl3 libpcre2-8-0
NEEDS_tarantool := $(NEEDS_versions) libcurl3-gnutls libgomp1 libicu72 libreadline8 libssl3 \
  libunwind8 libyaml-0-2 libzstd1
NEEDS_minetest := $(NEEDS_tarantool) libgmp10 libjsoncpp25 libncursesw6 libpq5 libsqlite3-0
NEEDS_love := $(NEEDS_versions) love

# Debian's nginx is unpacked, not installed, so that apt starts no service.
NGINX_ROOT ?= $(CURDIR)/build/nginx

nginx: deps-nginx ## checks the adapter in nginx; with CHECK=reload, only some checks
	@.ci/unpack $(NGINX_ROOT) nginx libnginx-mod-http-ndk libnginx-mod-http-lua lua-resty-core \
	  lua-resty-lrucache libluajit2-5.1-2 libpcre3
	@$(MAKE) -s all LUA=luajit
	$(LUA) spec/hosts/nginx/main.lua $(NGINX_ROOT) '$(CHECK)'

TARANTOOL_ROOT ?= $(CURDIR)/build/tarantool

tarantool: deps-tarantool ## runs timers among Tarantool's fibers
	@.ci/unpack $(TARANTOOL_ROOT) tarantool
	@$(MAKE) -s all LUA=luajit
	LUA_CPATH='build/luajit/?.so' timeout 60 $(TARANTOOL_ROOT)/usr/bin/tarantool spec/hosts/tarantool/main.lua

MINETEST_ROOT ?= $(CURDIR)/build/minetest

minetest: deps-minetest ## runs a mod on Minetest's server
	@.ci/unpack $(MINETEST_ROOT) minetest-server minetest-data libleveldb1d libsnappy1v5 libspatialindex6
	@$(MAKE) -s single
	$(LUA) spec/hosts/minetest/main.lua $(MINETEST_ROOT)

love: deps-love ## runs a game in LÖVE
	@$(MAKE) -s all LUA=luajit
	$(LUA) spec/hosts/love/main.lua

POSTGRESQL_BIN ?= $(shell pg_config --bindir)

postgresql: deps-postgresql all ## runs the cities on the PostgreSQL in POSTGRESQL_BIN
	LUA=$(LUA) $(LUA) spec/recipes/postgresql/main.lua $(POSTGRESQL_BIN)

bench-city: deps-postgresql all ## measures the city worker on both databases
	@LUA=$(LUA) $(LUA) tools/bench/cities.lua $(POSTGRESQL_BIN)
