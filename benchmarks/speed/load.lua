-- Arguments: key, spread, select body, and optionally a feedback body to alternate with.
-- In the select body, $N is a number below the spread, $X a fraction and $R a random id.
-- In the feedback body, $P, $ID, $A and $B are the reply's problem, id, and first and last arm.
local spread, select_body, feedback_body, fixed
local owed, count = {}, 0

local fresh = {
  N = function() return math.random(0, spread - 1) end,
  X = function() return math.random() end,
  R = function() return string.format("%08x%08x%08x%08x", math.random(2^31), math.random(2^31), math.random(2^31), math.random(2^31)) end,
}

local function fill(template, known)
  return (template:gsub("%$(%u+)", function(name) return known[name] or fresh[name]() end))
end

local function remember(_, _, body)
  local id = body:match('"decision_id":"([^"]+)"')
  if id then
    local problem, first = body:match('"problem":"([^"]+)"'), body:match('"arm":"([^"]+)"')
    local last = feedback_body:find("$B", 1, true) and body:match('.*"arm":"([^"]+)"') or ""
    count = count + 1
    owed[count] = fill(feedback_body, {P = problem, ID = id, A = first, B = last})
  end
end

function init(arguments)
  wrk.method = "POST"
  wrk.headers["Content-Type"] = "application/json"
  wrk.headers["Authorization"] = "Bearer " .. arguments[1]
  spread, select_body, feedback_body = tonumber(arguments[2]), arguments[3], arguments[4]
  math.randomseed(os.time())
  if not select_body:find("$", 1, true) then fixed = wrk.format(nil, nil, nil, select_body) end
  if feedback_body then response = remember end
end

function request()
  if count > 0 then
    count = count - 1
    return wrk.format(nil, "/feedback", nil, owed[count + 1])
  end
  return fixed or wrk.format(nil, nil, nil, fill(select_body, {}))
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format("\n%d %d %d %d %d\n", summary.requests, summary.duration,
    latency:percentile(50), latency:percentile(99),
    errors.status + errors.connect + errors.read + errors.write + errors.timeout))
end
