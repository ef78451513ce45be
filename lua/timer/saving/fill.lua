-- Fills a group and its parts with a save that has been read, and begins their replay.
local core = require "timer.core"
local parts = require "timer.saving.parts"

local quoted = require("timer.text").quote
local unpack = table.unpack or unpack

local MOST_DEPTH = 100

-- Values of a timer.ReadTimer.
local LENGTH, GROUP, METHOD = 1, 2, 4

---The nearest group that exists: a group that is yet to be made will have its owner and methods.
---@param group timer.ReadGroup
---@return timer.Group
local function existing(group) return group.object or existing(group.parent) end

---Finds the groups that are there already, and checks that they can be filled.
---@param read timer.ReadSave
---@return string? reason
local function check_groups(read)
  local around, outer = 0, core.parent_of(read.groups[1].object)
  while outer do
    around, outer = around + 1, core.parent_of(outer)
  end
  for _, group in ipairs(read.groups) do
    local siblings = group.parent and group.parent.object and core.parts_of(group.parent.object)
    group.object = group.object or siblings and siblings[group.key] or nil
    local clash = group.object and core.find_clash(group.object, group.timers)
    local name = group.parent and "the group " .. quoted(group.key) or "the group"
    if group.owned and not (group.object and parts.has_own_owner(group.object)) then
      return name .. " had an owner of its own; make it with set_group(key, owner) first"
    elseif around + group.depth > MOST_DEPTH then
      return name .. " would be nested past the limit of 100"
    elseif clash == true then
      return name .. " already has a method timer; restore into a new or cleared group"
    elseif clash then
      return name .. " already has a timer with the key " .. quoted(clash)
    end
  end
end

---@param read timer.ReadSave
---@return string? reason
local function check_methods(read)
  local group, method
  for _, timer in ipairs(read.timers) do
    local is_checked = timer[GROUP] == group and timer[METHOD] == method
    group, method = timer[GROUP], timer[METHOD]
    if not is_checked and not core.has_method(existing(group), method) then
      return "the group's owner has no method " .. quoted(method)
    end
  end
end

---@class timer.PartList
---@field objects any[] The groups, and then the cooldowns.
---@field states any[] Theirs, as core.begin_restore takes them.
---@field listed table<any, true>

---@param list timer.PartList
---@param object any
---@param ... any Its state.
local function add_part(list, object, ...)
  if not list.listed[object] then
    list.objects[#list.objects + 1], list.listed[object] = object, true
    for entry = 1, select("#", ...) do
      list.states[#list.states + 1] = (select(entry, ...))
    end
  end
end

---Makes the parts that are lacking, and notes them in `made` first. The saved parts are listed with
---their saved states; the others with their own, since they live through the absence too.
---@param read timer.ReadSave
---@param made any[]
---@return timer.PartList
---@return integer group_count
local function make_parts(read, made)
  local list = { objects = {}, states = {}, listed = {} }
  local groups, cooldowns = parts.list(read.groups[1].object)
  for _, group in ipairs(read.groups) do
    if not group.object then
      made[#made + 1] = { group.parent.object, "set_group", group.key }
      group.object = group.parent.object:set_group(group.key)
    end
    add_part(list, group.object, group.speed, group.paused)
  end
  for _, place in ipairs(groups) do
    local _, _, _, speed, paused = core.parts_of(place.object)
    add_part(list, place.object, speed, paused)
  end
  local group_count = #list.objects
  for _, cooldown in ipairs(read.cooldowns) do
    local group = cooldown.parent.object --[[@as timer.Group]]
    local siblings = select(2, core.parts_of(group))
    local object = siblings and siblings[cooldown.key]
    if not object then
      made[#made + 1] = { group, "set_cooldown", cooldown.key }
      object = group:set_cooldown(cooldown.key, 1)
    end
    add_part(list, object, unpack(cooldown.state))
  end
  for _, place in ipairs(cooldowns) do
    add_part(list, place.object, false, false, false, false, false)
  end
  return list, group_count
end

---@param job userdata
---@param read timer.ReadSave
---@param made any[]
---@return boolean began
local function begin(job, read, made)
  local list, group_count = make_parts(read, made)
  core.size_restore(job, #read.timers)
  for _, timer in ipairs(read.timers) do
    core.add_restored(timer[GROUP].object, job, unpack(timer, GROUP + 1, timer[LENGTH]))
  end
  return core.begin_restore(
    job,
    read.at,
    read.at_us,
    read.phase_ns,
    list.objects,
    group_count,
    list.states
  )
end

---If it gives a reason or raises, it takes away the parts that it has made, and C the timers.
---@param job userdata
---@param read timer.ReadSave
---@return string? reason
---@return boolean? is_about_the_data
return function(job, read)
  local reason = check_groups(read)
  local lacking = not reason and check_methods(read)
  if reason or lacking then
    return reason or lacking or nil, not reason
  end
  local made = {}
  local ok, result = pcall(begin, job, read, made)
  for position = ok and result and 0 or #made, 1, -1 do
    local group, call, key = unpack(made[position])
    pcall(group[call], group, key, false)
  end
  if not ok then
    error(result, 0)
  end
  return not result and "the group is being restored already" or nil
end
