/* A generator turns a recursive function into a loop: the moves of the Towers of Hanoi, one at a
 * time. The recursion simply stays on the generator's stack between moves. */
#include <stdio.h>
#include <weft/generator.h>

struct move {
    int disc;
    char from, to;
};

static int move_tower(weft_generator *self, int discs, char from, char to, char spare)
{
    if (discs == 0)
        return 0;
    if (move_tower(self, discs - 1, from, spare, to) < 0 ||
        weft_generator_emit(self, &(struct move){discs, from, to}) < 0)
        return -1; /* the consumer has had enough */
    return move_tower(self, discs - 1, spare, to, from);
}

static void solve(weft_generator *self, void *discs)
{
    move_tower(self, *(int *)discs, 'A', 'C', 'B');
}

int main(void)
{
    int discs = 64; /* 2^64 - 1 moves, of which we take seven */
    weft_generator *moves = weft_generator_create(solve, &discs, sizeof(struct move), 0);
    if (!moves) {
        perror("weft_generator_create");
        return 1;
    }
    struct move move;
    for (int i = 0; i < 7 && weft_generator_next(moves, &move); i++)
        printf("disc %d: %c to %c\n", move.disc, move.from, move.to);
    weft_generator_destroy(moves);
    return 0;
}
