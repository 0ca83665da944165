# Draws the comparison as an SVG. Each line of input is "NAME|MICROSECONDS|HELD|KIB", and the first
# is the student's server.

function panel(title, unit, column, y,    i, most, width, note) {
    printf "<text x='16' y='%d' font-weight='bold'>%s</text>\n", y, title
    for (i = 1; i <= NR; i++)
        if (figure[i, column] > most)
            most = figure[i, column]
    for (i = 1; i <= NR; i++) {
        y += ROW
        width = most > 0 ? BAR * figure[i, column] / most : 0
        note = column == 4 ? ", " figure[i, 3] " held" : ""
        printf "<text x='16' y='%d'>%s</text>\n", y, name[i]
        printf "<rect x='%d' y='%d' width='%.1f' height='16' fill='%s'/>\n", LABEL, y - 13, width,
            i == 1 ? "#3b82c4" : "#b8bec6"
        printf "<text x='%.1f' y='%d'>%.1f %s%s</text>\n", LABEL + width + 6, y, figure[i, column],
            unit, note
    }
    return y + 2 * ROW
}

BEGIN { FS = "|"; ROW = 24; LABEL = 250; BAR = 320 }

{
    name[NR] = $1
    for (i = 2; i <= 4; i++)
        figure[NR, i] = $i + 0
}

END {
    printf "<svg xmlns='http://www.w3.org/2000/svg' width='760' height='%d' ", (2 * NR + 4) * ROW
    print "font-family='Helvetica, Arial, sans-serif' font-size='14'>"
    print "<rect width='100%' height='100%' fill='white'/>"
    y = panel("CPU time for a request (less is better)", "&#181;s", 2, 28)
    panel("Memory for an idle connection (less is better)", "KiB", 4, y)
    print "</svg>"
}
