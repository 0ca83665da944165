# From the summary to an SVG: a panel of bars for each work in which Weft has a peer. A line on
# each bar runs from the lowest sample to the highest.

{
    if (!($1 in rows))
        works[++work_count] = $1
    row[$1, ++rows[$1]] = $0
    if ($6 > longest[$1])
        longest[$1] = $6
    if ($2 == "weft")
        has_weft[$1] = 1
    if ($2 !~ /^weft/)
        has_peer[$1] = 1
}

function add(text) {
    body = body text "\n"
}

function panel(work, x, y,    i, field, scale) {
    add(sprintf("<text x='%d' y='%d' font-weight='bold'>%s</text>", x, y, work))
    scale = BAR / longest[work]
    for (i = 1; i <= rows[work]; i++) {
        split(row[work, i], field, " ")
        y += ROW
        add(sprintf("<text x='%d' y='%d'>%s</text>", x, y, field[2]))
        add(sprintf("<rect x='%d' y='%d' width='%.1f' height='12' fill='%s'/>", x + LABEL, y - 11,
            field[3] * scale, field[2] ~ /^weft/ ? "#3b82c4" : "#b8bec6"))
        add(sprintf("<path d='M%.1f %d H%.1f' stroke='#222'/>", x + LABEL + field[5] * scale, y - 5,
            x + LABEL + field[6] * scale))
        add(sprintf("<text x='%.1f' y='%d'>" (field[3] >= 100 ? "%.0f" : "%.3g") " %s</text>",
            x + LABEL + field[6] * scale + 6, y, field[3], field[4]))
    }
    return y + 2 * ROW
}

END {
    ROW = 18; LABEL = 150; BAR = 190; COLUMN = 440
    bottom[0] = bottom[1] = 28
    for (w = 1; w <= work_count; w++) {
        if (has_weft[works[w]] && has_peer[works[w]]) {
            side = bottom[1] < bottom[0]
            bottom[side] = panel(works[w], 16 + side * COLUMN, bottom[side])
        }
    }
    printf "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' ", 2 * COLUMN + 16,
        bottom[(bottom[1] > bottom[0])] - ROW
    print "font-family='Helvetica, Arial, sans-serif' font-size='12'>"
    printf "<rect width='100%%' height='100%%' fill='white'/>\n%s</svg>\n", body
}
