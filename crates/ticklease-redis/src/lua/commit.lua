-- Answers the version if one was drawn, or else the entries that failed a condition.
local leases, versions, puts, deletes = list(), list(), list(), list()

local in_the_way = {}
for i = 1, #leases, 2 do
  if not is_held_by(holder_of(leases[i]), leases[i + 1]) then in_the_way[#in_the_way + 1] = entry(leases[i]) end
end
for i = 1, #versions, 2 do
  if version_of(value_of(versions[i])) ~= versions[i + 1] then in_the_way[#in_the_way + 1] = entry(versions[i]) end
end
if #in_the_way > 0 then
  touch()
  return answer({}, in_the_way)
end

local holders = {}
for i = 1, #puts, 2 do holders[puts[i]] = holder_of(puts[i]) end
for _, key in ipairs(deletes) do holders[key] = holder_of(key) end

local number = #puts > 0 and draw()
for i = 1, #puts, 2 do
  redis.call('HSET', VALUES, puts[i], number .. ' ' .. puts[i + 1])
  store(puts[i], holders[puts[i]], true)
end
for _, key in ipairs(deletes) do
  redis.call('HDEL', VALUES, key)
  store(key, holders[key], false)
end
return answer({number and tonumber(number) or nil})
