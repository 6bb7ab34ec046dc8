-- Answers {granted, entries purged} and the first key's entry, or the one in the way.
local id, ttl, about, waiting = argument(), argument(), argument(), argument() == '1'
local purge, keys, swap = tonumber(argument()), list(), list()

local abandoned = purge > 0 and redis.call('ZRANGEBYSCORE', EXPIRY, '-inf', digits(now), 'LIMIT', 0, purge) or {}
for _, key in ipairs(abandoned) do store_holder(key, holder_of(key)) end

local ours, held_key, held_by = 0, nil, nil
for _, key in ipairs(keys) do
  local holder = holder_of(key)
  if is_held_by(holder, id) then ours = ours + 1 end
  if holder and not held_key then held_key, held_by = key, holder end
end

if ours == #keys then
  touch()
elseif held_key then
  if waiting and held_by:sub(WATCHED, WATCHED) == '0' then
    redis.call('HSET', HOLDERS, held_key, with(held_by, WATCHED, '1'))
  end
  return answer({0, #abandoned}, {entry(held_key)})
elseif swap[1] and version_of(value_of(keys[1])) ~= swap[1] then
  return answer({0, #abandoned}, {entry(keys[1])})
else
  local number = draw()
  if swap[1] then redis.call('HSET', VALUES, keys[1], number .. ' ' .. swap[2]) end
  local holder = table.concat({id, number, digits(now), digits(now + ttl), '0', '0', about}, ' ')
  for _, key in ipairs(keys) do store_holder(key, holder) end
end
return answer({1, #abandoned}, {entry(keys[1])})
