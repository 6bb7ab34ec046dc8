-- Answers whether the lease held every key, and on a conflict the first key's entry.
local id, channel, keys, swap = argument(), argument(), list(), list()

local held = {}
for _, key in ipairs(keys) do
  local holder = holder_of(key)
  if is_held_by(holder, id) then held[#held + 1] = {key, holder} end
end

if swap[1] then touch() end
if #held == #keys and swap[1] then
  if version_of(value_of(keys[1])) ~= swap[1] then return answer({1}, {entry(keys[1])}) end
  redis.call('HSET', VALUES, keys[1], draw() .. ' ' .. swap[2])
end

for _, pair in ipairs(held) do
  store_holder(pair[1], false)
  -- With pcall, because a user may lack the right to the channel. Waiters then poll.
  if pair[2]:sub(WATCHED, WATCHED) == '1' then redis.pcall('PUBLISH', channel, pair[1]) end
end
return answer({#held == #keys and 1 or 0})
