# From the summary to a Markdown table.

function figure(value) {
    return sprintf(value >= 100 ? "%.0f" : value >= 10 ? "%.1f" : "%.2f", value)
}

BEGIN {
    print "| Work | Contender | Median | Lowest to highest | Weft ÷ this |"
    print "| --- | --- | --- | --- | --- |"
}

{
    ratio = NF > 6 ? sprintf("%.2f (%.2f to %.2f)", $7, $8, $9) : ""
    printf "| %s | %s | %s %s | %s to %s | %s |\n", $1 == work ? "" : $1, $2, figure($3), $4,
        figure($5), figure($6), ratio
    work = $1
}
