/* A pairing heap: a tree in which no timer is earlier than its parent, and a timer may have any
 * number of children. Children of one parent are "siblings". `child` is the first child and `next`
 * the next sibling. `previous` is the sibling before, or the parent of a first child.
 *
 * The links are inside the timers, so adding one needs no memory and cannot fail. Adding takes
 * constant time, and so does removing a timer that has no children. That is the common case, since
 * most waits end before their deadline. Any other removal takes logarithmic time on average. */
#include "heap.h"

static void add_child(struct timer *parent, struct timer *child)
{
    child->previous = parent;
    child->next = parent->child;
    if (child->next)
        child->next->previous = child;
    parent->child = child;
}

/* Makes one tree of two, either of which may be NULL. */
static struct timer *merge(struct timer *a, struct timer *b)
{
    if (!a || !b)
        return a ? a : b;
    bool a_is_earlier = a->when < b->when || (a->when == b->when && a->order < b->order);
    add_child(a_is_earlier ? a : b, a_is_earlier ? b : a);
    return a_is_earlier ? a : b;
}

/* Makes one tree of a list of siblings. Merging them in pairs first keeps the tree balanced. */
static struct timer *merge_siblings(struct timer *first)
{
    struct timer *pairs = NULL, *tree = NULL;
    while (first) {
        struct timer *second = first->next, *rest = second ? second->next : NULL;
        struct timer *pair = merge(first, second);
        pair->next = pairs;
        pairs = pair;
        first = rest;
    }
    while (pairs) {
        struct timer *pair = pairs;
        pairs = pair->next;
        tree = merge(tree, pair);
    }
    return tree;
}

static void add_tree(struct heap *heap, struct timer *tree)
{
    struct timer *root = merge(heap->top.child, tree);
    heap->top.child = NULL;
    add_child(&heap->top, root);
}

void heap_add(struct heap *heap, struct timer *timer)
{
    timer->order = heap->added++;
    timer->child = NULL;
    add_tree(heap, timer);
}

void heap_remove(struct heap *heap, struct timer *timer)
{
    struct timer *previous = timer->previous;
    if (!previous)
        return;
    *(previous->child == timer ? &previous->child : &previous->next) = timer->next;
    if (timer->next)
        timer->next->previous = previous;
    timer->previous = NULL;
    if (timer->child)
        add_tree(heap, merge_siblings(timer->child));
}
