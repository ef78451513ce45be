-- The library's loops say `in iterate.pairs(t)` or `in iterate.next, t`, and never the plain names.
--
-- LuaJIT compiles a loop in a special way if its iterator is a variable that is named `pairs` or
-- `next`. In its versions from September 2021 to September 2022, such a loop may end early when the
-- collector runs, and a save would silently lack a group. Debian 12 has one of those versions.
return { pairs = pairs, next = next }
