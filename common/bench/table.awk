# From the summary to a Markdown table. Weft comes first in each work that has peers.

function figure(value) {
    return sprintf(value >= 100 ? "%.0f" : value >= 10 ? "%.1f" : "%.2f", value)
}

BEGIN {
    print "| Work | Contender | Median | Lowest to highest | Weft ÷ this |"
    print "| --- | --- | --- | --- | --- |"
}

{
    if ($2 == "weft")
        weft[$1] = $3
    ratio = $2 !~ /^weft/ && ($1 in weft) && $3 > 0 ? sprintf("%.2f", weft[$1] / $3) : ""
    printf "| %s | %s | %s %s | %s to %s | %s |\n", $1 == work ? "" : $1, $2, figure($3), $4,
        figure($5), figure($6), ratio
    work = $1
}
