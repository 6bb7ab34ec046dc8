-- The start of every script. An error does not undo earlier writes, so a script loads its keys,
-- decides in memory, and writes only as it answers: the time, a list of numbers and a list of entries.
-- The usual acquire and release answer the time alone.
--
--   meta     hash        format, and number: the last fence or version drawn
--   holders  hash        key -> "ID FENCE SINCE UNTIL REVOKED WATCHED JSON", in fixed columns
--   values   hash        key -> "VERSION BYTES"
--   index    sorted set  every key, all with score 0, for reading by prefix
--   expiry   sorted set  the keys that have a holder and no value, scored by UNTIL, for the purge
--
-- Numbers have 16 digits, and times are microseconds. The JSON of a lease that ends with its client's
-- session starts with {"session":"NAME", where NAME has 32 digits.
local META, HOLDERS, VALUES, INDEX, EXPIRY = unpack(KEYS)
local FENCE, UNTIL, REVOKED, WATCHED, JSON = 34, 68, 85, 87, 89
local call, sub, ARGV, tonumber, unpack = redis.call, string.sub, ARGV, tonumber, unpack

-- A write that changes nothing. A replica refuses it, and so never answers from stale data. And a
-- server at its maxmemory lets a script that has written go on, so leases are still renewed.
call('HDEL', META, '-')

local meta = call('HMGET', META, 'format', 'number')
if meta[1] and meta[1] ~= '1' then
  return redis.error_reply('TICKLEASEFORMAT ' .. meta[1])
end

local time = call('TIME')
local now, last_number = time[1] * 1000000 + time[2], tonumber(meta[2]) or 0

-- Lua's own conversions keep only 14 digits.
local function digits(number)
  return string.format('%016.0f', number)
end

-- The version as the client writes it: no leading zeros, and empty for no value.
local function version_in(value)
  return value and (sub(value, 1, 16):gsub('^0+', '')) or ''
end

