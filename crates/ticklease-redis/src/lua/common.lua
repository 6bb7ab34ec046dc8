-- What the operations share.
local taken = 0
local function argument()
  taken = taken + 1
  return ARGV[taken]
end

-- Reads a count, and then as many arguments.
local function list()
  local first = taken + 2
  taken = taken + 1 + ARGV[taken + 1]
  return {unpack(ARGV, first, taken)}
end

-- One number serves the whole script. Following the clock keeps numbers growing when the server
-- restarts empty.
local drawn
local function draw()
  drawn = drawn or digits(math.max(last_number + 1, now))
  return drawn
end

local function session_in(text, column)
  return sub(text, column, column + 11) == '{"session":"' and sub(text, column + 12, column + 43)
end

-- A session lasts while its channel has a subscriber. To a user who may not ask, none has ended.
local ended = {}
local function has_ended(session)
  if ended[session] == nil then
    local channel = sub(META, 1, -#'meta' - 1) .. 'session:' .. session
    ended[session] = redis.pcall('PUBSUB', 'NUMSUB', channel)[2] == 0
  end
  return ended[session]
end

-- What the loaded keys have, or false. A holder that has expired, or whose session has ended, is
-- false too.
local holders, values = {}, {}

-- A damaged holder fails the script, unless it is to be `kept` as it is.
local function load_holders(keys, kept)
  local found = keys[1] and call('HMGET', HOLDERS, unpack(keys))
  for i = 1, #keys do
    local holder = found[i]
    local expiry = holder and (tonumber(sub(holder, UNTIL, UNTIL + 15)) or kept and math.huge
      or error({err = 'TICKLEASEDAMAGED the holder of ' .. keys[i]}))
    local is_live = holder and expiry > now
    local session = is_live and session_in(holder, JSON)
    holders[keys[i]] = is_live and not (session and has_ended(session)) and holder
  end
end

local function load(keys, kept)
  load_holders(keys, kept)
  local found = keys[1] and call('HMGET', VALUES, unpack(keys))
  for i = 1, #keys do values[keys[i]] = found[i] end
end

local function is_held_by(holder, id)
  return holder and sub(holder, 1, 32) == id
end

local function with(holder, column, text)
  return sub(holder, 1, column - 1) .. text .. sub(holder, column + #text)
end

local function entry(key)
  return {key, holders[key], values[key]}
end

-- The keys to store, and of those the ones whose value has changed.
local changed, rewritten = {}, {}

local function set_holder(key, holder)
  holders[key], changed[#changed + 1] = holder, key
end

local function set_value(key, bytes)
  values[key], changed[#changed + 1], rewritten[key] = bytes and draw() .. ' ' .. bytes, key, true
end

local function add(items, first, second)
  local count = #items
  items[count + 1], items[count + 2] = first, second
end

local function send(command, key, items)
  if items[1] then call(command, key, unpack(items)) end
end

local function store()
  local held, freed, put, deleted, listed, unlisted, expiring, lasting = {}, {}, {}, {}, {}, {}, {}, {}
  for i = 1, #changed do
    local key = changed[i]
    local holder, value = holders[key], values[key]
    if holder then add(held, key, holder) else add(freed, key) end
    if rewritten[key] then
      if value then add(put, key, value) else add(deleted, key) end
    end
    if holder or value then add(listed, '0', key) else add(unlisted, key) end
    if holder and not value then add(expiring, sub(holder, UNTIL, UNTIL + 15), key) else add(lasting, key) end
  end
  if drawn then call('HSET', META, 'format', '1', 'number', drawn) end
  send('HSET', HOLDERS, held)
  send('HDEL', HOLDERS, freed)
  send('HSET', VALUES, put)
  send('HDEL', VALUES, deleted)
  send('ZADD', INDEX, listed)
  send('ZREM', INDEX, unlisted)
  send('ZADD', EXPIRY, expiring)
  send('ZREM', EXPIRY, lasting)
end

-- Stores what has changed, and makes the script's answer.
--
-- `may_repeat` says that the answer may be due to an earlier try of the same request. WAIT covers
-- only this connection's writes, so there must then be one.
local function answer(numbers, entries, may_repeat)
  if changed[1] then
    store()
  elseif may_repeat then
    call('HSET', META, 'format', '1')
  end
  return {now, numbers, entries}
end

