// The declarations that `-R --format c` must reproduce.
typedef unsigned aligned16 __attribute__((aligned(16)));
struct peer;

// BEGIN
typedef struct everything {
    char first;
    void (*callback)(int, const char *, ...);
    enum { IDLE, BUSY = 7 } state, previous;
    const char *const names[2];
    struct point { short x, y; } origin;
    int (*rows)[4];
    unsigned char ready : 1;
    union { int number; char digits[6]; };
    char second;
    struct peer *(*const finders[2])(void);
    struct { char tag; long long value; } left, right;
    volatile char third;
    aligned16 slot;
    char fourth __attribute__((aligned(4)));
    long long total;
    char data[];
} everything_t, *everything_p;
// END

everything_p pointer;
everything_t *other;

int entry(struct everything *all)
{
    struct point copy = all->origin;
    all->left = all->right;
    return (all->state == BUSY) + copy.x + all->number + all->data[0];
}
