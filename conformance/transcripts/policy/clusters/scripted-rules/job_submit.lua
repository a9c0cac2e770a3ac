-- Runs the job's comment, so that one cluster can try many rules. No real site should.
local function obey(j, record, parts, uid)
  if j.comment == nil then return slurm.SUCCESS end
  local code = "local j, record, parts, uid = ...; " .. j.comment
  return assert(loadstring(code))(j, record, parts, uid) or slurm.SUCCESS
end

function show(fields, names)
  local line = {}
  for name in names:gmatch("%S+") do line[#line + 1] = string.format("%s=%s", name, tostring(fields[name])) end
  slurm.log_user("%s", table.concat(line, " "))
end

function slurm_job_submit(j, parts, uid) return obey(j, nil, parts, uid) end
function slurm_job_modify(j, record, parts, uid) return obey(j, record, parts, uid) end
