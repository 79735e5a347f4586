// Sorting by descending alignment is not always best. Each `_best` is the smallest order of its `_sorted`.
#include "answers.h"
// Over-aligned members leave gaps that smaller members can fill.
struct over_sorted { alignas(16) char a; alignas(16) char b; long x, y; int i; };
struct over_best { alignas(16) char a; int i; long x; alignas(16) char b; long y; };
SIZE("over_sorted", over_sorted) SIZE("over_best", over_best)
// Bit-fields are bin packing: widest first is not best.
struct bits_sorted { unsigned a:20, b:20, c:12, d:12; };
struct bits_best { unsigned a:20, c:12, b:20, d:12; };
SIZE("bits_sorted", bits_sorted) SIZE("bits_best", bits_best)
// The tail padding of a non-POD base wants the small members first.
struct base { base(); long l; char c; };
struct tail_sorted : base { long x; int i; };
struct tail_best : base { int i; long x; };
SIZE("tail_sorted", tail_sorted) SIZE("tail_best", tail_best)
// With a POD base that same order saves nothing.
struct pod { long l; char c; };
struct pod_best : pod { int i; long x; };
SIZE("pod_best", pod_best)
// A first member that must stay first.
struct head_sorted { char tag; long x; int i; short s; };
struct head_best { char tag; short s; int i; long x; };
SIZE("head_sorted", head_sorted) SIZE("head_best", head_best)
// Reordering a base without shrinking it can grow a derived class, because its data size changes.
struct b1 { b1(); int i; char c; };
struct b2 { b2(); char c; int i; };
struct d1 : b1 { char d; }; struct d2 : b2 { char d; };
SIZE("b1", b1) SIZE("b2", b2) SIZE("d1", d1) SIZE("d2", d2)
// An empty base may not share an address with a first member of the same type.
struct empty {}; struct holds : empty { long l; };
struct ebo_sorted : empty { holds h; int i; };
struct ebo_best : empty { int i; holds h; };
SIZE("ebo_sorted", ebo_sorted) SIZE("ebo_best", ebo_best)
// A flexible array stays last: sizeof can hide the real saving or cost.
struct flex1 { long l; char c; char data[]; };
struct flex2 { char c; long l; char data[]; };
SIZE("flex1", flex1) SIZE("flex2", flex2)
static_assert(__builtin_offsetof(flex1, data) == 9 && __builtin_offsetof(flex2, data) == 16, "");
