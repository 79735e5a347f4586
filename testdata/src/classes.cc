// What DWARF says in odd ways about C++.
#include "answers.h"
#include "keyed.h"

namespace net {
enum class Mode : short { off, on };
struct Address { int host; char zone; static Address any; };
struct Link { char state; Address peer; Mode mode; struct Option { char key; int value; } option; };
template <class T, int N> struct Buffer { char used; T items[N]; };
}
net::Address net::Address::any;
net::Link link;
net::Buffer<net::Address, 3> buffer;
using Buffer3 = net::Buffer<net::Address, 3>;
SIZE("net::Address", net::Address) SIZE("net::Link", net::Link) MEMBER("net::Link", net::Link, option)
SIZE("net::Link::Option", net::Link::Option) SIZE("net::Buffer<net::Address, 3>", Buffer3)

struct Pointers { char c; int net::Address::*data; void (net::Address::*call)(); decltype(nullptr) null; int none[0]; char e; } pointers;
SIZE("Pointers", Pointers) MEMBER("Pointers", Pointers, data) MEMBER("Pointers", Pointers, call)
MEMBER("Pointers", Pointers, null) MEMBER("Pointers", Pointers, none)

struct Empty {};
struct Slim : Empty { int n; char c; } slim;
struct Clash : Empty { Empty e; int n; } clash;
struct Lender { Lender() {} long a; char b; };
struct Borrower : Lender { char c; } borrower;
struct Lean { int n; [[no_unique_address]] Empty none; [[no_unique_address]] Lender lender; char inside; } lean;
SIZE("Slim", Slim) SIZE("Clash", Clash) MEMBER("Clash", Clash, e) SIZE("Borrower", Borrower) MEMBER("Borrower", Borrower, c)
SIZE("Lean", Lean) MEMBER("Lean", Lean, inside)

// Nothing in DWARF says that Secret is no POD. Only Heir's offsets do.
struct Secret { int n = 1; char c; };
struct Keeper : Secret {};
struct Heir : Keeper { char d; } heir;
SIZE("Heir", Heir) MEMBER("Heir", Heir, d)

union Nothing { [[no_unique_address]] Empty empty; [[no_unique_address]] struct Void {} other; };
struct Handle { int n; [[no_unique_address]] Nothing nothing; } handle;
SIZE("Handle", Handle) MEMBER("Handle", Handle, nothing)

struct Root { long r; };
struct Left : virtual Root { int l; };
struct Right : virtual Root { int q; };
struct Join : Left, Right { char j; } join;
SIZE("Left", Left) SIZE("Join", Join) MEMBER("Join", Join, j)

struct Holder { char c; Keyed keyed[2]; char e; } holder;
SIZE("Holder", Holder) MEMBER("Holder", Holder, e)
#ifndef WITHOUT_DEFINITION
MEMBER("Holder", Holder, keyed)
#endif

struct Overwide { unsigned char a : 20; char e; } overwide;
SIZE("Overwide", Overwide) MEMBER("Overwide", Overwide, e)

extern "C" int entry()
{
    static struct Counter { char c; long n; } counter;
    SIZE("entry::Counter", Counter)
    return (int)++counter.n + link.state + buffer.used + pointers.c + slim.c + clash.n + borrower.c + lean.n + join.j + holder.c + overwide.e + handle.n + heir.d;
}
