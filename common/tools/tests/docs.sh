#!/bin/sh
# Tests docs.sh on a small project: listings come out right, and each of its checks can fail.
# shellcheck disable=SC2016 # the backquotes are Markdown
set -eu
. common/tools/tests/expect.sh
docs=$PWD/common/tools/docs.sh
cd "$scratch"
mkdir docs

cat >code.c <<'END'
static int twice(int n);

/* A pair. */
struct pair {
    int left, right;
};
enum side { LEFT, RIGHT };

/* Calls twice(n),
 * and no more. */
__attribute__((noinline))
int call_twice(int n,
               int unused)
{
    return twice(n);
}

static int twice(int n)
{
    if (n) {
        n *= 2;
    }
    return n;
}

/* Defined elsewhere. */
int thrice(int n);
END

# listing NAME LINES: the listing of NAME must be those lines of code.c.
listing() {
    printf '<!-- listing: code.c %s-->\n```c\nold\n```\nafter\n' "${1:+$1 }" >README.md
    fails_with 'README.md: a listing is stale' "$docs" check
    succeeds "$docs" refresh
    succeeds "$docs" check
    succeeds sed 1d README.md
    printed_only "$(echo '```c' && sed -n "$2p" code.c && printf '```\nafter')"
}
listing pair 3,6
listing side 7
listing call_twice 9,16
listing twice 18,24
listing thrice 26,27
listing '' 1,27
echo '/* New. */' >>code.c
fails_with 'a listing is stale' "$docs" check

# refused MESSAGE TEXT: a page of that text is an error, and is left as it was.
refused() {
    printf '%b\n' "$2" >README.md
    fails_with "README.md:1: $1" "$docs" refresh
    fails_with "README.md:1: $1" "$docs" check
    succeeds cat README.md
    printed_only "$(printf '%b' "$2")"
}
refused 'code.c has no function or type called wice' '<!-- listing: code.c wice -->\n```c\nold\n```'
refused 'cannot read gone.c' '<!-- listing: gone.c -->\n```c\n```'
refused 'a fenced block must follow' '<!-- listing: code.c -->\ntext'
refused 'this listing needs a fenced block that is closed' '<!-- listing: code.c -->\n```c\ntext'
refused 'expected <!-- listing' '<!-- listing code.c -->'

cat >docs/page.md <<'END'
# The `weft_run` call, again
## Twin
## Twin
<a id="spot"></a>
````
<!-- listing: gone.c -->
```
# Comment
table[i](gone)
````
[Up](../README.md), [top](..), [here](#twin-1), `table[i](gone)`, [far](https://example.org/gone)
END
echo '[a](docs/page.md#the-weft_run-call-again) [b](docs/ "title") [c](docs/page.md#spot)' >README.md
succeeds "$docs" check

broken() {
    echo "$2" >README.md
    fails_with "README.md:1: $1" "$docs" check
}
broken 'broken link: gone.md' '[fine](code.c) and [not](gone.md)'
broken 'broken link: gone.svg' '![picture](gone.svg)'
broken 'broken link: gone.svg' '<img src="gone.svg">'
broken 'broken link: gone.md' '[label]: gone.md'
broken 'broken link: ../code.c' '[outside](../code.c)'
broken 'no such heading: docs/page.md#comment' '[a](docs/page.md#comment)'
broken 'no such heading: #twin' '[a](#twin)'

echo '![picture](docs/graph.svg)' >README.md
echo 'digraph { a -> b }' >docs/graph.dot
fails_with 'docs/graph.svg: stale or missing' "$docs" check
succeeds "$docs" refresh
succeeds "$docs" check
echo 'digraph { a -> c }' >docs/graph.dot
fails_with 'docs/graph.svg: stale or missing' "$docs" check
echo 'digraph {' >docs/graph.dot
fails_with 'cannot draw it' "$docs" refresh
succeeds grep -c '</svg>' docs/graph.svg
