/* Makes the compiler write its own answers into the binary, where the tests find them by their text.
 * None of them passes through DWARF. */
#pragma once

#ifdef __cplusplus
#define ALIGNMENT(T) alignof(T)
#else
#define ALIGNMENT(T) __alignof__(T)
#endif
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#define KEPT __attribute__((used)) static const
#define BYTES(n) (unsigned char)((n) / 256 / 65536), (unsigned char)((n) / 65536), (unsigned char)((n) / 256), (unsigned char)(n)
#define ANSWER(text, a, b) KEPT struct answer JOIN(answer_, __COUNTER__) = {"@answer " text, {BYTES(a), BYTES(b)}};

struct answer {
    char text[64];
    unsigned char values[8];
};

/* The size and alignment of type T, which holes calls `name`. */
#define SIZE(name, T) ANSWER("size " name, sizeof(T), ALIGNMENT(T))
/* The offset and size of a member. */
#define MEMBER(name, T, m) ANSWER("member " name " " #m, __builtin_offsetof(T, m), sizeof(((T *)0)->m))
/* The offset of a member whose size cannot be asked for. */
#define TAIL(name, T, m) ANSWER("member " name " " #m, __builtin_offsetof(T, m), 0)
/* An object in which only one bitfield is set, after a number that shows the byte order. */
#define BITS(name, T, m) \
    KEPT struct { char text[62]; unsigned short one; T image; } JOIN(answer_, __COUNTER__) = {"@answer bits " name " " #m, 1, {.m = -1}};
