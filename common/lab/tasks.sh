# shellcheck shell=sh
# What the course tools share. They run in the top folder. A task is a step of the mini or a task of
# a library lab, and docs/labs.md describes its files.

die() {
    echo "$*" >&2
    exit 1
}

usage() {
    echo "$*" >&2
    exit 2
}

# choose_stage N [ROUND]: sets $stage, its folder $stage_dir, and $tasks, the folders of its tasks
# in order. ROUND is `lab`, which is the default, or `steps`.
choose_stage() {
    stage=$1
    case $stage in
    [1-9]) ;;
    *) usage "name a stage, as in STAGE=1" ;;
    esac
    stage_dir=$(echo stage"$stage"_*)
    tasks=$(echo "$stage_dir/${2:-lab}"/[1-9]-*)
    [ -f "${tasks%% *}/task.txt" ] || die "stage $stage has no ${2:-lab}"
}

# The numbers of the stages that are present.
all_stages() {
    printf '%s\n' stage[1-9]_* | cut -c6
}

# Sets $scratch to a folder that lasts until the script ends. The harness needs its name short.
make_scratch() {
    scratch=$(mktemp -d /tmp/weft-lab-XXXXXX) || exit 1
    trap 'rm -rf "$scratch"' EXIT
    trap 'exit 1' HUP INT PIPE TERM
}

# Not every shell expands the ~ in DEST=~/lab.
expand_home() {
    case $1 in
    \~/*) echo "$HOME${1#?}" ;;
    *) echo "$1" ;;
    esac
}

# field TASK KEY: the values of a key, one a line.
field() {
    tr -d '\r' <"$1/task.txt" | sed -n "s/^$2: *//p"
}

task_number() {
    set -- "${1##*/}"
    echo "${1%%-*}"
}

# task_tests TASK: a line "KIND|NAME|TRIED|EXPECTED|SCHEDULES" for each test, the races last.
task_tests() {
    for kinds in 'test|plain' race; do
        tr -d '\r' <"$1/task.txt" | sed -En "s/ *\| */|/g; s/ +$//; s/^($kinds): */\1|/p"
    done
}

# declared_calls HEADER...: the functions that these headers of the steps declare.
declared_calls() {
    sed -En '/^typedef/d; s/^[a-z][^(]*[ *](weft_[a-z_]+)\(.*/\1/p' "$@"
}

# cuts TASK...: a line "TASK FILE FUNCTION [CPU]" for each function that the tasks cut.
cuts() {
    for cutting; do
        field "$cutting" cut | sed "s|^|$cutting |"
    done
}

# own_cuts TASK...: the same without those for another CPU.
own_cuts() {
    cuts "$@" | awk -v cpu="${ARCH:-$(uname -m)}" 'NF == 3 || $4 == cpu'
}

# exercise_files TASK...
exercise_files() {
    cuts "$@" | cut -d' ' -f2 | sort -u
}

# starter FILE TASK...: prints the file with a stub for each function that these tasks cut from it.
starter() {
    starting=$1
    shift
    shorten=$(for each; do field "$each" shorten; done | grep -cxF "$starting") || true
    cuts "$@" | LC_ALL=C awk -v path="$starting" -v shorten="$shorten" \
        -f common/tools/source.awk -f common/lab/stubs.awk
}
