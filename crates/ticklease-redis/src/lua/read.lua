-- Answers the visible entries of the keys given, and then of the page, if one is given. The client
-- finds any damage as it decodes them.
local entries, bytes = {}, 0
local function add_visible(keys)
  load(keys, true)
  for _, key in ipairs(keys) do
    if holders[key] or values[key] then add(entries, entry(key)) end
    if values[key] then bytes = bytes + #values[key] - 17 end
  end
end

add_visible(list())

if taken < #ARGV then
  local from, to = '[' .. argument(), '(' .. argument()
  local limit, max_bytes = tonumber(argument()), tonumber(argument())
  -- A few at a time, since the server does nothing else while it copies large values.
  repeat
    local keys = call('ZRANGEBYLEX', INDEX, from, to, 'LIMIT', 0, math.min(limit - #entries, 16))
    add_visible(keys)
    from = keys[1] and '(' .. keys[#keys]
  until not from or #entries == limit or bytes >= max_bytes
end
return answer({}, entries)
