-- Answers 1 or 0 for each lease.
local renewed, changes = {}, {}
while taken < #ARGV do
  local id, expiry, keys = argument(), digits(now + argument()), list()
  local holders, held = {}, true
  for i, key in ipairs(keys) do
    holders[i] = holder_of(key)
    held = held and is_held_by(holders[i], id) and holders[i]:sub(REVOKED, REVOKED) == '0'
  end
  for i, key in ipairs(held and keys or {}) do changes[#changes + 1] = {key, with(holders[i], UNTIL, expiry)} end
  renewed[#renewed + 1] = held and 1 or 0
end

for _, change in ipairs(changes) do
  redis.call('HSET', HOLDERS, change[1], change[2])
  redis.call('ZADD', EXPIRY, 'XX', change[2]:sub(UNTIL, UNTIL + 15), change[1])
end
return answer(renewed)
