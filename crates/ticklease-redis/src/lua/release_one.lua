-- The usual release, which needs none of common.lua: one key that the lease holds, with no waiter and
-- no session. The version that it may write is the time, which is the whole answer. Any other goes on
-- to release.lua, which gives the arguments.
if #ARGV == 7 then
  local key, _, id, expected, bytes = unpack(ARGV, 3)
  local holder = call('HMGET', HOLDERS, key)[1]
  if holder and sub(holder, 1, 32) == id and sub(holder, WATCHED, JSON + 8) == '0 {"owner":'
      and (tonumber(sub(holder, UNTIL, UNTIL + 15)) or 0) > now then
    if expected == '-' then
      call('HDEL', HOLDERS, key)
      -- Only a key with no value is listed for the purge.
      if call('ZREM', EXPIRY, key) == 1 then call('ZREM', INDEX, key) end
      return now
    end
    local value = call('HMGET', VALUES, key)[1]
    if now > last_number and version_in(value) == expected then
      local version = digits(now)
      call('HSET', META, 'format', '1', 'number', version)
      call('HSET', VALUES, key, version .. ' ' .. bytes)
      call('HDEL', HOLDERS, key)
      if not value then call('ZREM', EXPIRY, key) end
      return now
    end
  end
end

