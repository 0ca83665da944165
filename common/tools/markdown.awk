# What listings.awk and links.awk share.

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
