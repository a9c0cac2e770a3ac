-- The `slurm` table's functions, and what scripts written for Lua 5.1 expect.
local host = ...

unpack, loadstring, string.gfind, math.mod = table.unpack, load, string.gmatch, math.fmod
function table.getn(list) return #list end
function math.pow(base, power) return base ^ power end

-- In 5.1, %d cuts off a fraction, and %s writes 6/2 as 3.
local strict_format = string.format
local function format(pattern, ...)
  local values, position = table.pack(...), 0
  for conversion in tostring(pattern):gmatch("%%[-+ #%d.]*([%a%%])") do
    if conversion ~= "%" then
      position = position + 1
      local value = values[position]
      if math.type(value) == "float" and conversion:find("[diuxXoc]") then
        values[position] = math.tointeger((math.modf(value))) or math.maxinteger
      elseif math.type(value) == "float" and conversion == "s" then
        values[position] = strict_format("%.14g", value)
      end
    end
  end
  return strict_format(pattern, table.unpack(values, 1, values.n))
end
string.format = format

local levels = { log_error = 0, error = 0, log_info = 2, log_verbose = 3, log_debug = 4, log_debug2 = 5, log_debug3 = 6, log_debug4 = 7 }
for name, level in pairs(levels) do
  slurm[name] = function(...) host.log(level, format(...)) end
end
function slurm.log(level, text) host.log(math.min(math.max(level, 0) + 2, 7), tostring(text)) end
function slurm.log_user(...) host.say(format(...)) end
function slurm.user_msg(text) host.say(tostring(text)) end
slurm.time_str2mins = host.minutes

-- The queue can be long, so it is fetched only for a script that looks, and once for each call.
local fetched = {}
local function fetch(what)
  fetched[what] = fetched[what] or host.fetch(what)
  return fetched[what]
end
function slurm.get_qos_priority(name) return fetch("qos")[name] end

setmetatable(slurm, {
  __index = function(_, key)
    if key == "jobs" or key == "reservations" then return fetch(key) end
    -- Were an error's name nil, returning it would let the job in.
    if type(key) == "string" and key:find("^ESLURM") then return slurm.ERROR end
  end,
})

return function() fetched = {} end
