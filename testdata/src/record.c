/* One record with a bit of everything, for every container and every form of DWARF. */
#include "answers.h"

struct inner { char tag; long long stamp; };
typedef struct {
    char flag;
    struct inner inner;
    unsigned low : 3, high : 9;
    void *link;
    short grid[2][3];
    char tail;
} record_t;

record_t record;
#ifdef __MEMX
struct anywhere { const __memx char *pointer; char end; } anywhere;
SIZE("anywhere", struct anywhere) MEMBER("anywhere", struct anywhere, pointer)
#endif
SIZE("inner", struct inner) MEMBER("inner", struct inner, stamp)
SIZE("record_t", record_t) MEMBER("record_t", record_t, inner) MEMBER("record_t", record_t, link)
MEMBER("record_t", record_t, grid) MEMBER("record_t", record_t, tail) BITS("record_t", record_t, high)

#ifdef WITH_THREAD_LOCAL
__thread struct inner per_thread[3];
#endif

int entry(int count)
{
    int sum = 0;
    for (int index = 0; index < count; index++)
        sum += record.grid[index & 1][index % 3];
    return sum;
}
