-- The usual release, which needs none of common.lua: one key that the lease holds, with no waiter and
-- no session. Any other goes on to release.lua, which gives the arguments and the answer.
if #ARGV == 7 then
  local key, _, id, expected, bytes = unpack(ARGV, 3)
  local holder = call('HMGET', HOLDERS, key)[1]
  if holder and sub(holder, 1, 32) == id and sub(holder, WATCHED, JSON + 8) == '0 {"owner":'
      and (tonumber(sub(holder, UNTIL, UNTIL + 15)) or 0) > now then
    local value, swaps = call('HMGET', VALUES, key)[1], expected ~= '-'
    if not swaps or version_in(value) == expected then
      local number = swaps and next_number() or 1
      if swaps then
        local drawn = digits(number)
        call('HSET', META, 'format', '1', 'number', drawn)
        call('HSET', VALUES, key, drawn .. ' ' .. bytes)
      end
      call('HDEL', HOLDERS, key)
      if not value then call('ZREM', EXPIRY, key) end
      if not value and not swaps then call('ZREM', INDEX, key) end
      return {now, {number}, {false}}
    end
  end
end

