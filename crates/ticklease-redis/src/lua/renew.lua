-- Takes the keys of all its leases, then each lease. Answers 1 or 0 for each. It needs no values,
-- and so writes by itself.
local keys = list()
load_holders(keys)

local renewed, held, expiring, last = {}, {}, {}, 0
while taken < #ARGV do
  local first, is_live = last + 1, true
  last = last + argument()
  local id, expiry = argument(), digits(now + argument())
  for i = first, last do
    local holder = holders[keys[i]]
    is_live = is_live and is_held_by(holder, id) and sub(holder, REVOKED, REVOKED) == '0'
  end
  for i = first, is_live and last or 0 do
    add(held, keys[i], with(holders[keys[i]], UNTIL, expiry))
    add(expiring, expiry, keys[i])
  end
  renewed[#renewed + 1] = is_live and 1 or 0
end

send('HSET', HOLDERS, held)
if expiring[1] then call('ZADD', EXPIRY, 'XX', unpack(expiring)) end
return answer(renewed, {})
