-- The usual acquire, which needs none of common.lua: one key that nobody holds, with no purge and no
-- session. Any other goes on to acquire.lua, which gives the arguments and the answer.
if #ARGV == 10 and ARGV[1] == '0' and sub(ARGV[7], 1, 9) == '{"owner":' then
  local key, _, id, ttl, about, _, expected, bytes = unpack(ARGV, 3)
  if not call('HMGET', HOLDERS, key)[1] then
    local value, swaps = call('HMGET', VALUES, key)[1], expected ~= '-'
    if not swaps or version_in(value) == expected then
      local fence, since, expiry = next_number(), digits(now), digits(now + ttl)
      local drawn = fence == now and since or digits(fence)
      call('HSET', META, 'format', '1', 'number', drawn)
      call('HSET', HOLDERS, key, id .. ' ' .. drawn .. ' ' .. since .. ' ' .. expiry .. ' 0 0 ' .. about)
      if not value then call('ZADD', INDEX, '0', key) end
      if swaps then
        value = drawn .. ' ' .. bytes
        call('HSET', VALUES, key, value)
      elseif not value then
        call('ZADD', EXPIRY, expiry, key)
      end
      return {now, {fence, 0}, {value and {key, false, value}}}
    end
  end
end

