-- Answers the key's entry.
local key = argument()
load({key})
if holders[key] then set_holder(key, with(holders[key], REVOKED, '1')) end
return answer({}, {entry(key)})
