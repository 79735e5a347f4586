/* Built twice, the second time with a pack left open, to give every finding of `holes verify`. */
#ifdef SECOND
#pragma pack(1)
#endif
struct config { char mode; int baud; };
#pragma pack()

#ifdef SECOND
struct config second;
struct node { int key; char colour; } other_node;
struct twin { int b; char a; } other_twin;
#else
struct config first;
struct node { char colour; long key; } node;
struct twin { char a; int b; } twin;
struct __attribute__((packed)) frame { char head[61]; long stamp; } frame;
struct __attribute__((aligned(64))) counters { _Atomic int sent, received; } counters;
__attribute__((section(".odd"), aligned(4))) char lead = 1;
__attribute__((section(".odd"), aligned(1))) int stray = 1;
int entry(void) { return 0; }
#endif
