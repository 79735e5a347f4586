/* What DWARF says in odd ways about C. */
#include "answers.h"

struct far { char tag; char skip[199]; short at200; char more[70000]; long last; unsigned low : 3, high : 9; } far;
SIZE("far", struct far) MEMBER("far", struct far, at200) MEMBER("far", struct far, skip) MEMBER("far", struct far, last)

struct __attribute__((packed)) crossing { unsigned char a : 5, b : 6; unsigned c : 30; unsigned long long d : 64; char z; } crossing;
SIZE("crossing", struct crossing) BITS("crossing", struct crossing, b) BITS("crossing", struct crossing, c) BITS("crossing", struct crossing, d)

union overlay { unsigned a : 3; char text[5]; } overlay;
SIZE("overlay", union overlay) BITS("overlay", union overlay, a) MEMBER("overlay", union overlay, text)

struct open { char kind; long length; char none[0]; short flags; int data[]; } *open;
SIZE("open", struct open) MEMBER("open", struct open, none) TAIL("open", struct open, data)

struct numbers { char c; _Complex float f; char d; _Complex long double l; } numbers;
SIZE("numbers", struct numbers) MEMBER("numbers", struct numbers, f) MEMBER("numbers", struct numbers, l)

struct three { char bytes[3]; };
struct shared { char c; _Atomic long n; _Atomic struct three t; char e; } shared;
SIZE("shared", struct shared) MEMBER("shared", struct shared, t) MEMBER("shared", struct shared, e)

typedef volatile struct { char control; int status; char mode; } regs_t;
regs_t *regs;
SIZE("regs_t", regs_t) MEMBER("regs_t", regs_t, status)

struct reserved { unsigned a : 3, : 5, b : 2, : 0, c : 1; char e; } reserved;
SIZE("reserved", struct reserved) BITS("reserved", struct reserved, b) BITS("reserved", struct reserved, c)

typedef union { int *number; char *text; } either_t __attribute__((transparent_union));
int takes(either_t either) { return *either.number; }

#ifdef __clang__
typedef float lanes3 __attribute__((ext_vector_type(3)));
struct wide { char c; _BitInt(17) a; unsigned _BitInt(129) b; lanes3 v; } wide;
SIZE("wide", struct wide) MEMBER("wide", struct wide, a) MEMBER("wide", struct wide, b) MEMBER("wide", struct wide, v)
#endif

int entry(int count)
{
    struct local { char c; double d; } local = {0};
    SIZE("local", struct local)
#ifndef __clang__
    struct varying { char c; int values[count]; long after; } varying;
    varying.after = count;
    count += (int)varying.after;
#endif
    return count + local.c;
}
