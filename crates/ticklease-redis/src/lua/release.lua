-- Takes the keys of all its requests, then each request. For each it answers a number: 0 unless the
-- lease held every key, or else the version that it wrote, or else 1. On a conflict it also answers
-- the first key's entry.
local channel, keys = argument(), list()
load(keys)

local wholes, entries, watched, may_repeat, last = {}, {}, {}, false, 0
while taken < #ARGV do
  local first, id, expected, bytes = last + 1, unpack(ARGV, taken + 2, taken + 4)
  local head, whole = keys[first], true
  last, taken = last + ARGV[taken + 1], taken + 4

  for i = first, last do whole = whole and is_held_by(holders[keys[i]], id) end
  local writes = whole and expected ~= '-'
  local conflicts = writes and version_in(values[head]) ~= expected
  may_repeat = may_repeat or expected ~= '-'
  if not conflicts then
    if writes then set_value(head, bytes) end
    for i = first, last do
      local holder = holders[keys[i]]
      if is_held_by(holder, id) then
        set_holder(keys[i], false)
        if sub(holder, WATCHED, WATCHED) == '1' then add(watched, keys[i]) end
      end
    end
  end
  wholes[#wholes + 1] = writes and not conflicts and tonumber(draw()) or whole and 1 or 0
  entries[#wholes] = conflicts and entry(head)
end

local reply = answer(wholes, entries, may_repeat)
-- With pcall, because a user may lack the right to the channel. Waiters then poll.
for i = 1, #watched do redis.pcall('PUBLISH', channel, watched[i]) end
return reply
