-- The usual acquire, which needs none of common.lua: one key that nobody holds, with no purge, no
-- session and no value to send back. Its fence is the time, which is the whole answer. Any other goes
-- on to acquire.lua, which gives the arguments.
if #ARGV == 10 and ARGV[1] == '0' and now > last_number and sub(ARGV[7], 1, 9) == '{"owner":' then
  local key, _, id, ttl, about, _, expected, bytes = unpack(ARGV, 3)
  if not call('HMGET', HOLDERS, key)[1] then
    local value, swaps = call('HMGET', VALUES, key)[1], expected ~= '-'
    if swaps and version_in(value) == expected or not (swaps or value) then
      local since, expiry = digits(now), digits(now + ttl)
      call('HSET', META, 'format', '1', 'number', since)
      call('HSET', HOLDERS, key, id .. ' ' .. since .. ' ' .. since .. ' ' .. expiry .. ' 0 0 ' .. about)
      if not value then call('ZADD', INDEX, '0', key) end
      if swaps then call('HSET', VALUES, key, since .. ' ' .. bytes) else call('ZADD', EXPIRY, expiry, key) end
      return now
    end
  end
end

