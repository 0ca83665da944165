/* A circular, doubly linked list. Each item has a link as one of its fields, so adding an item
 * needs no memory, and removing one takes constant time. The head of the list is one more link. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct list {
    struct list *next, *prev;
};

/* Given a pointer to the field `member` of a struct, gives a pointer to the whole struct. */
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* Visits each link. The body may remove the link that it is visiting, and no other. */
#define list_for_each(link, head)                                                                  \
    for (struct list *link = (head)->next, *after_##link = (link)->next; (link) != (head);         \
         (link) = after_##link, after_##link = (link)->next)

static inline void list_init(struct list *list)
{
    list->next = list->prev = list;
}

static inline bool list_is_empty(const struct list *list)
{
    return list->next == list;
}

/* In this order of stores, gcc does not pack two of them into a slower vector instruction. */
static inline void list_append(struct list *list, struct list *link)
{
    struct list *last = list->prev;
    link->next = list;
    last->next = link;
    link->prev = last;
    list->prev = link;
}

/* Leaves the link as an empty list, so removing it twice is harmless. */
static inline void list_remove(struct list *link)
{
    link->prev->next = link->next;
    link->next->prev = link->prev;
    list_init(link);
}

/* Removes and returns the first link, or NULL. */
static inline struct list *list_pop(struct list *list)
{
    struct list *first = list->next;
    if (first == list)
        return NULL;
    list->next = first->next;
    first->next->prev = list;
    list_init(first);
    return first;
}
