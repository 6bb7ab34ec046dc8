-- The start of every script. An error does not undo earlier writes, so each script reads and
-- checks all that it needs before it writes.
--
--   meta     hash        format, and number: the last fence or version drawn
--   holders  hash        key -> "ID FENCE SINCE UNTIL REVOKED WATCHED JSON", in fixed columns
--   values   hash        key -> "VERSION BYTES"
--   index    sorted set  every key, all with score 0, for reading by prefix
--   expiry   sorted set  the keys that have a holder and no value, scored by UNTIL, for the purge
--
-- Numbers have 16 digits, and times are microseconds.
local META, HOLDERS, VALUES, INDEX, EXPIRY = unpack(KEYS)
local UNTIL, REVOKED, WATCHED = 68, 85, 87

-- A write that changes nothing. A replica refuses it, and so never answers from stale data.
redis.call('HDEL', META, '-')

local meta = redis.call('HMGET', META, 'format', 'number')
if meta[1] and meta[1] ~= '1' then
  return redis.error_reply('TICKLEASEFORMAT ' .. meta[1])
end

local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]

local taken = 0
local function argument()
  taken = taken + 1
  return ARGV[taken]
end

-- Reads a count, and then as many arguments.
local function list()
  local items = {}
  for i = 1, tonumber(argument()) do items[i] = argument() end
  return items
end

-- Lua's own conversions keep only 14 digits.
local function digits(number)
  return string.format('%016.0f', number)
end

-- Following the clock keeps numbers growing when the server restarts empty.
local function draw()
  local number = digits(math.max((tonumber(meta[2]) or 0) + 1, now))
  redis.call('HSET', META, 'format', '1', 'number', number)
  return number
end

-- WAIT covers only this connection's writes. An answer may be due to an earlier try of the same
-- request, whose write then needs covering too.
local function touch()
  redis.call('HSET', META, 'format', '1')
end

local function expiry_of(key, holder)
  return tonumber(holder:sub(UNTIL, UNTIL + 15)) or error({err = 'TICKLEASEDAMAGED the holder of ' .. key})
end

-- The key's holder, or false if it has none or that has expired.
local function holder_of(key)
  local holder = redis.call('HGET', HOLDERS, key)
  return holder and expiry_of(key, holder) > now and holder
end

local function is_held_by(holder, id)
  return holder and holder:sub(1, 32) == id
end

local function with(holder, column, text)
  return holder:sub(1, column - 1) .. text .. holder:sub(column + #text)
end

local function value_of(key)
  return redis.call('HGET', VALUES, key)
end

-- The version as the client writes it: no leading zeros, and empty for no value.
local function version_of(value)
  return value and (value:sub(1, 16):gsub('^0+', '')) or ''
end

-- Stores a key's holder (false for none), and brings both sets in line with it.
local function store(key, holder, has_value)
  if holder then redis.call('HSET', HOLDERS, key, holder) else redis.call('HDEL', HOLDERS, key) end
  if holder or has_value then redis.call('ZADD', INDEX, 0, key) else redis.call('ZREM', INDEX, key) end
  if holder and not has_value then
    redis.call('ZADD', EXPIRY, holder:sub(UNTIL, UNTIL + 15), key)
  else
    redis.call('ZREM', EXPIRY, key)
  end
end

local function store_holder(key, holder)
  store(key, holder, redis.call('HEXISTS', VALUES, key) == 1)
end

local function entry(key)
  return {key, holder_of(key), value_of(key)}
end

-- Every script answers with the time, a list of numbers and a list of entries.
local function answer(numbers, entries)
  return {now, numbers, entries or {}}
end

