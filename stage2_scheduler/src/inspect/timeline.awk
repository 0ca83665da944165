# Draws a file from WEFT_TRACE as an SVG timeline, with a lane for each worker.
# Usage: awk [-v from=MS] [-v to=MS] -f timeline.awk trace.json >trace.svg

function field(key,    text) {
    if (!match($0, "\"" key "\":\"?[^\",}]*"))
        return ""
    text = substr($0, RSTART + length(key) + 3, RLENGTH - length(key) - 3)
    sub(/^"/, "", text)
    return text
}

# The event's name, from JSON's escapes to XML's.
function name_field(    text) {
    text = substr($0, index($0, ",\"name\":\"") + 9)
    sub(/"},?$/, "", text)
    gsub(/&/, "\\&amp;", text)
    gsub(/</, "\\&lt;", text)
    gsub(/>/, "\\&gt;", text)
    gsub(/\\\\/, "\\&#92;", text)
    gsub(/\\"/, "\"", text)
    return text
}

function x_of(time) {
    return LEFT + WIDTH * ((time < first ? first : time > last ? last : time) - first) / (last - first)
}

function label(x, y, anchor, text) {
    printf "<text x=\"%.1f\" y=\"%d\" text-anchor=\"%s\">%s</text>\n", x, y, anchor, text
}

function box(x, y, width, height, fill, title) {
    printf "<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=\"%s\"><title>%s</title></rect>\n",
        x, y, width, height, fill, title
}

function mark(kind, x, y) {
    printf "<path d=\"M%.1f %d%s\" fill=\"%s\"/>\n", x, y, SHAPE[kind], INK[kind]
}

function draw_axis(y,    step, time) {
    for (step = 0.001; step * 10 < last - first; step *= 10)
        continue
    step /= (last - first) / step < 2 ? 5 : (last - first) / step < 5 ? 2 : 1
    for (time = step * int(first / step + 0.999); time <= last; time += step) {
        box(x_of(time), TOP, 0.5, y - TOP, "#ccc", "")
        label(x_of(time), y + 14, "middle", step < 100 ? time " &#181;s" : time / 1000 " ms")
    }
}

function draw_event(i,    x, y, width, text) {
    x = x_of(start[i])
    y = TOP + (lane[i] ? lane[i] - 1 : workers) * LANE
    width = x_of(start[i] + span[i]) - x
    if ((kind[i], lane[i], int(x), int(width)) in drawn) # it would cover another
        return
    drawn[kind[i], lane[i], int(x), int(width)]
    if (kind[i] == "idle") {
        box(x, y + 24, width, 4, INK["idle"], "idle")
    } else if (kind[i] == "run") {
        box(x, y + 14, width < 1.5 ? 1 : width - 0.5, 24, COLOR[fiber[i] % COLORS + 1],
            name[i] ": " span[i] " &#181;s, then " reason[i])
        text = name[i] " &#8594; " reason[i]
        if (width < 6.5 * (length(text) - 5))
            text = width > 6.5 * length(name[i]) + 2 ? name[i] : width > 7 * length(fiber[i]) + 2 ? fiber[i] : ""
        if (text != "")
            label(x + width / 2, y + 30, "middle", text)
    } else {
        mark(kind[i], x, y + (kind[i] == "spawn" || kind[i] == "wake" ? 12 : 40))
    }
}

BEGIN {
    LEFT = 90; WIDTH = 780; TOP = 10; LANE = 54
    COLORS = split("#8ecae6 #ffb703 #a7d489 #f4a3a8 #c3b1e1 #f9e076 #7fd1c7 #e0b48c #f7a8e0 #b0bec5 #fb8b5e", COLOR)
    SHAPE["spawn"] = "l-3.5 -7h7z"; INK["spawn"] = "#2b8a3e"
    SHAPE["wake"] = "l-3.5 -4l3.5 -4l3.5 4z"; INK["wake"] = "#1c5fc4"
    SHAPE["steal"] = "l-3.5 7h7z"; INK["steal"] = "#c92a2a"
    SHAPE["poll"] = "h1.5v7h-1.5z"; INK["poll"] = "#333"
    INK["idle"] = "#bbb"
}

/^\{"ph":"M"/ { workers = field("tid") + 0 }

/^\{"cat"/ {
    n++
    kind[n] = field("cat"); lane[n] = field("tid") + 0; start[n] = field("ts") + 0
    span[n] = field("dur") + 0; fiber[n] = field("fiber"); reason[n] = field("reason")
    name[n] = name_field()
    if (lane[n] > workers)
        workers = lane[n]
    if (!lane[n])
        others = 1
    if (kind[n] == "run" && (!runs++ || start[n] < first))
        first = start[n]
    if (kind[n] == "run" && start[n] + span[n] > last)
        last = start[n] + span[n]
}

END {
    if (from != "") first = from * 1000
    if (to != "") last = to * 1000
    if (last <= first) last = first + 1
    bottom = TOP + (workers + others) * LANE
    printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"900\" height=\"%d\"", bottom + 50
    print " font-family=\"sans-serif\" font-size=\"11\">"
    box(0, 0, 900, bottom + 50, "white", "")
    draw_axis(bottom)
    for (i = 0; i < workers + others; i++)
        label(LEFT - 8, TOP + i * LANE + 30, "end", i < workers ? "worker " i : "other threads")
    for (i = 1; i <= n; i++)
        if (start[i] <= last && start[i] + span[i] >= first)
            draw_event(i)

    box(LEFT, bottom + 29, 20, 12, COLOR[1], "")
    label(LEFT + 26, bottom + 39, "start", "a fiber runs (a colour for each)")
    box(LEFT + 220, bottom + 33, 20, 4, INK["idle"], "")
    label(LEFT + 246, bottom + 39, "start", "idle")
    split("spawn wake steal poll", marks)
    for (i = 1; i <= 4; i++) {
        mark(marks[i], LEFT + 230 + 75 * i, bottom + (i <= 2 ? 39 : 32))
        label(LEFT + 239 + 75 * i, bottom + 39, "start", marks[i])
    }
    print "</svg>"
}
