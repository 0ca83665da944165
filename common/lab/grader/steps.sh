# shellcheck shell=sh disable=SC2154,SC2034 # the files of the grader share their variables
# The first round: the steps of the mini. Make sets OUT to the folder that the mini is built in.

choose_scope() {
    if [ -n "$only" ]; then
        case $only in
        [1-9].[1-9]) ;;
        *) usage "name a step by its stage and its number, as in STEP=2.3" ;;
        esac
        [ -d "$(echo stage"${only%.*}"_*/steps/"${only#*.}"-*)" ] || usage "there is no step $only"
        [ "${stages:-${only%.*}}" = "${only%.*}" ] || usage "step $only is not in stage $stages"
        stages=${only%.*} only=${only#*.}
    fi
    stages=${stages:-$(all_stages)}
}

heading() {
    echo "$stage.$(task_number "$task")"
}

label() {
    echo "step $(heading)"
}

scope_options() {
    echo "STEP=$(heading)"
}

rerun_command() {
    echo "make test STEP=$(heading) TEST=$name"
    echo "CK_FORK=no gdb --args $OUT/stage$stage/steps $name"
}

# Every later stage needs the files of one that does not compile, so they would repeat its errors.
prepare() {
    if [ -n "${broken:-}" ] || ! build_once "$OUT/stage$stage/runtime.o"; then
        broken=yes
        return 1
    fi
    # After `make test` a student runs the examples, so they must not be stale. Errors in them cost
    # nothing.
    if [ "$mode" = --quick ] && { [ -n "$only" ] || ! not_started; }; then
        build_once "stage$stage" --keep-going || true
    fi
}

# Sets $program to the test program of $version, and builds it.
build_version() {
    folder=$OUT/${version#plain}
    folder=${folder%/}/stage$stage
    if [ "$version" = races ]; then
        program=$folder/races
        build_once "$program"
    else
        program=$folder/steps
        # shellcheck disable=SC2046 # a list of words
        build_once "$program" $(for each in $tasks; do field "$each" example; done | sed "s|^|$folder/|")
    fi
}

calls() {
    field "$1" calls | tr -s ' ' '\n'
}

unwritten() {
    calls "$task" | grep -vxFf "$OUT/stage$stage/defined" | xargs
}

# A step that adds no call counts as started when the step before it does.
not_started() {
    for each in $tasks; do
        [ -z "$(calls "$each")" ] || latest=$each
        [ "$each" != "$task" ] || break
    done
    ! calls "$latest" | grep -qxFf "$OUT/stage$stage/defined"
}

advise() {
    say 'To write:' "$(unwritten)"
    say Read: "$stage_dir/README.md, step $(heading)"
}

# All that a pass depends on.
fingerprint() {
    version=plain
    build_version && { echo "${FIRST_SEED:-} ${SEEDS:-}" && cat "$program" "$task/task.txt"; } | cksum
}

passed_before() {
    [ -f "$OUT/passed/$(heading)" ] && [ "$(cat "$OUT/passed/$(heading)")" = "$(fingerprint)" ]
}

remember_pass() {
    mkdir -p "$OUT/passed" && fingerprint >"$OUT/passed/$(heading)"
}

forget_pass() {
    rm -f "$OUT/passed/$(heading)"
}

finish_stage() {
    :
}
