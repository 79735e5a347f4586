/* Instances within arrays, unions and records that cannot shrink, in each kind of memory. */
struct item { char a; int b; char c; };
union either { struct item one; struct item three[3]; };
struct boxed { struct item item; long long aligner; int spare; };
struct sealed { struct item item; } __attribute__((aligned(16)));

struct item zeroed[10];
struct item filled[2] = {{1}};
const struct item constant[5] = {{1}};
__thread struct item per_thread;
union either either;
struct boxed boxed;
struct sealed sealed;
struct cursor { const struct item *at; } cursor;

int entry(void)
{
    static struct item hidden;
    return hidden.b++;
}
