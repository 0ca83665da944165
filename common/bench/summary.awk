# From samples, "WORK/WHO VALUE UNIT", to a line for each contender, grouped by work:
# "WORK WHO MEDIAN UNIT LOWEST HIGHEST", and for a peer also "RATIO LOWEST HIGHEST". A ratio is a
# sample of Weft's over the peer's sample that was taken beside it.

/^#/ { next }

{
    slash = index($1, "/")
    work = substr($1, 1, slash - 1)
    name = substr($1, slash + 1)
    if (!(work in contenders))
        works[++work_count] = work
    if (!($1 in count)) {
        for (c = ++contenders[work]; c > 1 && name ~ /^weft/ && who[work, c - 1] !~ /^weft/; c--)
            who[work, c] = who[work, c - 1] # Weft's lines come first
        who[work, c] = name
    }
    unit[$1] = $3
    sample[$1, ++count[$1]] = $2 + 0
}

# Sorts values[1] to values[n].
function median(values, n,    i, j, value) {
    for (i = 2; i <= n; i++) {
        value = values[i]
        for (j = i; j > 1 && values[j - 1] > value; j--)
            values[j] = values[j - 1]
        values[j] = value
    }
    return (values[int((n + 1) / 2)] + values[int(n / 2) + 1]) / 2
}

function summarise(work, name,    key, weft, n, i, values, middle, line) {
    key = work "/" name
    weft = work "/weft"
    n = count[key]
    for (i = 1; i <= n; i++)
        values[i] = sample[key, i]
    middle = median(values, n)
    line = work " " name " " middle " " unit[key] " " values[1] " " values[n]
    if (name ~ /^weft/ || count[weft] != n || values[1] <= 0)
        return line
    for (i = 1; i <= n; i++)
        values[i] = sample[weft, i] / sample[key, i]
    middle = median(values, n)
    return line " " middle " " values[1] " " values[n]
}

END {
    for (w = 1; w <= work_count; w++)
        for (c = 1; c <= contenders[works[w]]; c++)
            print summarise(works[w], who[works[w], c])
}
