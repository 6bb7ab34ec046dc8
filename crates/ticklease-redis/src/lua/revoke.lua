-- Answers the key's entry.
local key = argument()
local holder = holder_of(key)
if holder then redis.call('HSET', HOLDERS, key, with(holder, REVOKED, '1')) end
return answer({}, {entry(key)})
