-- Repeatable on every Lua version. The function returned gives an integer from 1 to `most`.
return function(seed)
  local state = seed * 7919 % 2147483646 + 1
  return function(most)
    state = state * 48271 % 2147483647
    return state % math.floor(most) + 1
  end
end
