-- Takes the keys of all its requests, then each request. For each it answers the fence and, if
-- there is a value, the first key's entry; or 0 and the entry in the way. The last number is how
-- many entries were purged.
local purge, keys = argument(), list()
local abandoned = purge ~= '0' and call('ZRANGEBYSCORE', EXPIRY, '-inf', digits(now), 'LIMIT', 0, purge) or {}
load(abandoned, true)
load(keys)
for _, key in ipairs(abandoned) do
  -- One that is damaged is left for an operator, and no longer listed for the purge.
  if holders[key] and not tonumber(sub(holders[key], UNTIL, UNTIL + 15)) then
    call('ZREM', EXPIRY, key)
  else
    set_holder(key, holders[key])
  end
end

local fences, entries, may_repeat, last, since = {}, {}, false, 0, digits(now)
while taken < #ARGV do
  local first, id, ttl, about, waiting, expected, bytes = last + 1, unpack(ARGV, taken + 2, taken + 7)
  local count, head = tonumber(ARGV[taken + 1]), keys[first]
  last, taken = last + count, taken + 7

  local ours, held_key = 0, nil
  for i = first, last do
    local holder = holders[keys[i]]
    if is_held_by(holder, id) then ours = ours + 1 end
    held_key = held_key or holder and keys[i]
  end

  local session, in_the_way = session_in(about, 1), ours < count and held_key
  if session and has_ended(session) then
    return redis.error_reply('TICKLEASESESSION the session of release=disconnect has ended')
  elseif ours == count then
    may_repeat = true
    -- The client may have started a new session since its first try, and watches that one.
    if session and session ~= session_in(holders[head], JSON) then
      for i = first, last do set_holder(keys[i], sub(holders[keys[i]], 1, JSON - 1) .. about) end
    end
  elseif held_key then
    if waiting == '1' and sub(holders[held_key], WATCHED, WATCHED) == '0' then
      set_holder(held_key, with(holders[held_key], WATCHED, '1'))
    end
  elseif expected ~= '-' and version_in(values[head]) ~= expected then
    in_the_way = head
  else
    if expected ~= '-' then set_value(head, bytes) end
    local holder = id .. ' ' .. draw() .. ' ' .. since .. ' ' .. digits(now + ttl) .. ' 0 0 ' .. about
    for i = first, last do set_holder(keys[i], holder) end
  end
  fences[#fences + 1] = in_the_way and 0 or tonumber(sub(holders[head], FENCE, FENCE + 15))
  entries[#fences] = in_the_way and entry(in_the_way) or values[head] and {head, false, values[head]}
end
fences[#fences + 1] = #abandoned
return answer(fences, entries, may_repeat)
