# Reads the list of the project's files and folders, and checks each relative link and image in the
# pages among them: the file must be on the list, and a #part must name one of its headings.

# The anchor that GitHub gives a heading. A repeated heading gets -1, -2 and so on.
function add_heading(page, text,    repeats) {
    sub(/^#+ +/, "", text)
    sub(/[ #\r]+$/, "", text)
    gsub(/\]\([^)]*\)/, "", text)
    text = tolower(text)
    gsub(/[^a-z0-9_ -]/, "", text)
    gsub(/ /, "-", text)
    repeats = headings[page, text]++
    anchors[page, repeats ? text "-" repeats : text] = 1
}

# Notes each link in a line that starts with what `opening` matches.
function add_links(page, number, line, opening) {
    while (match(line, opening)) {
        line = substr(line, RSTART + RLENGTH)
        match(line, /^[^ )">\r]*/)
        link_target[++links] = substr(line, 1, RLENGTH)
        link_page[links] = page
        link_line[links] = number
    }
}

function read_page(page,    line, number, parts) {
    fence = ""
    while ((getline line < page) > 0) {
        number++
        if (in_code(line))
            continue
        if (line ~ /^#+ /)
            add_heading(page, line)
        gsub(/`[^`]*`/, "", line)
        if (split(line, parts, /<a (id|name)="/) > 1 && sub(/".*/, "", parts[2]))
            anchors[page, parts[2]] = 1
        add_links(page, number, line, "\\]\\(<?| (src|href)=\"|^\\[[^]^]+\\]: +")
    }
    close(page)
}

function check(page, number, target,    parts, path) {
    if (target ~ /^[a-z][a-z0-9+.-]*:/)
        return
    split(target, parts, "#")
    gsub(/%20/, " ", parts[1])
    path = resolve(page, parts[1])
    if (!(path in files))
        fail(page, number, "broken link: " target)
    else if (parts[2] != "" && path ~ /\.md$/ && !((path, parts[2]) in anchors))
        fail(page, number, "no such heading: " target)
}

{ files[$0] = 1 }

/\.md$/ { read_page($0) }

END {
    for (link = 1; link <= links; link++)
        check(link_page[link], link_line[link], link_target[link])
    exit failed
}
