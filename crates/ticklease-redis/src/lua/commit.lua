-- Answers the version if one was drawn, or else the entries that failed a condition.
load(list())
local leases, versions, puts, deletes = list(), list(), list(), list()

local in_the_way = {}
for i = 1, #leases, 2 do
  if not is_held_by(holders[leases[i]], leases[i + 1]) then add(in_the_way, entry(leases[i])) end
end
for i = 1, #versions, 2 do
  if version_in(values[versions[i]]) ~= versions[i + 1] then add(in_the_way, entry(versions[i])) end
end
if in_the_way[1] then return answer({}, in_the_way, true) end

for i = 1, #puts, 2 do set_value(puts[i], puts[i + 1]) end
for _, key in ipairs(deletes) do set_value(key, false) end
return answer({drawn and tonumber(drawn)}, {})
