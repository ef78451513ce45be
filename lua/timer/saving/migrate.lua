-- The option `migrate` of a restore. It shows the game each entry of a plan, and edits the plan.
-- timer/saving/entries.lua knows the kinds of entry. Nothing here changes the save or the group.
local core = require "timer.core"
local entries = require "timer.saving.entries"
local fields = require "timer.saving.fields"
local iterate = require "timer.iterate"
local text = require "timer.text"

local quote = text.quote

---@class timer.Migration
---@field reader timer.Reader
---@field top timer.Group
---@field change function The game's.
---@field paths table<timer.PlannedGroup, timer.Key[]> Of the groups that are kept.
---@field name? string Of the present entry, as it was saved.
---@field refuse fun(self: timer.Migration, problem: string): any
---@field scratch? timer.Group See timer/saving/entries.lua.

---@param migration timer.Migration
---@param problem string
---@return any never
local function refuse(migration, problem)
  migration.reader.is_migrations = true
  return fields.refuse(migration.reader, ("cannot migrate %s: %s"):format(migration.name, problem))
end

---@param list table
---@return table
local function copy_of(list)
  local copy = {}
  for key, value in iterate.pairs(list) do
    copy[key] = value
  end
  return copy
end

---@param migration timer.Migration
---@param entry table
---@return boolean is_kept
local function ask_game(migration, entry)
  local ok, result = core.call_guarded(migration.change, entry)
  if not ok and (type(result) ~= "string" or result == "not enough memory") then
    error(result, 0)
  end
  return ok and result ~= false or not ok and migration:refuse(result)
end

---@param migration timer.Migration
---@param entry table
---@param shown table
---@param form timer.EntryForm
local function check_fields(migration, entry, shown, form)
  local path = entry.path
  local is_same_path = type(path) == "table" and #path == #shown.path
  for position, key in ipairs(shown.path) do
    is_same_path = is_same_path and path[position] == key
  end
  if entry.kind ~= shown.kind or not is_same_path then
    migration:refuse "'kind' and 'path' cannot be changed"
  end
  for field in iterate.next, entry do
    if not form.fields[field] and field ~= "kind" and field ~= "path" then
      migration:refuse(("unknown field %s; its fields are %s"):format(quote(field), form.names))
    end
  end
end

---@param migration timer.Migration
---@param item table An entry of the plan.
---@param form timer.EntryForm
---@return boolean is_kept
local function visit(migration, item, form)
  local path = migration.paths[item.parent]
  local shown = form.show(migration, item)
  shown.kind, shown.path, shown.key = form.kind, path, item.key
  migration.name = fields.name_entry(form.kind, item, path)
  local entry = copy_of(shown)
  entry.path = copy_of(path)
  if not ask_game(migration, entry) then
    return false
  end
  check_fields(migration, entry, shown, form)
  if not rawequal(entry.key, shown.key) then
    item.key = entries.check_key(migration, entry.key, form)
  end
  return form.apply(migration, item, entry, shown) ~= false
end

---Two failures may have one key, and no other two entries of a kind in a group.
---@param migration timer.Migration
---@param item table
---@param names table<timer.PlannedGroup, table<timer.Key, string>> Of those that have each key.
local function claim_key(migration, item, names)
  local taken = names[item.parent] or {}
  if taken[item.key] then
    migration:refuse(
      ("it and %s would both have the key %s"):format(taken[item.key], quote(item.key))
    )
  end
  names[item.parent], taken[item.key] = taken, migration.name
end

---Returns the items that are kept.
---@param migration timer.Migration
---@param list string Its name in the plan.
---@param items table[]
---@return table[]
local function migrate_list(migration, list, items)
  local kept, names, reader, paths = {}, {}, migration.reader, migration.paths
  for position, item in ipairs(items) do
    local saved_key = item.key
    reader.list, reader.position = list, position
    if not item.parent then
      kept[1] = item -- the top group, which is no entry
    elseif paths[item.parent] and visit(migration, item, entries.form_of(reader, item)) then
      kept[#kept + 1] = item
      item.position = (list == "timers" or list == "cooldowns") and position or nil
      if item.key and list ~= "failures" then
        claim_key(migration, item, names)
      end
      if list == "groups" then
        paths[item] = copy_of(paths[item.parent])
        table.insert(paths[item], saved_key)
      end
    end
  end
  return kept
end

---@param reader timer.Reader
---@param plan timer.Plan
---@param change function
return function(reader, plan, change)
  local top = plan.groups[1]
  local migration =
    { reader = reader, top = top.object, change = change, paths = { [top] = {} }, refuse = refuse }
  for _, list in ipairs { "groups", "cooldowns", "timers", "failures" } do
    plan[list] = migrate_list(migration, list, plan[list])
  end
end
