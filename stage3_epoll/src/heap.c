/* A pairing heap: a tree in which no timer is earlier than its parent, and a timer may have any
 * number of children. Children of one parent are "siblings". `child` is the first child and `next`
 * the next sibling. `previous` is the sibling before, or the parent of a first child.
 *
 * The links are inside the timers, so adding one needs no memory and cannot fail. Adding takes
 * constant time, and so does removing a timer with at most one child. Any other removal takes
 * logarithmic time on average. */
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

/* A server gives most waits the same timeout, so a new timer is seldom earlier than the one added
 * before it. As that one's child, it extends a plain list, from which any timer leaves cheaply. */
void heap_add(struct heap *heap, struct timer *timer)
{
    struct timer *newest = heap->newest;
    timer->order = heap->added++;
    timer->child = NULL;
    add_child(newest && newest->when <= timer->when ? newest : &heap->top, timer);
    heap->newest = timer;
}

void heap_remove(struct heap *heap, struct timer *timer)
{
    struct timer *previous = timer->previous, *next = timer->next;
    if (!previous)
        return;
    struct timer *children = merge_siblings(timer->child); /* this tree takes the timer's place */
    if (children) {
        children->previous = previous;
        children->next = next;
    }
    *(previous->child == timer ? &previous->child : &previous->next) = children ? children : next;
    if (next)
        next->previous = children ? children : previous;
    if (heap->newest == timer)
        heap->newest = previous;
    timer->previous = NULL;
}

struct timer *heap_first(struct heap *heap)
{
    struct timer *root = heap->top.child;
    if (root && root->next) {
        root = merge_siblings(root);
        heap->top.child = NULL;
        add_child(&heap->top, root);
    }
    return root;
}
