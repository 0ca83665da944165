-- For wrk. Sends each request as many times in one write as the argument says, and ends with
-- "result REQUESTS ERRORS P99_MICROSECONDS".
local batch

function init(args)
    batch = string.rep(wrk.format(), tonumber(args[1]))
    wrk.request = function() return batch end
    request = wrk.request
end

function done(summary, latency)
    local errors = summary.errors
    print("result", summary.requests, errors.connect + errors.read + errors.write + errors.status,
        latency:percentile(99))
end
