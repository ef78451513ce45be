-- The callbacks that have raised in saved groups. Each may have done half its work, so none runs
-- again by itself. They wait in their group's link, and go with it into a save or to a buyer.
local core = require "timer.core"
local groups = require "timer.groups"
local iterate = require "timer.iterate"
local text = require "timer.text"
local values = require "timer.saving.values"

local MOST_ROWS, LONGEST_ERROR, KEPT_SECONDS = 10000, 1000, 180 * 86400
local NONE, WEAK_KEYS = {}, { __mode = "k" }

---@class timer.KeptFailure
---@field key? timer.Key
---@field method string
---@field arguments? any[] Their count, and then each. No other code has the tables among them.
---@field when number The wall time at which it was first due.
---@field last integer The second in which it last failed. In a restore, that is the present.
---@field count integer
---@field error string Of the last failure.
---@field serial? integer Orders rows with the same `when`.

---In the C module's table, where a reload of this file finds it. An owner that has been counted has
---at most `count` rows; or exactly so many, if there have been no `changes` since.
---@type { serial: integer, changes: integer, counts: table<timer.Group, table> }
local state = core.failures or { serial = 0, changes = 0, counts = setmetatable({}, WEAK_KEYS) }
core.failures = state

local failures = {}

---Text that is the same for equal values, in whatever order their tables give their pairs.
---@param value any
---@return string
local function sign(value)
  if type(value) == "table" then
    local fields = {}
    for key, item in iterate.next, value do
      fields[#fields + 1] = sign(key) .. sign(item)
    end
    table.sort(fields)
    return "{" .. table.concat(fields) .. "}"
  elseif type(value) == "number" then
    local is_integer = core.is_integer(value)
    return (is_integer and "i" or "f") .. core.to_hex(value, is_integer)
  end
  return type(value) == "string" and ("s%d:"):format(#value) .. value or tostring(value)
end

---@param row timer.KeptFailure
---@return string
local function signature(row)
  return sign(row.key) .. sign(row.method) .. sign(row.arguments or { 0 })
end

---Adds a row to those of one group, or to the row that has the same timer. True if it is a new one.
---@param rows table<string, timer.KeptFailure>
---@param row timer.KeptFailure
---@param is_full? boolean No row is to be added.
---@return boolean
function failures.merge(rows, row, is_full)
  local name = signature(row)
  local old = rows[name]
  if old then
    old.count, old.last, old.error = old.count + row.count, math.max(old.last, row.last), row.error
  elseif not is_full then
    state.serial = state.serial + 1
    row.serial = state.serial
    rows[name] = row
  end
  return not (old or is_full)
end

-- The limit

---The outermost group whose save has this one.
---@param group timer.Group
---@return timer.Group
local function owner_of(group)
  local holder = groups.holder(group)
  return holder and core.saving_of(holder) and owner_of(holder) or group
end

---For when rows have gone; or have come to the group that is given. Needs no memory.
---@param gainer? timer.Group
function failures.recount(gainer)
  local owner = gainer and owner_of(gainer)
  if owner and state.counts[owner] then
    state.counts[owner] = nil
  end
  state.changes = state.changes + 1
end

---Counting visits every group, so an old count serves for as long as it is under the limit.
---@param owner timer.Group
---@return { count: integer, changes: integer }
local function count_rows(owner)
  local counted = state.counts[owner]
  if not counted or counted.count >= MOST_ROWS and counted.changes ~= state.changes then
    counted = { count = 0, changes = state.changes }
    groups.search(owner, function(link)
      for _ in iterate.pairs(link.failures or NONE) do
        counted.count = counted.count + 1
      end
    end)
    state.counts[owner] = counted
  end
  return counted
end

-- Keeping

---Cuts the text between two characters.
---@param err any
---@return string
local function shorten(err)
  local whole, length = text.of_error(err), LONGEST_ERROR
  while length > LONGEST_ERROR - 3 and whole:find("^[\128-\191]", length + 1) do
    length = length - 1
  end
  return whole:sub(1, length)
end

---The callback may have put something in its arguments that no save can keep. That is left out.
---It may also have removed its own group. The group that had that one then gets the row.
---@param when number
---@param is_packed boolean One value holds the arguments.
---@param err any
---@param _ string? Its traceback.
---@param name string
---@param key timer.Key?
---@param group timer.Group
---@param method string? Default: the name.
---@param ... any
function failures.keep(when, is_packed, err, _, name, key, group, method, ...)
  local packed = is_packed and ... or { select("#", ...), ... }
  local row = {
    key = key,
    method = method or name,
    arguments = packed[1] > 0 and core.copy_arguments(packed, true) or nil,
    when = when,
    last = math.floor(core.today(group)),
    count = 1,
    error = shorten(err),
  }
  while core.saving_of(group) == "left out" do
    group = core.parent_of(group)
  end
  local link, counted = core.link_of(group, true), count_rows(owner_of(group))
  local rows = link.failures or {}
  if failures.merge(rows, row, counted.count >= MOST_ROWS) then
    link.failures, counted.count = rows, counted.count + 1
  end
end

-- Listing

---@alias timer.PlacedFailure { row: timer.KeptFailure, parent: integer, key: timer.Key? }

---@param one timer.PlacedFailure
---@param other timer.PlacedFailure
---@return boolean
local function is_older(one, other)
  if one.row.when ~= other.row.when then
    return one.row.when < other.row.when
  end
  return one.row.serial < other.row.serial
end

---The rows of these groups, oldest first, each with the position of its group.
---@param walked timer.Walked[]
---@param saved_at? integer The second of a save, which leaves out the old ones.
---@return timer.PlacedFailure[]
function failures.gather(walked, saved_at)
  local found, earliest = {}, saved_at and saved_at - KEPT_SECONDS or 0
  for position, group in ipairs(walked) do
    for _, row in iterate.pairs(group.link.failures or NONE) do
      found[#found + 1] = row.last >= earliest and { row = row, parent = position, key = row.key }
        or nil
    end
  end
  table.sort(found, is_older)
  return found
end

---Gives a group other rows, or none. Needs no memory, unless its link has never had the field.
---@param group timer.Group
---@param link timer.Link
---@param rows table<string, timer.KeptFailure>?
function failures.replace(group, link, rows)
  if rows or link.failures then
    link.failures = rows or false
    failures.recount(rows and group)
  end
end

---@param top timer.Group
---@param takes? boolean
---@return timer.Failure[]
function failures.list(top, takes)
  local walked, list = groups.walk(top), {}
  for position, placed in ipairs(failures.gather(walked)) do
    local row = placed.row
    list[position] = {
      group = walked[placed.parent].object,
      key = row.key,
      method = row.method,
      arguments = values.to_list(row.arguments and core.copy_arguments(row.arguments)),
      when = row.when,
      count = row.count,
      error = row.error,
    }
  end
  for _, group in ipairs(takes and walked or NONE) do
    failures.replace(group.object, group.link, nil)
  end
  return list
end

return failures
