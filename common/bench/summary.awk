# From samples, "WORK/WHO VALUE UNIT", to a line for each contender, grouped by work:
# "WORK WHO MEDIAN UNIT LOWEST HIGHEST".

/^#/ { next }

{
    slash = index($1, "/")
    work = substr($1, 1, slash - 1)
    if (!(work in contenders))
        works[++work_count] = work
    if (!($1 in count))
        who[work, ++contenders[work]] = substr($1, slash + 1)
    unit[$1] = $3

    # Keep each contender's samples in order.
    for (i = ++count[$1]; i > 1 && sample[$1, i - 1] > $2 + 0; i--)
        sample[$1, i] = sample[$1, i - 1]
    sample[$1, i] = $2 + 0
}

END {
    for (w = 1; w <= work_count; w++) {
        for (c = 1; c <= contenders[works[w]]; c++) {
            name = works[w] "/" who[works[w], c]
            n = count[name]
            median = (sample[name, int((n + 1) / 2)] + sample[name, int(n / 2) + 1]) / 2
            print works[w], who[works[w], c], median, unit[name], sample[name, 1], sample[name, n]
        }
    }
}
