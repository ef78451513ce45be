-- The timer layer that a good team would write in plain Lua: the peer to beat. It has keys, owners
-- and isolated errors, whole ms only, and no checks. A cancelled record stays in its bucket until
-- it is due. A record is { due, group or false, key, method, period or false, argument }.
local Group, buckets, now, pcall = {}, {}, 0, pcall
Group.__index = Group

local function push(record, due)
  local bucket = buckets[due]
  if bucket then
    bucket[#bucket + 1] = record
  else
    buckets[due] = { record }
  end
end

function Group:set(key, ms, method, cyclic, argument)
  local due, record = now + ms, self[key]
  if record and due >= record[1] then
    record[1], record[4], record[5], record[6] = due, method, cyclic and ms or false, argument
    return
  end
  if record then
    record[2] = false
  end
  record = { due, self, key, method, cyclic and ms or false, argument }
  self[key] = record
  push(record, due)
end

function Group:cancel(key)
  local record = self[key]
  if record then
    record[2], self[key] = false, nil
  end
end

function Group:clear()
  for key, record in pairs(self) do
    if key ~= "owner" then
      record[2], self[key] = false, nil
    end
  end
end

local function expire(record)
  local group, due, period = record[2], record[1], record[5]
  if not group then
    return
  end
  if due > now then
    return push(record, due)
  end
  if period then
    record[1] = due + period
    push(record, due + period)
  else
    group[record[3]] = nil
  end
  pcall(group.owner[record[4]], group.owner, record[6])
end

local function step(ms)
  now = now + ms
  for due = now - ms + 1, now do
    local bucket = buckets[due]
    if bucket then
      buckets[due] = nil
      for index = 1, #bucket do
        expire(bucket[index])
      end
    end
  end
end

return { group = function(owner) return setmetatable({ owner = owner }, Group) end, step = step }
