-- Answers the visible entries of the keys given, and then of the page, if one is given.
local entries = {}
local function add(key)
  local found = entry(key)
  if found[2] or found[3] then entries[#entries + 1] = found end
end

for _, key in ipairs(list()) do add(key) end

if taken < #ARGV then
  local from, to, limit = '[' .. argument(), '(' .. argument(), tonumber(argument())
  repeat
    local keys = redis.call('ZRANGEBYLEX', INDEX, from, to, 'LIMIT', 0, limit - #entries)
    for _, key in ipairs(keys) do
      add(key)
      from = '(' .. key
    end
  until #keys == 0 or #entries == limit
end
return answer({}, entries)
