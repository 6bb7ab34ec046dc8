-- Answers the visible entries of the keys given, and then of the page, if one is given.
local entries = {}
local function add_visible(keys)
  load(keys)
  for _, key in ipairs(keys) do
    if holders[key] or values[key] then add(entries, entry(key)) end
  end
end

add_visible(list())

if taken < #ARGV then
  local from, to, limit = '[' .. argument(), '(' .. argument(), tonumber(argument())
  repeat
    local keys = call('ZRANGEBYLEX', INDEX, from, to, 'LIMIT', 0, limit - #entries)
    add_visible(keys)
    from = keys[1] and '(' .. keys[#keys]
  until not from or #entries == limit
end
return answer({}, entries)
