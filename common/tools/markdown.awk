# What the tools that read pages share.

function fail(page, number, message) {
    print page ":" number ": " message | "cat >&2"
    failed = 1
}

# Takes each line of a page in turn, and returns whether it belongs to a fenced block. While a
# block is open, `fence` holds its opening marks.
function in_code(line) {
    sub(/^[ \t]+/, "", line)
    if (fence == "") {
        if (match(line, /^(```+|~~~+)/))
            fence = substr(line, 1, RLENGTH)
        return fence != ""
    }
    if (index(line, fence) == 1 && line ~ /^[`~]+[ \t\r]*$/)
        fence = ""
    return 1
}

# The path from the top folder of `target` as seen from `page`.
function resolve(page, target,    parts, count, i, path) {
    if (target == "")
        return page
    sub(/[^\/]*$/, "", page)
    count = split(target ~ /^\// ? target : page target, parts, "/")
    path = "."
    for (i = 1; i <= count; i++) {
        if (parts[i] == "..") {
            if (!sub(/\/[^\/]*$/, "", path))
                return ".."
        } else if (parts[i] != "." && parts[i] != "") {
            path = path "/" parts[i]
        }
    }
    sub(/^\.\//, "", path)
    return path
}
